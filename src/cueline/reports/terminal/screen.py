"""Writes lines to a stream: in colour on a terminal, and otherwise plain."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import TextIO

from cueline.reports.lines import Line, Span, line, plain_text

_EFFECTS = ("bold", "dim", "underline")


class Screen:
    """An output stream for reports."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream
        self.is_plain = not stream.isatty() or bool(os.environ.get("NO_COLOR")) or os.environ.get("TERM") == "dumb"

    def say(self, text: str = "") -> None:
        self.show([line(text)])

    def show(self, lines: Iterable[Line]) -> None:
        """Writes the lines, in colour if the stream is a terminal."""
        self.verbatim(plain_text([each]) if self.is_plain else self.coloured(each) for each in lines)

    def verbatim(self, texts: Iterable[str]) -> None:
        """Writes texts without escaping them, so they must be safe already."""
        try:
            self.stream.writelines(self._encodable(text) + "\n" for text in texts)
            self.stream.flush()
        except OSError as error:
            # The reader has left, as `head` does, or the disk is full. The reports must still be written.
            if not isinstance(error, BrokenPipeError):
                with suppress(OSError):
                    os.write(sys.stderr.fileno(), f"warning: the output is cut short: {error.strerror}.\n".encode())
            with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
                os.dup2(nowhere.fileno(), self.stream.fileno())

    def coloured(self, spans: Line) -> str:
        """The line with a terminal's codes for its styles."""
        return self._encodable("".join(map(_styled, spans)))

    def _encodable(self, text: str) -> str:
        encoding = self.stream.encoding or "utf-8"
        return text.encode(encoding, "backslashreplace").decode(encoding)


def _styled(span: Span) -> str:
    import click

    words = span.style.split()
    colour = next((word for word in words if word not in _EFFECTS), None)
    bold, dim, underline = (effect in words or None for effect in _EFFECTS)
    return click.style(span.text, colour, bold=bold, dim=dim, underline=underline) if words else span.text
