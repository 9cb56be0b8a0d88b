"""`cueline pin`."""

import sys
from pathlib import Path

import click

from cueline.cli.options import FILE, config_option, open_project
from cueline.formats.markdown.pinning import Pinned
from cueline.model.results import Report, RunResult, ScenarioResult
from cueline.model.verdict import Outcome
from cueline.project.suite import load_in
from cueline.reports.lines import Span, line
from cueline.reports.reading import read_report
from cueline.reports.terminal.screen import Screen
from cueline.support.disk import create_file
from cueline.support.errors import UsageError, suggestion
from cueline.support.secrets import redact


@click.command("pin")
@click.argument("path", metavar="RESULT.json", type=FILE)
@click.option("--to", "file", required=True, type=FILE, help="The Markdown file to write. It must not exist yet.")
@click.option("--scenario", "wanted", metavar="ID", help="The scenario's id or name.")
@click.option("--run", "number", type=click.IntRange(1), metavar="N", help="The number of the run.")
@config_option
def command(path: Path, file: Path, wanted: str | None, number: int | None, config_file: Path | None) -> None:
    """Save a simulated run as a scripted scenario.

    RESULT.json was written by `cueline run --json`. The default is the first simulated run that did not pass.
    """
    if file.suffix != ".md":
        raise UsageError(f"{file} would hold Markdown. Give it a name that ends in .cue.md.")
    result, run = _chosen(read_report(path), wanted, number)
    project = open_project([], config_file)
    with project.active():
        source = project.root / result.file
        scenarios = load_in(source, project) if source.suffix != ".py" and source.is_file() else []
        if (scenario := next((each for each in scenarios if each.id == result.id), None)) is None:
            raise UsageError(
                f"'{result.id}' is in no scenario file under {project.root}, and pin takes its checks from there. "
                "Run pin in the project that made these results."
            )
        pinned = Pinned(scenario, run)
    try:
        create_file(file, redact(pinned.text))
    except OSError as error:
        raise UsageError(f"cannot write {file}: {error.strerror}. Name a new file in a folder that exists.") from None
    screen = Screen(sys.stdout)
    screen.show(line(Span("warning: ", "yellow"), f"{each}.") for each in dict.fromkeys(pinned.lost))
    screen.say(f"Saved run {run.number} of '{result.name}' ({run.outcome}) in {file}.")


def _chosen(report: Report, wanted: str | None, number: int | None) -> tuple[ScenarioResult, RunResult]:
    runs = [
        (result, run) for result in report.scenarios for run in result.runs if any(turn.speaker for turn in run.turns)
    ]
    if not runs:
        raise UsageError("these results have no simulated run. Name those of a scenario with [SIMULATE].")
    if not (named := [each for each in runs if wanted in (None, each[0].id, each[0].name)]):
        ids = list(dict.fromkeys(result.id for result, _ in runs))
        raise UsageError(f"no simulated scenario is named '{wanted}'. {suggestion(str(wanted), ids)}")
    if not (numbered := [each for each in named if number in (None, each[1].number)]):
        raise UsageError(f"there is no simulated run {number}. The last is {max(run.number for _, run in named)}.")
    return min(numbered, key=lambda each: each[1].outcome is Outcome.PASSED)
