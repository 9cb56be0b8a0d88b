"""`cueline audit`."""

import sys
from pathlib import Path
from typing import Any

import click

from cueline.api.auditing import audit
from cueline.cli.options import FILE, exit_code_after, given_settings, setting_options
from cueline.cli.selection import notes, open_suite, scenario_sources, selection_options, why_empty
from cueline.reports import json_report
from cueline.reports.files import report_files, write_file
from cueline.reports.terminal.audit import audit_lines
from cueline.reports.terminal.screen import Screen
from cueline.support.errors import UsageError


@click.command("audit")
@setting_options(
    "judge",
    "jobs",
    "context",
    "options",
    target="Start from this agent's replies, not from the written ones.",
    around="A context manager to enter for each run. It may give the agent.",
    replay="Start from the replies recorded in this folder.",
)
@click.option("--min-score", metavar="R", type=float, help="Exit 1 if less of the damage is caught, such as 0.8.")
@selection_options
@click.option("-v", "--verbose", is_flag=True, help="Show all the damage that got through.")
@click.option("--json", "json_file", metavar="FILE", type=FILE, help="Write the score and findings to this file.")
def command(min_score: float | None, verbose: bool, json_file: Path | None, **flags: Any) -> None:
    """Find checks that would not notice a broken agent.

    Each PATH is a scenario file or a folder to search. The default is the working folder.
    FILE::NAME is one scenario of a file.
    """
    if min_score is not None and not 0 <= min_score <= 1:
        raise UsageError(f"--min-score must be from 0 to 1, such as 0.8 for 80%, not {min_score:g}.")
    files = report_files({"json": json_file}, scenario_sources(flags, [json_file]))
    project, suite = open_suite(flags)
    settings = given_settings(project, flags)

    screen = Screen(sys.stdout)
    screen.show(notes(suite, project.root))
    result = audit(suite, project, settings, min_score=min_score)
    if suite.entries:
        screen.show(audit_lines(result, project.root, verbose=verbose))
    unwritten = write_file(json_report.render(result), files["json"]) if files else []
    exit_code = exit_code_after(unwritten, result.exit_code)
    if not suite.entries:
        raise UsageError(f"nothing to audit: {why_empty(suite)}")
    sys.exit(exit_code)
