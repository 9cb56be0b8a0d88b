"""Finds the scenario files among the paths that a user named."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from cueline.formats.files import READERS
from cueline.support.disk import exists, is_folder, real_path, with_plain_line_ends
from cueline.support.errors import UsageError

_SUFFIXES = tuple(READERS)
_PIECE_BYTES = 2**23


@dataclass(frozen=True, slots=True)
class Found:
    """The scenario files that `discover` found."""

    named: dict[str, str]
    """Maps each real path to the path as it was named, in sorted order. Strings are faster than `Path` objects."""
    passed_over: int
    """How many files had a suffix that cueline reads, but did not look like a scenario."""

    @property
    def files(self) -> list[Path]:
        return [Path(each) for each in self.named.values()]


def discover(paths: Iterable[str | os.PathLike[str]]) -> Found:
    """Returns each named file, and from each folder the `*.cue.*` files and those that look like a scenario."""
    taken: dict[str, str] = {}
    passed_over: set[str] = set()
    for path in map(Path, paths):
        if not exists(path):
            raise UsageError(f"'{path}' does not exist. Name a scenario file, or a folder that has some.")
        if not path.is_dir():
            taken.setdefault(os.path.realpath(path), str(path))
            continue
        for file, real in _candidates(path):
            if is_scenario(file):
                taken.setdefault(real, file)
            else:
                passed_over.add(real)
    return Found(dict(sorted(taken.items())), len(passed_over - taken.keys()))


def _candidates(top: Path) -> Iterator[tuple[str, str]]:
    """Yields the path and the real path of each file below `top` that has a suffix that cueline reads."""
    real_top, waiting = real_path(top), [str(top)]
    seen: set[str] = set()
    while waiting:
        real_start = os.path.join(os.path.realpath(folder := waiting.pop()), "")  # noqa: PTH118
        # A link may lead to a folder that has been searched, or back up the tree.
        if real_start in seen or (seen and real_top.is_relative_to(real_start)):
            continue
        seen.add(real_start)
        try:
            entries = list(os.scandir(folder))
        except OSError as error:
            reason = error.strerror
            raise UsageError(f"the folder '{folder}' cannot be read: {reason}. Check its permissions.") from None
        folders = []
        for entry in entries:
            # Editors and macOS keep hidden copies and lock files beside the real ones.
            if (name := entry.name).startswith("."):
                continue
            if is_folder(entry) if (is_link := entry.is_symlink()) else entry.is_dir():
                folders += [] if _holds_packages(Path(entry)) else [entry.path]
            elif name.lower().endswith(_SUFFIXES) and not name.endswith(".recording.json"):
                yield entry.path, os.path.realpath(entry) if is_link else real_start + name
        waiting += reversed(folders)


def _holds_packages(folder: Path) -> bool:
    return folder.name == "node_modules" or any(exists(folder / name) for name in ("pyvenv.cfg", "conda-meta"))


def is_scenario(path: str) -> bool:
    """Whether a search of its folder would take this file for a scenario."""
    if not path.lower().endswith(_SUFFIXES):
        return False
    stem, _, suffix = path.lower().rpartition(".")
    if stem.endswith(".cue"):
        return True
    looks_like_scenario = READERS[f".{suffix}"].looks_like_scenario
    try:
        with open(path, "rb", buffering=0) as stream:  # noqa: PTH123
            # A data file may be huge, so it is read in pieces. They overlap, so that no heading is cut in two.
            data = b""
            while piece := stream.read(_PIECE_BYTES):
                data = data[-_PIECE_BYTES // 8 :] + piece
                # Only ASCII headings and keys matter. A scenario in another encoding must be reported, not passed over.
                if looks_like_scenario(with_plain_line_ends(data.replace(b"\0", b"").decode("ascii", "ignore"))):
                    return True
    except OSError:
        return True  # It may be a scenario. Loading it will report why it cannot be read.
    return False
