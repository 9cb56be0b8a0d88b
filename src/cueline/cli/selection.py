"""How a subcommand is told which scenarios to read, and what it says about those that it left out."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

from cueline.project.selectors import Selectors
from cueline.project.suite import Suite
from cueline.reports.lines import Line, Span, line
from cueline.reports.terminal.report import problem_lines
from cueline.reports.text import counted
from cueline.support.errors import Problem

F = TypeVar("F", bound=Callable[..., Any])

selectors_argument = click.argument(
    "selectors", nargs=-1, metavar="[PATH[::NAME]]...", callback=lambda _context, _parameter, given: Selectors(given)
)
config_option = click.option(
    "--config",
    "config_file",
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="Read settings from this file, not from the nearest cueline.toml or pyproject.toml.",
)


def filter_options(command: F) -> F:
    """Adds the flags whose values arrive as `keyword`, `tags` and `exclude_tags`."""
    for option in (
        click.option(
            "--exclude-tag", "exclude_tags", metavar="TAG", multiple=True, help="Leave out those with this tag."
        ),
        click.option(
            "--tag", "tags", metavar="TAG", multiple=True, help="Only scenarios with this tag. May be repeated."
        ),
        click.option("-k", "keyword", metavar="TEXT", help="Only scenarios whose file or name contains this text."),
    ):
        command = option(command)
    return command


def file_warnings(suite: Suite) -> Iterator[Problem]:
    """The warnings that are known before anything is played."""
    return (warning for scenario in suite.scenarios for warning in scenario.warnings)


def notes(suite: Suite, root: Path) -> Iterator[Line]:
    yield from problem_lines(file_warnings(suite), root, warning=True)
    if suite.passed_over:
        verb = "does" if suite.passed_over == 1 else "do"
        yield line(f"Passed over {counted(suite.passed_over, 'file')} that {verb} not look like a scenario.")
    for tag in suite.unknown_tags:
        yield line(Span("warning: ", "yellow"), f"no scenario has the tag '{tag}'.")
    if suite.deselected:
        yield line(f"Deselected {counted(suite.deselected, 'scenario')}.")


def why_empty(suite: Suite, paths: Sequence[Path]) -> str:
    if suite.deselected:
        return "no scenario matches the selection. Loosen -k, --tag or --exclude-tag."
    return (
        f"no scenario was found in {', '.join(str(path.absolute()) for path in paths)}. "
        "Write one in a file named like refund.cue.md, or see an example with: cueline demo"
    )
