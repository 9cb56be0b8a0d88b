"""The flags that name report files."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import click

from cueline.reports.files import FORMATS
from cueline.reports.text import defused, visible

F = TypeVar("F", bound=Callable[..., Any])


FILE = click.Path(path_type=Path, readable=False)
"""click checks nothing of it, since our own messages give the remedy."""


def report_options(command: F) -> F:
    """Adds a flag for each format, whose value arrives under the format's name."""
    for name, format in reversed(FORMATS.items()):
        command = click.option(f"--{name}", metavar="FILE", type=FILE, help=format.help)(command)
    return command


def exit_code_after(unwritten: Iterable[str], exit_code: int) -> int:
    """Shows why reports are missing. That is an error, but it does not hide that something failed."""
    for problem in unwritten:
        click.echo(defused(f"Error: {visible(problem)}"), err=True)
        exit_code = exit_code or 3
    return exit_code
