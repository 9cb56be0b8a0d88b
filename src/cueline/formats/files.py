"""Turns one file, or one text, into scenarios."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

from cueline.core.errors import Problem, ScenarioError, UsageError, suggestion
from cueline.core.scenario import Scenario
from cueline.formats.markdown import reader as markdown
from cueline.formats.project import name_in_project, project_root, real_path
from cueline.formats.source import Source


@dataclass(frozen=True, slots=True)
class Reader:
    format: str
    read: Callable[[str, Source], list[Scenario]]
    looks_like_scenario: Callable[[str], bool]


_MARKDOWN = Reader("markdown", markdown.read, markdown.looks_like_scenario)
READERS = {".md": _MARKDOWN, ".markdown": _MARKDOWN}

_NOT_UTF8 = "this file is not UTF-8 text. Save it as UTF-8."


def load(path: str | os.PathLike[str], *, root: Path | None = None) -> list[Scenario]:
    """The scenarios of one file. Raises `ScenarioError` with all of its problems."""
    path = real_path(path)
    root = project_root(path.parent) if root is None else real_path(root)
    source = Source(name_in_project(path, root), path.stem.removesuffix(".cue"), path.parent, root)
    return _read(READERS.get(path.suffix.lower(), _MARKDOWN), _text_of(path, source.file), source)


def parse(text: str, format: str = "markdown") -> list[Scenario]:
    """The scenarios of a text, which may be indented as a whole. Images are found from the working folder."""
    readers = {reader.format: reader for reader in READERS.values()}
    if format not in readers:
        raise UsageError(f"unknown format '{format}'. {suggestion(format, readers)}")
    source = Source("<string>", "scenario", Path.cwd(), project_root(Path.cwd()))
    return _read(readers[format], dedent(with_plain_line_ends(text.removeprefix("\ufeff"))), source)


def with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _read(reader: Reader, text: str, source: Source) -> list[Scenario]:
    scenarios = reader.read(text, source)
    if source.problems:
        raise ScenarioError(*source.problems)
    return scenarios


def _text_of(path: Path, file: str) -> str:
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ScenarioError(Problem(file, error.object.count(b"\n", 0, error.start) + 1, _NOT_UTF8)) from None
    except OSError as error:
        message = f"this file cannot be read: {error.strerror}. Give the path of a readable scenario file."
        raise ScenarioError(Problem(file, 1, message)) from None
    # UTF-16 with no byte-order mark can be valid UTF-8.
    if "\0" in text:
        raise ScenarioError(Problem(file, text.count("\n", 0, text.index("\0")) + 1, _NOT_UTF8))
    return with_plain_line_ends(text)
