"""`cueline compare`."""

import sys
from pathlib import Path

import click

from cueline.analysis.comparison import compare
from cueline.core.errors import UsageError
from cueline.reports import json_report
from cueline.reports.comparison import comparison_lines, comparison_markdown
from cueline.reports.files import require_writable, write_file
from cueline.reports.reading import read_report
from cueline.reports.screen import Screen

_PATH = click.Path(path_type=Path, readable=False)


@click.command("compare")
@click.argument("old", type=_PATH)
@click.argument("new", type=_PATH)
@click.option("--markdown", "markdown_file", metavar="FILE", type=_PATH, help="Write a pull request comment here.")
@click.option("--json", "json_file", metavar="FILE", type=_PATH, help="Write the figures and verdicts to this file.")
def command(old: Path, new: Path, markdown_file: Path | None, json_file: Path | None) -> None:
    """Tell a regression from noise.

    OLD and NEW are files written by `cueline run --json`.

    \b
    Exit codes:
      0  no significant regression
      1  a scenario or the suite regressed
      2  wrong usage, an unreadable results file, or nothing in common
      3  no regression, but errors left a scenario with nothing to compare
    """
    reports = read_report(old), read_report(new)
    for flag, path in (("--markdown", markdown_file), ("--json", json_file)):
        if path is not None:
            require_writable(path)
            if path.exists() and (path.samefile(old) or path.samefile(new)):
                raise UsageError(f"{flag} names the file to write, and {path} has the results. Name another file.")
    if markdown_file and json_file and markdown_file.resolve() == json_file.resolve():
        raise UsageError(f"--markdown and --json both name {json_file}. Give each its own file.")

    comparison = compare(*reports)
    Screen(sys.stdout).show(comparison_lines(comparison))
    if markdown_file is not None:
        write_file(comparison_markdown(comparison), markdown_file)
    if json_file is not None:
        write_file(json_report.render(comparison), json_file)
    sys.exit(comparison.exit_code)
