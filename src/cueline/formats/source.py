"""The file being read, and what has been found wrong with it."""

from dataclasses import dataclass, field
from pathlib import Path

from msgspec import Struct

from cueline.model.scenario import Location
from cueline.support.disk import NotUtf8, utf8_text
from cueline.support.errors import Problem, ScenarioError
from cueline.support.limits import OverLimit, limits, or_raise

TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".xlsx")


@dataclass(slots=True)
class Source:
    """A file that is being read. Readers record problems here and continue, so that the author sees them all."""

    file: str
    """The path relative to `root`, with forward slashes."""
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

    def reporting(self, line: int) -> "_Reporting":
        """Returns a context manager that records a `ValueError` or `TypeError` as a problem on this line."""
        return _Reporting(self, line)

    def new_id(self, name: str, row: str = "") -> str:
        """Returns a scenario id that is unique in this file. A repeated name gets a number, such as `(2)`."""
        unique, count = name + row, self._counts.get((name, row), 1)
        while unique in self._ids:
            count += 1
            unique = f"{name} ({count}){row}"
        self._ids.add(unique)
        self._counts[name, row] = count
        return f"{self.file}::{unique}"


class _Reporting(Struct):
    """A class, because `contextlib.contextmanager` is several times slower and this runs for every key of a file."""

    source: Source
    line: int

    def __enter__(self) -> None: ...

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if is_problem := error is not None and isinstance(error, ValueError | TypeError):
            self.source.error(self.line, str(error))
        return is_problem


def file_bytes(path: Path | str, what: str) -> bytes:
    """Reads a file, or raises `OSError` or `OverLimit`. It counts while reading, because a pipe has no size."""
    pieces, size, most = [], 0, limits().file_bytes
    with open(path, "rb", buffering=0) as stream:  # noqa: PTH123
        while piece := stream.read(65_536):
            if (size := size + len(piece)) > most:
                raise OverLimit(f"{what} is over {most:,} bytes. Make it smaller, {or_raise('file_bytes')}")
            pieces.append(piece)
    return b"".join(pieces)


def file_text(path: Path | str, file: str) -> str:
    """Reads a UTF-8 file. Raises `ScenarioError`, in which the file is called `file`."""
    try:
        return utf8_text(file_bytes(path, "this file"))
    except OverLimit as error:
        raise ScenarioError(Problem(file, 1, str(error))) from None
    except NotUtf8 as error:
        raise ScenarioError(Problem(file, error.line, str(error))) from None
    except OSError as error:
        message = f"this file cannot be read: {error.strerror}. Give the path of a readable scenario file."
        raise ScenarioError(Problem(file, 1, message)) from None
