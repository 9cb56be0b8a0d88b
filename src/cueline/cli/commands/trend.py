"""`cueline trend`."""

import sys
from pathlib import Path

import click

from cueline.analysis.trend.values import Trend
from cueline.cli.options import FILE, exit_code_after
from cueline.reports import json_report
from cueline.reports.files import report_files, write_file
from cueline.reports.terminal.screen import Screen
from cueline.reports.trend.history import read_trend
from cueline.reports.trend.terminal import trend_lines


@click.command("trend")
@click.argument("paths", nargs=-1, required=True, metavar="RESULT.json...", type=FILE)
@click.option("--html", "html_file", metavar="FILE", type=FILE, help="Write a page with plots to this file.")
@click.option("--json", "json_file", metavar="FILE", type=FILE, help="Write the figures and verdicts to this file.")
def command(paths: tuple[Path, ...], html_file: Path | None, json_file: Path | None) -> None:
    """Show what got worse, and since when.

    Each RESULT.json was written by `cueline run --json`. They are put in the order in which they started. Files
    with no date come first, in the order given.

    \b
    Exit codes:
      0  nothing is significantly worse
      1  a scenario or the suite is still significantly worse than it was
      2  wrong usage, an unreadable results file, or nothing in common
      3  nothing is worse, but errors rose significantly or the latest run left something untested
    """
    files = report_files({"html": html_file, "json": json_file}, paths, "has the results", create=False)
    trend = read_trend(paths)
    Screen(sys.stdout).show(trend_lines(trend))
    unwritten = [problem for name, path in files.items() for problem in write_file(_render(name, trend), path)]
    sys.exit(exit_code_after(unwritten, trend.exit_code))


def _render(name: str, trend: Trend) -> str:
    if name == "json":
        return json_report.render(trend)
    from cueline.reports.trend.page import render

    return render(trend)
