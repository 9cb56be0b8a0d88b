"""`cueline run`."""

import sys
from pathlib import Path
from typing import Any

import click

from cueline.api.runner import Runner
from cueline.cli.garbage_collection import making_lasting_objects
from cueline.cli.outputs import exit_code_after, report_options
from cueline.cli.selection import config_option, file_warnings, filter_options, notes, selectors_argument, why_empty
from cueline.engine.storage.journal import Journal
from cueline.model.results import Report
from cueline.model.settings import SETTING_NAMES
from cueline.project.config import find_config, valid_settings
from cueline.project.selectors import Selectors
from cueline.project.shards import take_shard
from cueline.project.suite import collect
from cueline.reports.files import on_github, report_files, write_reports
from cueline.reports.terminal.progress import Progress
from cueline.reports.terminal.report import report_lines
from cueline.reports.terminal.screen import Screen
from cueline.reports.text import counted
from cueline.reports.transcript import Transcript
from cueline.support.errors import UsageError


# Settings have no defaults here, so that a flag that is left out does not beat the scenario's own or the config's.
@click.command("run")
@selectors_argument
@click.option("--target", metavar="SPEC", help="What to test, such as app.py:agent, openai:MODEL or a configured name.")
@click.option("--judge", metavar="SPEC", help="What decides checks about meaning: local (default), SPEC or local+SPEC.")
@click.option("-j", "--jobs", metavar="N", type=int, help="Calls in flight at once (default 8).")
@click.option("--runs", metavar="N", type=int, help="Play each scenario this many times (default 1).")
@click.option("--pass-rate", metavar="R", type=float, help="The share of runs that must pass, such as 0.8 (default 1).")
@click.option("--required", metavar="N", type=int, help="The number of runs that must pass, in place of a share.")
@click.option("--stop-early/--no-stop-early", default=None, help="Stop repeating once the outcome is certain.")
@click.option("--timeout", metavar="SECONDS", type=float, help="The time allowed for each call (default 60).")
@click.option("--retries", metavar="N", type=int, help="Retries of a request after a temporary fault (default 2).")
@click.option("--history", type=click.Choice(["written", "actual"]), help="Which replies later turns see.")
@click.option("--around", metavar="SPEC", help="A context manager to enter for each run.")
@click.option("--keep-going/--no-keep-going", default=None, help="Play on after a turn that did not pass.")
@click.option("--strict/--no-strict", default=None, help="Make a pass with a warning an error.")
@click.option(
    "--known-tool",
    "known_tools",
    metavar="NAME",
    multiple=True,
    callback=lambda _context, _parameter, names: names or None,
    help="A tool that the target has, to check prohibitions against. May be repeated.",
)
@click.option("--unsure", type=click.Choice(["report", "guess"]), help="What to do when the judge cannot tell.")
@click.option("--judge-votes", metavar="N", type=int, help="Ask a model judge N times, and take the majority.")
@click.option("--judge-cache/--no-judge-cache", default=None, help="Reuse verdicts from earlier runs (default).")
@click.option("--record", metavar="DIR", help="Record replies and verdicts in this folder.")
@click.option("--replay", metavar="DIR", help="Play from the recordings in this folder, and call nothing.")
@click.option("--record-missing", metavar="DIR", help="Replay what is recorded there, and record the rest.")
@click.option("--parallel-turns/--no-parallel-turns", default=None, help="Overlap turns whose history is written out.")
@click.option("--shard", metavar="I/N", help="Run the Ith of N even parts of the suite.")
@click.option(
    "--resume", metavar="DIR", type=click.Path(path_type=Path), help="Keep finished runs here, and go on from them."
)
@config_option
@filter_options
@click.option("-v", "--verbose", is_flag=True, help="Print the transcript. With -j 1 it appears line by line.")
@report_options
def command(
    selectors: Selectors,
    config_file: Path | None,
    keyword: str | None,
    tags: tuple[str, ...],
    exclude_tags: tuple[str, ...],
    shard: str | None,
    resume: Path | None,
    verbose: bool,
    **flags: Any,
) -> None:
    """Play scenarios against an agent.

    Each PATH is a scenario file or a folder to search. The default is the working folder.
    FILE::NAME is one scenario of a file.
    """
    paths, folder = selectors.paths, Path.cwd()
    config = find_config(paths, config_file)
    runner = Runner(config, valid_settings({name: value for name, value in flags.items() if name in SETTING_NAMES}))
    with making_lasting_objects():
        suite = collect(paths, config, keyword=keyword, tags=tags, exclude_tags=exclude_tags, selectors=selectors)
    files = report_files(flags, sources=(config.root / file for file in {each.source.file for each in suite.scenarios}))

    part = None
    if shard is not None:
        suite.entries, part = take_shard(suite.entries, [entry.id for entry in suite.entries], shard)
    if resume is not None:
        name = f"journal-{part.index}-of-{part.count}.jsonl" if part else "journal.jsonl"
        runner.journal = Journal(resume.absolute() / name)

    screen = Screen(sys.stdout)
    screen.show(notes(suite, config.root))
    if verbose:
        report = runner.run_blocking(suite.entries, narrator=Transcript(screen.say))
    else:
        with Progress(screen, len(suite.entries)) as progress:
            report = runner.run_blocking(suite.entries, on_start=progress.start, on_result=progress.count)

    report.shard = part
    if report.scenarios:
        advice = []
        if report.exit_code:
            from cueline.cli.rerun import rerun_lines

            advice = rerun_lines(report, config, folder, whole_files=not (suite.deselected or part))
        screen.show(report_lines(report, config.root, advice=advice, warned=file_warnings(suite)))
    # Written even when empty, so that the file of an earlier run is not taken for this one's.
    unwritten = write_reports(report, files)
    exit_code = exit_code_after(unwritten, report.exit_code)
    if runner.journal:
        _close(runner.journal, report, screen, reported=not unwritten)
    if report.scenarios and on_github():
        from cueline.reports import github

        screen.verbatim(github.annotations(report, config.root))
        screen.show(github.append_summary(report))
    if not report.scenarios and part and suite.files:
        raise UsageError(f"nothing to run: shard {part.index}/{part.count} has no scenario. Use fewer shards.")
    if not report.scenarios:
        raise UsageError(f"nothing to run: {why_empty(suite, paths)}")
    if report.summary.skipped == len(report.scenarios):
        raise UsageError("nothing passed: every scenario is skipped or a known failure. Remove a 'skip' or an 'xfail'.")
    sys.exit(exit_code)


def _close(journal: Journal, report: Report, screen: Screen, *, reported: bool) -> None:
    unfinished = not reported or any(result.interrupted for result in report.scenarios)
    journal.close(complete=not unfinished)
    if journal.resumed:
        screen.say(f"Took {counted(journal.resumed, 'finished run')} from the journal.")
    if journal.problem or unfinished:
        screen.say(journal.problem or "Run the same command again to go on.")
