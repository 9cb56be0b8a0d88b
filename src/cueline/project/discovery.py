"""Finds the scenario files among the paths that a user named."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from cueline.formats.files import READERS
from cueline.support.disk import exists, real_path, with_plain_line_ends
from cueline.support.errors import UsageError

_SUFFIXES = tuple(READERS)
_PIECE_BYTES = 2**23


@dataclass(frozen=True, slots=True)
class Found:
    named: dict[str, str]
    """By real path, in order: the path as named or found. They are text, since `Path`s are slow by the thousand."""
    passed_over: int
    """How many files had a suffix that cueline reads, but did not look like a scenario."""

    @property
    def files(self) -> list[Path]:
        return [Path(each) for each in self.named.values()]


def discover(paths: Iterable[str | os.PathLike[str]]) -> Found:
    """A named file is always taken. From a folder, so is each `*.cue.*` file and each that looks like a scenario."""
    taken: dict[str, str] = {}
    passed_over: set[str] = set()
    for path in map(Path, paths):
        if not exists(path):
            raise UsageError(f"'{path}' does not exist. Name a scenario file, or a folder that has some.")
        if not path.is_dir():
            taken.setdefault(os.path.realpath(path), str(path))
            continue
        for file, real in _candidates(path):
            if _is_scenario(file):
                taken.setdefault(real, file)
            else:
                passed_over.add(real)
    return Found(dict(sorted(taken.items())), len(passed_over - taken.keys()))


def _candidates(top: Path) -> Iterator[tuple[str, str]]:
    """Each with its real path."""
    real_top = real_path(top)
    seen: set[str] = set()
    for folder, folders, names in os.walk(top, onerror=_refuse, followlinks=True):
        start, real_start = (os.path.join(each, "") for each in (folder, os.path.realpath(folder)))  # noqa: PTH118
        # A link may lead to a folder that has been searched, or back up the tree.
        if real_start in seen or (folder != str(top) and real_top.is_relative_to(real_start)):
            folders.clear()
            continue
        seen.add(real_start)
        folders[:] = [each for each in folders if not _is_foreign(Path(folder, each))]
        for name in names:
            # Editors and macOS keep hidden copies and lock files beside the real ones.
            if name.startswith(".") or name.endswith(".recording.json") or not name.lower().endswith(_SUFFIXES):
                continue
            file = start + name
            yield file, os.path.realpath(file) if os.path.islink(file) else real_start + name  # noqa: PTH114


def _refuse(error: OSError) -> NoReturn:
    raise UsageError(f"the folder '{error.filename}' cannot be read: {error.strerror}. Check its permissions.")


def _is_foreign(folder: Path) -> bool:
    if folder.name.startswith(".") or folder.name == "node_modules":
        return True
    return any(exists(folder / sign) for sign in ("pyvenv.cfg", "conda-meta"))


def _is_scenario(path: str) -> bool:
    if path.rpartition(".")[0].lower().endswith(".cue"):
        return True
    file = Path(path)
    looks_like_scenario = READERS[file.suffix.lower()].looks_like_scenario
    try:
        with file.open("rb") as stream:
            # In pieces, since a folder may hold data files of any size. They overlap, so that no sign is cut in two.
            data = b""
            while piece := stream.read(_PIECE_BYTES):
                data = data[-_PIECE_BYTES // 8 :] + piece
                # Only ASCII headings and keys matter. A scenario in another encoding must be reported, not passed over.
                if looks_like_scenario(with_plain_line_ends(data.replace(b"\0", b"").decode("ascii", "ignore"))):
                    return True
    except OSError:
        return True  # It may be one, and loading it will say why it cannot be read.
    return False
