"""Turns one file, or one text, into scenarios."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from textwrap import dedent

from cueline.formats.markdown import reader as markdown
from cueline.formats.paths import name_in_project, project_root, writable_name
from cueline.formats.source import TABLE_SUFFIXES, Source, file_text
from cueline.formats.steps.detection import looks_like_scenario
from cueline.model.scenario import Scenario
from cueline.support.disk import real_path, with_plain_line_ends
from cueline.support.errors import Problem, ScenarioError, UsageError, suggestion


@dataclass(frozen=True, slots=True)
class Reader:
    """The functions that read and recognise one file format."""

    format: str
    read: Callable[[str, Source], list[Scenario]]
    looks_like_scenario: Callable[[str], bool]


def _read_steps(format: str, text: str, source: Source) -> list[Scenario]:
    from cueline.formats.steps import reader  # Imported here, so that Markdown files do not load PyYAML.

    return reader.read(text, source, format)


_YAML, _JSON = (Reader(format, partial(_read_steps, format), looks_like_scenario) for format in ("yaml", "json"))
_MARKDOWN = Reader("markdown", markdown.read, markdown.looks_like_scenario)
READERS = {".md": _MARKDOWN, ".markdown": _MARKDOWN, ".yaml": _YAML, ".yml": _YAML, ".json": _JSON}


def load(path: str | os.PathLike[str], *, root: Path | None = None) -> list[Scenario]:
    """Returns the scenarios of one file. Raises `ScenarioError` with all of its problems."""
    path = real_path(path)
    root = project_root(path.parent) if root is None else real_path(root)
    return load_real(str(path), root)


def load_real(path: str, root: Path) -> list[Scenario]:
    """Like `load`, but faster, for paths whose symbolic links are already resolved."""
    parent, separator, name = path.rpartition(os.sep)
    name = writable_name(name)
    stem, suffix = os.path.splitext(name)  # noqa: PTH122
    folder, start = _folder(parent + separator, root)
    source = Source(start + name, stem.removesuffix(".cue"), folder, root)
    if suffix.lower() in TABLE_SUFFIXES:
        message = f"this is a table, not a scenario. Name it in one, with 'examples: {name}', and run that."
        raise ScenarioError(Problem(source.file, 1, message))
    return _read(READERS.get(suffix.lower(), _MARKDOWN), file_text(path, source.file), source)


@lru_cache(maxsize=64)
def _folder(path: str, root: Path) -> tuple[Path, str]:
    """Returns the folder, and the prefix that its files have in scenario ids."""
    name = name_in_project(folder := Path(path), root)
    return folder, "" if name == "." else f"{name.removesuffix('/')}/"


def parse(text: str, format: str = "markdown") -> list[Scenario]:
    """Returns the scenarios of a text, which may be indented. Paths in it are relative to the working folder."""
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
