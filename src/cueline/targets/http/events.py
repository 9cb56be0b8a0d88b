"""Reads server-sent events, and streams of JSON lines."""

import codecs
import re
from collections.abc import Iterator
from typing import NamedTuple

DONE = "[DONE]"
# Not splitlines, which also breaks at characters that JSON strings may hold.
_LINE_END = re.compile(r"\r\n|\r|\n")


class Event(NamedTuple):
    name: str
    data: str


class EventParser:
    """Takes the stream in pieces, which may be cut anywhere."""

    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8-sig")("replace")
        self._line: list[str] = []
        self._after_return = False
        self._name = ""
        self._data: list[str] = []

    def feed(self, piece: bytes) -> Iterator[Event]:
        """Takes the next piece, and yields the events that it completes."""
        if not (text := self._decoder.decode(piece)):
            return
        first, *others = _LINE_END.split(text.removeprefix("\n") if self._after_return else text)
        self._after_return = text.endswith("\r")
        self._line.append(first)
        for following in others:
            line, self._line = "".join(self._line), [following]
            field, _, value = line.partition(":")
            if field == "data":
                self._data.append(value.removeprefix(" "))
            elif field == "event":
                self._name = value.removeprefix(" ")
            elif not line:
                if self._data or self._name:
                    yield Event(self._name or "message", "\n".join(self._data))
                self._name, self._data = "", []

    def unfinished(self) -> Event | None:
        """The event that the stream ended in, if it lacks its closing blank line."""
        return next(self.feed(b"\r\n\r\n"), None)


class LineParser:
    """Like `EventParser`, for a stream in which each line is the data of one event."""

    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8-sig")("replace")
        self._line: list[str] = []

    def feed(self, piece: bytes) -> Iterator[Event]:
        """Takes the next piece, and yields the lines that it completes."""
        first, *others = self._decoder.decode(piece).split("\n")
        self._line.append(first)
        for following in others:
            line, self._line = "".join(self._line).strip(), [following]
            if line:
                yield Event("message", line)

    def unfinished(self) -> Event | None:
        """The last line, if no line break follows it."""
        return next(self.feed(b"\n"), None)
