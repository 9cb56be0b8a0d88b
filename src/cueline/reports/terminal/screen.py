"""Writes lines to a stream: in colour on a terminal, and otherwise plain, with no cost for importing rich."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, TextIO

from cueline.reports.lines import Line, line, plain_text

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text


class Screen:
    """An output stream for reports."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.console: Console | None = None
        """`None` where output is plain."""
        if stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb":
            import rich.console

            # What an agent prints during the progress line goes through this console too, so it must interpret nothing.
            self.console = rich.console.Console(file=stream, markup=False, emoji=False, highlight=False, soft_wrap=True)

    def say(self, text: str = "") -> None:
        self.show([line(text)])

    def show(self, lines: Iterable[Line]) -> None:
        """Writes the lines, in colour if the stream is a terminal."""
        if self.console is not None:
            for each in lines:
                self.console.print(self.coloured(each))
            return
        self.verbatim(plain_text([each]) for each in lines)

    def verbatim(self, texts: Iterable[str]) -> None:
        """Writes texts without escaping them, so they must be safe already."""
        try:
            self._stream.writelines(self._encodable(text) + "\n" for text in texts)
            self._stream.flush()
        except OSError as error:
            # The reader has left, as `head` does, or the disk is full. The reports must still be written.
            if not isinstance(error, BrokenPipeError):
                with suppress(OSError):
                    os.write(sys.stderr.fileno(), f"warning: the output is cut short: {error.strerror}.\n".encode())
            with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
                os.dup2(nowhere.fileno(), self._stream.fileno())

    def coloured(self, spans: Line) -> "Text":
        from rich.text import Text

        return Text.assemble(*((self._encodable(span.text), span.style) for span in spans))

    def _encodable(self, text: str) -> str:
        encoding = self._stream.encoding or "utf-8"
        return text.encode(encoding, "backslashreplace").decode(encoding)
