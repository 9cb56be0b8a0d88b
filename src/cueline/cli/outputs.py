"""The flags that name report files."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import click

from cueline.core.errors import UsageError
from cueline.reports.files import FORMATS, require_writable
from cueline.reports.text import defused, visible

F = TypeVar("F", bound=Callable[..., Any])


def report_options(command: F) -> F:
    """Adds a flag for each format, whose value arrives under the format's name."""
    for name, format in reversed(FORMATS.items()):
        kind = click.Path(path_type=Path, readable=False)
        command = click.option(f"--{name}", metavar="FILE", type=kind, help=format.help)(command)
    return command


def report_files(flags: Mapping[str, Any], sources: Iterable[Path]) -> dict[str, Path]:
    """Each wanted format with its file, which must not be one of `sources`, the files that the command reads."""
    files: dict[str, Path] = {}
    sources = list(sources) if any(flags[name] is not None for name in FORMATS) else []
    for name in FORMATS:
        if (path := flags[name]) is None:
            continue
        require_writable(path)
        if ".cue." in path.name or (path.exists() and any(path.samefile(source) for source in sources)):
            raise UsageError(f"--{name} names the file to write, and {path} is a scenario file. Name another file.")
        # Absolute, since an agent may change the working folder.
        files[name] = Path(os.path.abspath(path))  # noqa: PTH100
    if len(set(files.values())) < len(files):
        raise UsageError("two reports cannot share a file. Give each its own.")
    return files


def exit_code_after(unwritten: Iterable[str], exit_code: int) -> int:
    """Shows why reports are missing. That is an error, but it does not hide that something failed."""
    for problem in unwritten:
        click.echo(defused(f"Error: {visible(problem)}"), err=True)
        exit_code = exit_code or 3
    return exit_code
