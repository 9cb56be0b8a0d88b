"""Keeps each finished run, so that an interrupted suite can go on. A line of the file is a stored format."""

from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import msgspec

from cueline.model.results import RunResult
from cueline.support.disk import require_writable_folder
from cueline.support.errors import UsageError

FORMAT = 1


class _Entry(msgspec.Struct):
    format: int
    key: str
    run: msgspec.Raw


class Journal:
    def __init__(self, path: Path) -> None:
        require_writable_folder(path.parent)
        self._path = path
        self._done: dict[tuple[str, int], RunResult] = {}
        self.resumed = 0
        self.problem: str | None = None
        """Why runs could not be kept. The suite goes on, since its results are still good."""
        try:
            self._file: BinaryIO = path.open("a+b", buffering=0)
            with path.open("rb") as lines:
                for line in lines:
                    self._read(line)
            # A kill can leave half a line, which must not swallow the next one.
            self._file.write(b"\n")
        except OSError as error:
            raise UsageError(f"cannot use the journal {path}: {error.strerror}. Name another folder.") from None

    def _read(self, line: bytes) -> None:
        try:
            entry = msgspec.json.decode(line, type=_Entry)
            run = msgspec.json.decode(entry.run, type=RunResult) if entry.format == FORMAT else None
        except (msgspec.DecodeError, UnicodeDecodeError):
            return
        if run is None:
            self._file.close()
            raise UsageError(f"{self._path} is a journal of format {entry.format}. Upgrade cueline, or delete it.")
        self._done[entry.key, run.number] = run

    def take(self, key: str, number: int) -> RunResult | None:
        run = self._done.pop((key, number), None)
        self.resumed += run is not None
        return run

    def keep(self, key: str, run: RunResult) -> None:
        try:
            self._file.write(msgspec.json.encode(_Entry(FORMAT, key, msgspec.Raw(msgspec.json.encode(run)))) + b"\n")
        except OSError as error:
            self.problem = f"{self._path} could not be written: {error.strerror}. Later runs cannot be resumed."

    def close(self, *, complete: bool) -> None:
        """Old results must not stand in for a new run, so a complete suite leaves no journal."""
        self._file.close()
        if complete:
            self._path.unlink(missing_ok=True)


@dataclass(frozen=True, slots=True)
class Page:
    """One scenario's part of a journal. `key` changes with all that shapes its runs."""

    journal: Journal
    key: str
