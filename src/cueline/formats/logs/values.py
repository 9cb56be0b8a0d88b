"""Reads the JSON values of a file one at a time: JSON Lines, the items of one list, or a single object.

The standard library's decoder is used because it can stop after one value, so a list of any size streams.
"""

import codecs
import gzip
import io
import json
import os
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from cueline.support.disk import NotUtf8
from cueline.support.errors import Problem, ScenarioError
from cueline.support.limits import limits, or_raise, too_deep

_CHUNK = 65_536
_DECODER = json.JSONDecoder()
# Files that were joined with `cat` may have a byte-order mark before any row.
_SPACE = re.compile(r"[ \t\n\ufeff]*")
_NOT_UTF8 = re.compile("[\udc80-\udcff]")


class Value(NamedTuple):
    """One row of a file, or the reason why it cannot be read."""

    line: int
    data: Any = None
    problem: str | None = None
    item: int | None = None
    """Its number, if the file is one list."""


class _BadValue(Exception):
    pass


class ValueReader:
    """Iterate over it once. A bad value is reported, and reading goes on at the next line that can start one."""

    def __init__(self, path: Path, file: str, is_row: Callable[[Any], bool]) -> None:
        """`is_row` looks at the first item of a list that opens the file. If it is no row, that whole list is one."""
        self._path, self._file, self._is_row = path, file, is_row
        self._most = limits().file_bytes
        self._decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder("utf-8")("surrogateescape"), True)
        self._text, self._at, self._line, self._column = "", 0, 1, 0
        self._has_ended = False
        self._damage: str | None = None
        self._told_damage = False
        self.bytes_read = 0
        """Of the file as it is stored. It stays 0 for a pipe."""

    def __iter__(self) -> Iterator[Value]:
        """Raises `ScenarioError` if the file cannot be read at all."""
        with ExitStack() as stack:
            try:
                self._raw = stack.enter_context(self._path.open("rb"))
                start = self._raw.peek(4)[:4]
            except OSError as error:
                message = f"this file cannot be read: {error.strerror}. Give the path of a log file."
                raise ScenarioError(Problem(self._file, 1, message)) from None
            is_gzipped = start.startswith(b"\x1f\x8b")
            self._stream = stack.enter_context(gzip.GzipFile(fileobj=self._raw)) if is_gzipped else self._raw
            if self._peek() and "\0" in self._text[:4]:
                raise ScenarioError(Problem(self._file, 1, str(NotUtf8(1))))
            if self._opens_list_of_rows():
                yield from self._items()
            while self._peek():
                yield self._value()
            if self._damage and not self._told_damage:
                yield self._damaged(self._line)

    def _damaged(self, line: int, item: int | None = None) -> Value:
        self._told_damage = True
        return Value(line, problem=f"the file is damaged from here on: {self._damage}. Copy it again.", item=item)

    def _opens_list_of_rows(self) -> bool:
        if self._peek() != "[":
            return False
        while (first := _after_space(self._text, self._at + 1)) == len(self._text) and self._read_more():
            pass
        if self._text.startswith("]", first):
            return True
        try:
            return self._is_row(self._decode(first - self._at)[0])
        except _BadValue:
            return self._text.startswith("\n", self._at + 1)

    def _items(self) -> Iterator[Value]:
        self._advance(self._at + 1)
        number = 0
        while (sign := self._peek()) not in ("]", ""):
            if sign == ",":
                self._advance(self._at + 1)
            else:
                yield self._value(number := number + 1)
        if sign:
            self._advance(self._at + 1)
        elif not self._damage:
            yield Value(self._line, problem="the list is not closed, so rows may be missing. End it with ']'.")

    def _value(self, item: int | None = None) -> Value:
        line = self._line
        try:
            data, length = self._decode()
        except _BadValue as error:
            self._skip_value()
            if self._damage and not self._peek():
                return self._damaged(line, item)
            return Value(line, problem=str(error), item=item)
        written = self._text[self._at : self._at + length]
        self._advance(self._at + length)
        if not written.isascii() and _NOT_UTF8.search(written):
            return Value(line, problem="this row is not UTF-8 text. Save the file as UTF-8.", item=item)
        return Value(line, data, item=item)

    def _decode(self, offset: int = 0) -> tuple[Any, int]:
        """The value that starts this far after the position, and its length."""
        while True:
            start = self._at + offset
            try:
                data, end = _DECODER.raw_decode(self._text, start)
            except json.JSONDecodeError as error:
                # No token spans two lines, so with a line end after it the error is not for lack of more text.
                is_certain = self._text.find("\n", error.pos) >= 0
                if not is_certain and len(self._text) - start > self._most:
                    raise self._too_long() from None
                if is_certain or not self._read_more():
                    cause = error.msg.removesuffix(" at").removesuffix(" starting")
                    raise _BadValue(f"this row is not valid JSON ({cause}). Correct it, or remove it.") from None
            except RecursionError:
                raise _BadValue(too_deep("this row")) from None
            except ValueError:
                raise _BadValue("this row has a number with thousands of digits. Put it in quotes.") from None
            else:
                if end - start > self._most:
                    raise self._too_long()
                return data, end - start

    def _too_long(self) -> _BadValue:
        return _BadValue(f"this row is over {self._most:,} characters. Make it smaller, {or_raise('file_bytes')}")

    def _skip_value(self) -> None:
        """Moves to the next line that is not inside the value: one that is not indented more, and closes nothing."""
        column = self._column
        while True:
            while (end := self._text.find("\n", self._at)) < 0:
                self._advance(len(self._text))
                if not self._read_more():
                    return
            self._advance(end)
            sign = self._peek()
            if not sign or self._column < column or (self._column == column and sign not in "}]"):
                return

    def _peek(self) -> str:
        """Moves past white space, and gives the next character. At the end it gives none."""
        while True:
            self._advance(_after_space(self._text, self._at))
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def _advance(self, to: int) -> None:
        if lines := self._text.count("\n", self._at, to):
            self._line += lines
            self._column = to - self._text.rfind("\n", self._at, to) - 1
        else:
            self._column += to - self._at - self._text.startswith("\ufeff", self._at, to)
        self._at = to

    def _read_more(self) -> bool:
        """At least doubles the unread text, so that a long value is decoded only a few times."""
        if self._has_ended:
            return False
        pieces = [self._text[self._at :]]
        wanted = len(pieces[0]) + 1
        while wanted > 0 and not self._has_ended:
            try:
                content = self._stream.read1(_CHUNK)
            except (OSError, EOFError, zlib.error) as error:
                content, self._damage = b"", str(error)
            self._has_ended = not content
            pieces.append(self._decoder.decode(content, final=self._has_ended))
            wanted -= len(content)
        self._text, self._at = "".join(pieces), 0
        self.bytes_read = self._raw.tell() if self._raw.seekable() else 0
        return True


def size_of(path: Path) -> int:
    """The size in bytes, or 0 if it is not known."""
    try:
        return os.stat(path).st_size  # noqa: PTH116
    except OSError:
        return 0


def _after_space(text: str, start: int) -> int:
    found = _SPACE.match(text, start)
    return found.end() if found else start
