"""`cueline lint`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from cueline.analysis.lint import lint
from cueline.cli.options import given_settings, setting_options
from cueline.cli.selection import notes, open_suite, selection_options, why_empty
from cueline.model.scenario import Scenario
from cueline.model.settings import Settings
from cueline.reports.lines import Line, Span, line
from cueline.reports.terminal.failures import explanation
from cueline.reports.terminal.report import problem_lines
from cueline.reports.terminal.screen import Screen
from cueline.reports.text import counted, shown_path
from cueline.support.errors import UsageError
from cueline.support.secrets import redact


@click.command("lint")
@selection_options
@setting_options(strict="Count a warning that a run would give as an error.")
@click.option("-q", "--quiet", is_flag=True, help="Show the problems, without the list of scenarios.")
def command(quiet: bool, **flags: Any) -> None:
    """List what would run, and what is wrong or doubtful. Calls nothing.

    Each PATH is a scenario file or a folder to search. The default is the working folder.
    FILE::NAME is one scenario of a file.
    """
    project, suite = open_suite(flags)
    found = lint(suite.scenarios, {**project.settings, **given_settings(project, flags)})
    warnings = sorted([*found.warnings, *found.advice], key=lambda problem: (problem.file, problem.line))

    screen = Screen(sys.stdout)
    if not quiet:
        screen.show(_listed(scenario, settings, project.root) for scenario, settings in found.planned)
    for result in suite.unreadable:
        screen.show(explanation(result, project.root))
    screen.show(problem_lines(found.errors, project.root))
    screen.show(problem_lines(warnings, project.root, warning=True))
    # Without the scenarios, whose warnings are among the findings.
    screen.show(notes(replace(suite, entries=[]), project.root))
    if not suite.entries:
        raise UsageError(f"nothing to lint: {why_empty(suite)}")

    faulty = {result.file for result in suite.unreadable} | {problem.file for problem in found.errors}
    verdict = f"errors in {counted(len(faulty), 'file')}" if faulty else "no errors"
    if warnings:
        verdict += f", {counted(len(warnings), 'warning')}"
    screen.say(f"Read {counted(len(suite.scenarios), 'scenario')} from {counted(suite.files, 'file')}: {verdict}.")
    sys.exit(2 if faulty else 0)


def _listed(scenario: Scenario, settings: Settings, root: Path) -> Line:
    file = scenario.source.file
    facts = (
        scenario.tags and f"tags: {', '.join(scenario.tags)}",
        settings.runs > 1 and f"{settings.runs} runs",
        scenario.smoke and "smoke",
        scenario.xfail and f"known failure: {scenario.xfail}",
        scenario.skip and f"skipped: {scenario.skip}",
    )
    shown = "; ".join(fact for fact in facts if isinstance(fact, str))
    name = f"{shown_path(file, root)}{scenario.id.removeprefix(file)}"
    return line(redact(name), Span(redact(f" ({shown})") if shown else "", "dim"))
