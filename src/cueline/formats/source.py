"""The file being read, and what has been found wrong with it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from cueline.model.scenario import Location
from cueline.support.disk import NotUtf8, utf8_text
from cueline.support.errors import Problem, ScenarioError
from cueline.support.limits import OverLimit, limits, or_raise

TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson")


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
    warnings: list[Problem] = field(default_factory=list)
    _ids: set[str] = field(default_factory=set)
    _counts: dict[tuple[str, str], int] = field(default_factory=dict)

    def at(self, line: int) -> Location:
        return Location(self.file, line)

    def error(self, line: int, message: str) -> None:
        self.problems.append(Problem(self.file, line, message))

    def warn(self, line: int, message: str) -> None:
        self.warnings.append(Problem(self.file, line, message))

    @contextmanager
    def reporting(self, line: int) -> Iterator[None]:
        """Turns the refusal of a value into a problem on that line."""
        try:
            yield
        except (ValueError, TypeError) as error:
            self.error(line, str(error))

    def new_id(self, name: str, row: str = "") -> str:
        unique, count = name + row, self._counts.get((name, row), 1)
        while unique in self._ids:
            count += 1
            unique = f"{name} ({count}){row}"
        self._ids.add(unique)
        self._counts[name, row] = count
        return f"{self.file}::{unique}"


def file_bytes(path: Path | str, what: str) -> bytes:
    """Raises `OSError` or `OverLimit`. It counts as it reads, since a pipe or a device does not tell its size."""
    pieces, size, most = [], 0, limits().file_bytes
    with open(path, "rb", buffering=0) as stream:  # noqa: PTH123
        while piece := stream.read(65_536):
            if (size := size + len(piece)) > most:
                raise OverLimit(f"{what} is over {most:,} bytes. Make it smaller, {or_raise('file_bytes')}")
            pieces.append(piece)
    return b"".join(pieces)


def file_text(path: Path | str, file: str) -> str:
    try:
        return utf8_text(file_bytes(path, "this file"))
    except OverLimit as error:
        raise ScenarioError(Problem(file, 1, str(error))) from None
    except NotUtf8 as error:
        raise ScenarioError(Problem(file, error.line, str(error))) from None
    except OSError as error:
        message = f"this file cannot be read: {error.strerror}. Give the path of a readable scenario file."
        raise ScenarioError(Problem(file, 1, message)) from None
