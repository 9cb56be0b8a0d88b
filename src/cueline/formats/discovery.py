"""Finds the scenario files among the paths that a user named."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from cueline.core.errors import UsageError
from cueline.formats.files import READERS
from cueline.formats.source import with_plain_line_ends


@dataclass(frozen=True, slots=True)
class Found:
    files: list[Path]
    passed_over: int
    """How many files had a suffix that cueline reads, but did not look like a scenario."""


def discover(paths: Iterable[str | os.PathLike[str]]) -> Found:
    """A named file is always taken. From a folder, so is each `*.cue.*` file and each that looks like a scenario."""
    taken: dict[str, Path] = {}
    passed_over: set[str] = set()
    for path in map(Path, paths):
        if not os.access(path, os.F_OK):
            raise UsageError(f"'{path}' does not exist. Name a scenario file, or a folder that has some.")
        if not path.is_dir():
            taken.setdefault(os.path.realpath(path), path)
            continue
        for file in _candidates(path):
            if _is_scenario(file):
                taken.setdefault(os.path.realpath(file), file)
            else:
                passed_over.add(os.path.realpath(file))
    return Found([taken[real] for real in sorted(taken)], len(passed_over - taken.keys()))


def _candidates(top: Path) -> Iterator[Path]:
    for name, folders, files in os.walk(top, onerror=_refuse):
        folder = Path(name)
        folders[:] = [each for each in folders if not _is_foreign(folder / each)]
        for file in files:
            # Editors and macOS keep hidden copies and lock files beside the real ones.
            if file.startswith(".") or file.endswith(".recording.json"):
                continue
            if (path := folder / file).suffix.lower() in READERS:
                yield path


def _refuse(error: OSError) -> NoReturn:
    raise UsageError(f"the folder '{error.filename}' cannot be read: {error.strerror}. Check its permissions.")


def _is_foreign(folder: Path) -> bool:
    if folder.name.startswith(".") or folder.name == "node_modules":
        return True
    return any(os.access(folder / sign, os.F_OK) for sign in ("pyvenv.cfg", "conda-meta"))


def _is_scenario(file: Path) -> bool:
    if file.stem.lower().endswith(".cue"):
        return True
    try:
        data = file.read_bytes()
    except OSError:
        return True  # It may be one, and loading it will say why it cannot be read.
    # Only ASCII headings and keys matter here. A scenario saved in another encoding must be reported, not passed over.
    text = data.replace(b"\0", b"").decode("ascii", "ignore")
    return READERS[file.suffix.lower()].looks_like_scenario(with_plain_line_ends(text))
