"""Turns one file, or one text, into scenarios."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from textwrap import dedent

from cueline.formats.markdown import reader as markdown
from cueline.formats.paths import name_in_project, project_root, writable_name
from cueline.formats.source import TABLE_SUFFIXES, Source, file_text
from cueline.formats.steps.signs import looks_like_scenario
from cueline.model.scenario import Scenario
from cueline.support.disk import real_path, with_plain_line_ends
from cueline.support.errors import Problem, ScenarioError, UsageError, suggestion


@dataclass(frozen=True, slots=True)
class Reader:
    format: str
    read: Callable[[str, Source], list[Scenario]]
    looks_like_scenario: Callable[[str], bool]


def _steps_reader(format: str) -> Reader:
    def read(text: str, source: Source) -> list[Scenario]:
        # PyYAML is imported only for a file that needs it.
        from cueline.formats.steps import reader

        return reader.read(text, source, format)

    return Reader(format, read, looks_like_scenario)


_YAML = _steps_reader("yaml")
_MARKDOWN = Reader("markdown", markdown.read, markdown.looks_like_scenario)
READERS = {".md": _MARKDOWN, ".markdown": _MARKDOWN, ".yaml": _YAML, ".yml": _YAML, ".json": _steps_reader("json")}


def load(path: str | os.PathLike[str], *, root: Path | None = None) -> list[Scenario]:
    """The scenarios of one file. Raises `ScenarioError` with all of its problems."""
    path = real_path(path)
    root = project_root(path.parent) if root is None else real_path(root)
    return load_real(str(path), root)


def load_real(path: str, root: Path) -> list[Scenario]:
    """`load` for paths whose links are resolved already, which would take a fifth of the time."""
    parent, name = os.path.split(path)
    name = writable_name(name)
    stem, suffix = os.path.splitext(name)  # noqa: PTH122
    folder, start = _folder(parent, root)
    source = Source(start + name, stem.removesuffix(".cue"), folder, root)
    if suffix.lower() in TABLE_SUFFIXES:
        message = f"this is a table, not a scenario. Name it in one, with 'examples: {name}', and run that."
        raise ScenarioError(Problem(source.file, 1, message))
    return _read(READERS.get(suffix.lower(), _MARKDOWN), file_text(path, source.file), source)


@lru_cache(maxsize=64)
def _folder(path: str, root: Path) -> tuple[Path, str]:
    """With how the names of its files start."""
    name = name_in_project(folder := Path(path), root)
    return folder, "" if name == "." else f"{name.removesuffix('/')}/"


def parse(text: str, format: str = "markdown") -> list[Scenario]:
    """The scenarios of a text, which may be indented as a whole. Paths in it start at the working folder."""
    readers = {reader.format: reader for reader in READERS.values()}
    if format not in readers:
        raise UsageError(f"unknown format '{format}'. {suggestion(format, readers)}")
    source = Source("<string>", "scenario", Path.cwd(), project_root(Path.cwd()))
    return _read(readers[format], dedent(with_plain_line_ends(text.removeprefix("\ufeff"))), source)


def _read(reader: Reader, text: str, source: Source) -> list[Scenario]:
    scenarios = reader.read(text, source)
    if source.problems:
        raise ScenarioError(*source.problems)
    return scenarios
