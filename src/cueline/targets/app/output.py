"""What a started program prints, kept for the error that reports its end."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

from cueline.support.secrets import clipped

_BYTES = 64 * 1024
_LINES = 20


class ChildOutput:
    """A file and not a pipe, so the program never has to wait for a reader."""

    def __init__(self) -> None:
        self._folder = TemporaryDirectory(prefix="cueline-", ignore_cleanup_errors=True)
        self._path = Path(self._folder.name, "output")
        self.file = self._path.open("a", encoding="utf-8")

    def tail(self) -> str:
        """To append to a message. Empty if the program printed nothing."""
        with self._path.open("rb") as file:
            start = file.seek(max(0, file.seek(0, os.SEEK_END) - _BYTES))
            lines = file.read(_BYTES).decode(errors="replace").rstrip().splitlines()
        # A line that lost its start may begin with half a secret, which would not be recognised.
        shown = [f"\n  {clipped(line, 400)}" for line in lines[1 if start else 0 :][-_LINES:]]
        return f"\nIts last output:{''.join(shown)}" if shown else ""

    def close(self) -> None:
        self.file.close()
        self._folder.cleanup()
