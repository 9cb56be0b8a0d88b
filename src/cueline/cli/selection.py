"""How a subcommand is told which scenarios to read, and what it says about those that it left out."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import click

from cueline.cli.options import config_option, open_project
from cueline.project.config import Project
from cueline.project.discovery import is_scenario
from cueline.project.selectors import Selectors
from cueline.project.suite import Suite, collect
from cueline.reports.lines import Line, Span, line
from cueline.reports.terminal.report import problem_lines
from cueline.reports.text import counted
from cueline.support.disk import is_file
from cueline.support.errors import Problem

F = TypeVar("F", bound=Callable[..., Any])


def selection_options(command: F) -> F:
    """Add the paths, `--config` and the filters. Pass their values to `open_suite`."""
    tag_option = partial(click.option, metavar="TAG", multiple=True)
    for option in (
        tag_option("--exclude-tag", "exclude_tags", help="Leave out those with this tag."),
        tag_option("--tag", "tags", help="Only scenarios with this tag. May be repeated."),
        click.option("-k", "keyword", metavar="TEXT", help="Only scenarios whose file or name contains this text."),
        config_option,
        click.argument("paths", nargs=-1, metavar="[PATH[::NAME]]..."),
    ):
        command = option(command)
    return command


def open_suite(flags: Mapping[str, Any]) -> tuple[Project, Suite]:
    """Find the project, and read the scenarios that the flags select."""
    selectors = Selectors(flags["paths"])
    project = open_project(selectors.paths, flags["config_file"])
    filters = {name: flags[name] for name in ("keyword", "tags", "exclude_tags")}
    return project, collect(selectors.paths, project, selectors=selectors, **filters)


def scenario_sources(flags: Mapping[str, Any], outputs: Iterable[Path | None]) -> Iterator[Path]:
    """The `sources` for `report_files`, before the suite is read: what was named, and outputs that hold scenarios."""
    yield from (Path(argument.partition("::")[0]) for argument in flags["paths"])
    yield from (path for path in outputs if path and is_file(path) and is_scenario(str(path)))


def file_warnings(suite: Suite) -> Iterator[Problem]:
    """The warnings that are known before anything is played."""
    return (warning for scenario in suite.scenarios for warning in scenario.warnings)


def notes(suite: Suite, root: Path) -> Iterator[Line]:
    """The files' warnings, and lines about what was left out."""
    yield from problem_lines(file_warnings(suite), root, warning=True)
    if suite.passed_over:
        verb = "does" if suite.passed_over == 1 else "do"
        yield line(f"Passed over {counted(suite.passed_over, 'file')} that {verb} not look like a scenario.")
    for tag in suite.unknown_tags:
        yield line(Span("warning: ", "yellow"), f"no scenario has the tag '{tag}'.")
    if suite.deselected:
        yield line(f"Deselected {counted(suite.deselected, 'scenario')}.")


def why_empty(suite: Suite) -> str:
    """Why there is no scenario, and what to do about it."""
    if suite.deselected:
        return "no scenario matches the selection. Loosen -k, --tag or --exclude-tag."
    return (
        f"no scenario was found in {', '.join(str(path.absolute()) for path in suite.paths)}. "
        "Write one in a file named like refund.cue.md, or see an example with: cueline demo"
    )
