"""The table of report files, from which the command makes its flags, and how they are written.

Every command imports this for its flags, so it imports next to nothing.
"""

from __future__ import annotations

import os
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from cueline.support.disk import exists, real_path, replace_file
from cueline.support.errors import UsageError

if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from cueline.model.results import Report


class Format(NamedTuple):
    """A kind of report file, with the help text of its flag."""

    help: str
    module: str
    """Has a function `render`, and is imported on first use."""

    def render(self, report: Report, **options: str) -> str:
        text: str = import_module(self.module).render(report, **options)
        return text


FORMATS = {
    "json": Format("Write the results to this file as JSON.", "cueline.reports.json_report"),
    "junit": Format("Write the results to this file as JUnit XML.", "cueline.reports.junit"),
    "html": Format("Write a page with the conversations to this file.", "cueline.reports.html"),
    "markdown": Format("Write the transcript to this file as Markdown.", "cueline.reports.transcript"),
}
JUNIT_STYLES = ("jenkins", "gitlab", "legacy")


def on_github() -> bool:
    """Whether this process runs in GitHub Actions."""
    return os.environ.get("GITHUB_ACTIONS", "").lower() not in ("", "false", "0")


def report_files(
    flags: Mapping[str, Any],
    sources: Iterable[Path] = (),
    which: str = "is a scenario file",
    *,
    prefix: str = "--",
    create: bool = True,
) -> dict[str, Path]:
    """The file for each format among `flags`. Each says "unfinished" from now on, until it is written.

    Call this before anything that can fail or take long. Then a typo loses no results, and an earlier run's file is
    never taken for this one's, however the process ends.

    `sources` are the files that the command reads, and `which` says why one of them cannot be written over.
    Without `create`, only files that exist are replaced now, so that a command which refuses its input makes none.
    """
    named = {name: Path(flags[name]) for name in FORMATS if flags.get(name) is not None}
    sources = [each for each in sources if exists(each)] if named else []
    for name, path in named.items():
        try:
            obstacle = _obstacle(path)
        except OSError as error:
            obstacle = error.strerror
        if obstacle:
            raise UsageError(f"cannot write a report to {path}: {obstacle}. Name another file.")
        is_source = path.exists() and any(map(path.samefile, sources))
        if is_source or ".cue." in path.name.lower():
            why = which if is_source else "is a scenario file"
            raise UsageError(f"{prefix}{name} names the file to write, and {path} {why}. Name another file.")
    if len(set(map(os.path.realpath, named.values()))) < len(named):
        raise UsageError("two reports cannot share a file. Give each its own.")
    # Absolute, since an agent may change the working folder.
    paths = {name: path.absolute() for name, path in named.items()}
    marked = {name: path for name, path in paths.items() if create or path.exists()}
    if marked := {name: path for name, path in marked.items() if not (_is_stream(path) or _is_redirected(path))}:
        from cueline.reports.unfinished import unfinished_report

        # A problem removes the old file, and is reported if it is still there when the real report is written.
        write_reports(unfinished_report(), marked)
    return paths


def write_reports(report: Report, paths: Mapping[str, Path], junit_style: str | None = None) -> list[str]:
    """Writes a file for each format. Problems are returned and not raised, so that the other files are written."""
    options = {"junit": {"style": junit_style}} if junit_style else {}
    return [
        problem
        for name, path in paths.items()
        for problem in write_file(FORMATS[name].render(report, **options.get(name, {})), path)
    ]


def write_file(text: str, path: Path) -> list[str]:
    """Writes a report file. Returns a list with the problem, if there is one."""
    content = text.encode("utf-8")
    try:
        if _is_stream(path):
            path.write_bytes(content)
        else:
            replace_file(real_path(path), content)
    except OSError as error:
        # The file of an earlier run must not be taken for this one's.
        with suppress(OSError):
            if path.is_file():
                path.unlink()
        return [f"cannot write a report to {path}: {error.strerror}. Make room for it, or name another file."]
    return []


def _obstacle(path: Path) -> str | None:
    if path.is_dir():
        return "it is a folder"
    if path.exists() and not os.access(path, os.W_OK):
        return "it is read-only"
    if _is_stream(path):
        return None
    folder = next((parent for parent in real_path(path).parents if parent.exists()), None)
    if folder is None:
        return "there is no such drive"
    if not folder.is_dir():
        return f"{folder} is not a folder"
    return None if os.access(folder, os.W_OK | os.X_OK) else f"{folder} is read-only"


def _is_stream(path: Path) -> bool:
    """A pipe or a device, such as /dev/null, must be written to and never replaced."""
    return path.is_fifo() or path.is_char_device()


def _is_redirected(path: Path) -> bool:
    """Whether it is a file that the caller opened, such as /dev/stdout. Once replaced, it could not be found again."""
    if real_path(path.parent) == real_path("/dev/fd"):
        return True
    for descriptor in (1, 2):
        with suppress(OSError):
            if os.path.samestat(path.stat(), os.fstat(descriptor)):
                return True
    return False
