"""The file being read, and what has been found wrong with it."""

from dataclasses import dataclass, field
from pathlib import Path

from cueline.core.errors import Problem
from cueline.core.scenario import Location


@dataclass(slots=True)
class Source:
    """Readers report here and read on, so that the author sees every problem at once."""

    file: str
    """In POSIX form, from `root`."""
    stem: str
    """The name of a scenario that has none of its own."""
    folder: Path
    root: Path
    problems: list[Problem] = field(default_factory=list)
    _ids: set[str] = field(default_factory=set)

    def at(self, line: int) -> Location:
        return Location(self.file, line)

    def error(self, line: int, message: str) -> None:
        self.problems.append(Problem(self.file, line, message))

    def new_id(self, name: str) -> str:
        unique, count = name, 1
        while unique in self._ids:
            count += 1
            unique = f"{name} ({count})"
        self._ids.add(unique)
        return f"{self.file}::{unique}"
