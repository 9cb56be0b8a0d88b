"""`cueline report`."""

import sys
from pathlib import Path
from typing import Any

import click

from cueline.cli.options import FILE, exit_code_after, report_options
from cueline.reports.files import on_github, report_files, write_reports
from cueline.reports.merging import merge
from cueline.reports.reading import read_report
from cueline.reports.terminal.report import report_lines
from cueline.reports.terminal.screen import Screen
from cueline.support.errors import UsageError


@click.command("report")
@click.argument("paths", nargs=-1, required=True, metavar="RESULT.json...", type=FILE)
@report_options
def command(paths: tuple[Path, ...], **flags: Any) -> None:
    """Merge results, and convert them.

    Each RESULT.json was written by `cueline run --json`. The exit code is that of the merged results.
    """
    files = report_files(flags, paths, "has the results", create=False)
    report = merge([(str(path), read_report(path)) for path in paths])
    screen = Screen(sys.stdout)
    screen.show(report_lines(report))
    exit_code = exit_code_after(write_reports(report, files, flags["junit_style"]), report.exit_code)
    if on_github():
        from cueline.reports import github

        # No annotations: the runs that made these results have placed them.
        screen.show(github.append_summary(report))
    if report.summary.skipped == len(report.scenarios):
        raise UsageError("nothing passed: these results have no scenario that was tested. See the runs that made them.")
    sys.exit(exit_code)
