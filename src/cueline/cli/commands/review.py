"""`cueline review`."""

import sys
from pathlib import Path
from typing import Any, BinaryIO

import click

from cueline.analysis.review import Review, review_of
from cueline.cli.options import FILE, config_option, given_settings, open_project, setting_options
from cueline.formats.labels import append_label, read_labels
from cueline.reports.lines import BLANK, Span, line
from cueline.reports.reading import read_report
from cueline.reports.terminal.review import question_lines
from cueline.reports.terminal.screen import Screen
from cueline.reports.text import counted, shown_path
from cueline.support.errors import UsageError
from cueline.support.secrets import clipped

_ANSWERS = {"": "skip", "true": "yes", "false": "no"} | {
    typed: word for word in ("yes", "no", "skip", "quit") for typed in (word, word[0])
}


@click.command("review")
@click.argument("paths", nargs=-1, required=True, metavar="RESULT.json...", type=FILE)
@click.option("--all", "everything", is_flag=True, help="Also show the verdicts that were not unsure.")
@setting_options(labels="The file to add the labels to. Default: the setting 'labels'.")
@config_option
def command(paths: tuple[Path, ...], everything: bool, config_file: Path | None, **flags: Any) -> None:
    """Settle unsure verdicts with your own labels.

    Each RESULT.json was written by `cueline run --json`. Answer y, n, s to skip or q to quit, one on each line.
    Later runs use your labels in place of the judge.
    """
    project = open_project(paths, config_file)
    scenarios = [scenario for path in paths for scenario in read_report(path).scenarios]
    if (named := {**project.settings, **given_settings(project, flags)}.get("labels")) is None:
        raise UsageError(
            'there is no file for the labels. Set labels = "labels.jsonl" in the config, or pass --labels FILE.'
        )
    file = Path(named)
    review = review_of(scenarios, read_labels(file), everything=everything)
    screen = Screen(sys.stdout)
    screen.show(line(Span("warning: ", "yellow"), f"{at} cannot be labelled: {why}.") for at, why in review.obstacles)
    if review.labelled:
        screen.say(f"Left out {counted(len(review.labelled), 'question')} that you have labelled.")
    if not review.questions:
        screen.say("Nothing to review." + ("" if everything else " To see the other verdicts too, pass --all."))
        return
    _ask_all(review, file, screen)
    if named != project.settings.get("labels"):
        screen.say("To use the labels, pass --labels to 'cueline run' too, or set 'labels' in the config.")


def _ask_all(review: Review, file: Path, screen: Screen) -> None:
    answers, count, saved = sys.stdin.buffer, len(review.questions), 0
    screen.say("Answer each question as it stands. Where a check negates it, cueline negates your answer.")
    try:
        for number, question in enumerate(review.questions.values(), 1):
            screen.show(question_lines(question, number, count))
            if (answer := _answer(answers, screen)) == "quit":
                break
            if answer != "skip":
                append_label(file, question.cells, answer == "yes")
                saved += 1
    finally:
        where = shown_path(file.name, file.parent)
        screen.show([BLANK, line(f"Saved {counted(saved, 'label')} in {where}. {count - saved:,} left.")])


def _answer(answers: BinaryIO, screen: Screen) -> str:
    """The end of the input counts as `quit`."""
    while True:
        click.echo("[y]es, [n]o, [s]kip or [q]uit: ", nl=False)
        typed = answers.readline()
        # PowerShell starts a pipe with a byte-order mark.
        word = typed.decode("utf-8-sig", "replace").strip().lower() if typed else "quit"
        if not (typed and answers.isatty()):
            screen.say(_ANSWERS.get(word, ""))
        if word in _ANSWERS:
            return _ANSWERS[word]
        if not answers.isatty():
            # Asking again would give each later answer to the wrong question.
            raise UsageError(f"'{clipped(word, 40)}' is not an answer. Write y, n, s or q, one on each line.")
