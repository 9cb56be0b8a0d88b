"""`cueline compare`."""

import sys
from collections.abc import Callable
from pathlib import Path

import click

from cueline.analysis.compare.comparison import Comparison, compare
from cueline.cli.options import FILE, exit_code_after
from cueline.model.results import Report
from cueline.reports import json_report
from cueline.reports.files import report_files, write_file
from cueline.reports.reading import read_report
from cueline.reports.terminal.comparison import comparison_lines, comparison_markdown
from cueline.reports.terminal.screen import Screen


@click.command("compare")
@click.argument("old", type=FILE)
@click.argument("new", type=FILE)
@click.option("--markdown", "markdown_file", metavar="FILE", type=FILE, help="Write a pull request comment here.")
@click.option("--json", "json_file", metavar="FILE", type=FILE, help="Write the figures and verdicts to this file.")
@click.option("--html", "html_file", metavar="FILE", type=FILE, help="Write a page with the changed conversations.")
def command(old: Path, new: Path, markdown_file: Path | None, json_file: Path | None, html_file: Path | None) -> None:
    """Tell a regression from noise.

    OLD and NEW are files written by `cueline run --json`.

    \b
    Exit codes:
      0  no significant regression
      1  a scenario or the suite regressed
      2  wrong usage, an unreadable results file, or nothing in common
      3  no regression, but errors rose significantly or left a scenario with nothing to compare
    """
    flags = {"markdown": markdown_file, "json": json_file, "html": html_file}
    files = report_files(flags, [old, new], "has the results", create=False)
    reports = read_report(old), read_report(new)
    comparison = compare(*reports)
    Screen(sys.stdout).show(comparison_lines(comparison))
    render: dict[str, Callable[[Comparison], str]] = {
        "markdown": comparison_markdown,
        "json": json_report.render,
        "html": lambda comparison: _html(comparison, *reports),
    }
    unwritten = [problem for name, path in files.items() for problem in write_file(render[name](comparison), path)]
    sys.exit(exit_code_after(unwritten, comparison.exit_code))


def _html(comparison: Comparison, old: Report, new: Report) -> str:
    # Jinja2 is slow to import, and only this format needs it.
    from cueline.reports.html.comparison import render

    return render(comparison, old, new)
