"""Keeps each finished run, so that an interrupted suite can go on. A line of the file is a stored format."""

from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

import msgspec

from cueline.model.results import RunKey, RunResult
from cueline.model.verdict import Outcome
from cueline.support.disk import replace_file, require_writable_folder
from cueline.support.errors import UsageError

FORMAT = 1


class _Entry(msgspec.Struct):
    format: int
    key: str
    """The digest."""
    run: msgspec.Raw
    scenario: str = ""
    target: str = ""


class Journal:
    """A file with one line for each finished run."""

    def __init__(self, path: Path) -> None:
        require_writable_folder(path.parent)
        self._path = path
        self._done: dict[tuple[str, int | None], RunResult] = {}
        self._asked: set[str | tuple[str, str]] = set()
        """The digests, and the scenarios with their targets, that this suite has."""
        self.resumed = 0
        self.met_outage = False
        """Whether a service that the runs need was out of use. If so, the suite is not complete."""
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
        # An error may come from the very outage that made the user resume, so that run is played again.
        if run.outcome is not Outcome.ERROR:
            self._done[entry.key, run.number] = run

    def take(self, key: RunKey, digest: str, is_current: Callable[[RunResult], bool]) -> RunResult | None:
        """The finished run, if there is one with this digest. The digest covers the scenario and the target."""
        self._asked |= {digest, (key.scenario, key.target)}
        run = self._done.pop((digest, key.repeat), None)
        if run is None or not is_current(run):
            return None
        self.resumed += 1
        return run

    def keep(self, key: RunKey, digest: str, run: RunResult) -> None:
        """Appends a finished run."""
        entry = _Entry(FORMAT, digest, msgspec.Raw(msgspec.json.encode(run)), key.scenario, key.target)
        try:
            self._file.write(msgspec.json.encode(entry) + b"\n")
        except OSError as error:
            self.problem = f"{self._path} could not be written: {error.strerror}. Later runs cannot be resumed."

    def note_outage(self) -> None:
        """Keeps the journal for another try."""
        self.met_outage = True

    def close(self, *, complete: bool) -> None:
        """Once a suite is `complete` and reported, its runs are removed: they must not stand in for a new run.

        The runs of scenarios that were not selected stay.
        """
        self._file.close()
        if not complete:
            return
        try:
            if others := [line for line in self._path.read_bytes().split(b"\n") if self._is_of_another_suite(line)]:
                replace_file(self._path, b"\n".join([*others, b""]))
            else:
                self._path.unlink()
        except OSError as error:
            self.problem = f"{self._path} could not be cleared: {error.strerror}. Delete it before the next run."

    def _is_of_another_suite(self, line: bytes) -> bool:
        try:
            entry = msgspec.json.decode(line, type=_Entry)
        except (msgspec.DecodeError, UnicodeDecodeError):
            return False
        return self._asked.isdisjoint([entry.key, (entry.scenario, entry.target)])
