"""How a subcommand is told which scenarios to read, and what it says about those that it left out."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from cueline.api.suite import Suite
from cueline.reports.lines import Line, line
from cueline.reports.terminal import problem_lines
from cueline.reports.text import counted


def _or_working_folder(_context: click.Context, _parameter: click.Parameter, paths: Sequence[Path]) -> list[Path]:
    return list(paths) or [Path()]


paths_argument = click.argument(
    "paths", nargs=-1, metavar="[PATH]...", type=click.Path(path_type=Path, readable=False), callback=_or_working_folder
)
config_option = click.option(
    "--config",
    "config_file",
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="Read settings from this file, not from the nearest cueline.toml or pyproject.toml.",
)


def notes(suite: Suite, root: Path) -> Iterator[Line]:
    warnings = (warning for scenario in suite.scenarios for warning in scenario.warnings)
    yield from problem_lines(warnings, root, warning=True)
    if suite.passed_over:
        verb = "does" if suite.passed_over == 1 else "do"
        yield line(f"Passed over {counted(suite.passed_over, 'file')} that {verb} not look like a scenario.")
    if suite.deselected:
        yield line(f"Deselected {counted(suite.deselected, 'scenario')}.")


def why_empty(suite: Suite, paths: Sequence[Path]) -> str:
    if suite.deselected:
        return "no scenario matches the selection. Loosen -k, --tag or --exclude-tag."
    return (
        f"no scenario was found in {', '.join(str(path.absolute()) for path in paths)}. "
        "Write one in a file named like refund.cue.md, or see an example with: cueline demo"
    )
