"""`cueline run`."""

import sys
from pathlib import Path
from typing import Any

import click

from cueline.api.runner import Runner
from cueline.cli.garbage_collection import making_lasting_objects
from cueline.cli.options import annotate_on_github, exit_code_after, given_settings, report_options, setting_options
from cueline.cli.selection import file_warnings, notes, open_suite, scenario_sources, selection_options, why_empty
from cueline.engine.storage.journal import Journal
from cueline.model.results import Report
from cueline.project.last_failed import LastFailed
from cueline.project.shards import take_shard
from cueline.reports.files import FORMATS, report_files, write_reports
from cueline.reports.terminal.progress import Progress
from cueline.reports.terminal.report import report_lines
from cueline.reports.terminal.screen import Screen
from cueline.reports.text import counted, one_line
from cueline.reports.transcript import Transcript
from cueline.support.errors import UsageError


@click.command("run")
@setting_options()
@click.option("--shard", metavar="I/N", help="Run the Ith of N even parts of the suite.")
@click.option(
    "--resume", metavar="DIR", type=click.Path(path_type=Path), help="Keep finished runs here, and go on from them."
)
@click.option("--last-failed", is_flag=True, help="Play only what did not pass in this project's last run.")
@selection_options
@click.option("-v", "--verbose", is_flag=True, help="Print the transcript. With -j 1 it appears line by line.")
@report_options
def command(shard: str | None, resume: Path | None, last_failed: bool, verbose: bool, **flags: Any) -> None:
    """Play scenarios against an agent.

    Each PATH is a scenario file or a folder to search. The default is the working folder.
    FILE::NAME is one scenario of a file.
    """
    folder = Path.cwd()
    with making_lasting_objects():
        files = report_files(flags, scenario_sources(flags, map(flags.get, FORMATS)))
        project, suite = open_suite(flags)
    runner = Runner(project, given_settings(project, flags))

    part = None
    if shard is not None:
        suite.entries, part = take_shard(suite.entries, [entry.id for entry in suite.entries], shard)
    entries, memory = runner.paired(suite.entries), LastFailed(project)
    if last_failed:
        try:
            entries = memory.select(entries)
        except UsageError:
            # So that the files of an earlier run are not taken for this one's.
            write_reports(runner.run_blocking([]), files, flags["junit_style"])
            raise
    if resume is not None:
        name = f"journal-{part.index}-of-{part.count}.jsonl" if part else "journal.jsonl"
        runner.journal = Journal(resume.absolute() / name)

    screen = Screen(sys.stdout)
    if project.profile:
        screen.say(f"Profile: {one_line(project.profile)}")
    if last_failed:
        screen.say(f"Playing {counted(len(entries), 'scenario')} that did not pass in the last run.")
    screen.show(notes(suite, project.root))
    if verbose:
        report = runner.run_blocking(entries, narrator=Transcript(screen.say))
    else:
        with Progress(screen, len(entries)) as progress:
            report = runner.run_blocking(entries, on_start=progress.start, on_result=progress.count)

    report.shard = part
    memory.keep(report.scenarios)
    if report.scenarios:
        advice = []
        if report.exit_code:
            from cueline.cli.rerun import rerun_lines

            advice = rerun_lines(report, project, folder, whole_files=not (suite.deselected or part or last_failed))
        screen.show(
            report_lines(
                report, project.root, advice=advice, warned=file_warnings(suite), all_targets=runner.has_matrix
            )
        )
    unwritten = write_reports(report, files, flags["junit_style"])
    exit_code = exit_code_after(unwritten, report.exit_code)
    if runner.journal:
        _close(runner.journal, report, screen, reported=not unwritten)
    annotate_on_github(report, project, screen)
    if not report.scenarios and part and suite.files:
        raise UsageError(f"nothing to run: shard {part.index}/{part.count} has no scenario. Use fewer shards.")
    if not report.scenarios:
        raise UsageError(f"nothing to run: {why_empty(suite)}")
    if report.summary.skipped == len(report.scenarios):
        raise UsageError("nothing passed: every scenario is skipped or a known failure. Remove a 'skip' or an 'xfail'.")
    sys.exit(exit_code)


def _close(journal: Journal, report: Report, screen: Screen, *, reported: bool) -> None:
    unfinished = not reported or journal.met_outage or any(result.interrupted for result in report.scenarios)
    journal.close(complete=not unfinished)
    if journal.resumed:
        screen.say(f"Took {counted(journal.resumed, 'finished run')} from the journal.")
    if journal.problem or unfinished:
        screen.say(journal.problem or "Run the same command again to go on.")
