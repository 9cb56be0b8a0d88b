"""Tells the lines that may be structure from those that a code fence quotes.

Only headings, fences and dashes matter. A full Markdown parser would double the time that a file takes to load.
"""

import re
from functools import lru_cache

from msgspec import Struct

# Joining files or pasting from the web leaves byte-order marks and zero-width spaces in front of headings.
_HEADING = re.compile(r"[\ufeff\u200b]* {0,3}(#{1,6})(?:\s+(.*))?")
# A fence may stand in a quote or a list item. Backticks with more of them later on the line are inline code.
_FENCE_OPENING = re.compile(r"(?:[ \t>]|[-*+] |\d{1,9}[.)] )*+(`{3,}+(?!.*`)|~{3,}+(?!.*~))")
_SEPARATOR = re.compile(r" {0,3}-{5,}")


class Line(Struct, gc=False):
    number: int
    text: str
    fenced: bool = False
    level: int = 0
    """Of a heading; 0 for any other line."""
    title: str = ""

    @property
    def is_separator(self) -> bool:
        return not self.fenced and _SEPARATOR.fullmatch(self.text) is not None


class Scan(Struct, frozen=True):
    lines: list[Line]
    unclosed_fence: int | None
    """The line on which it opens."""


def scan(text: str, first_line: int = 1) -> Scan:
    raw = text.split("\n")
    trimmed = [each.rstrip() for each in raw]
    fenced, unclosed = _fences(trimmed) if "```" in text or "~~~" in text else (set(), None)
    lines = []
    for index, each in enumerate(trimmed):
        if index in fenced:
            lines.append(Line(first_line + index, raw[index], fenced=True))
        elif "#" in each and (heading := _heading(each)):
            lines.append(Line(first_line + index, each, False, *heading))
        else:
            lines.append(Line(first_line + index, each))
    return Scan(lines, None if unclosed is None else first_line + unclosed)


def text_of(lines: list[Line]) -> str:
    return "\n".join([line.text for line in lines]).strip("\n").rstrip()


@lru_cache(maxsize=256)
def _heading(line: str) -> tuple[int, str] | None:
    """Its level and title. A suite repeats a few headings over and over."""
    return (len(found[1]), _title(found[2] or "")) if (found := _HEADING.fullmatch(line)) else None


def _title(text: str) -> str:
    words = text.split()
    # Markdown lets a heading end in hashes too.
    return " ".join(words[:-1] if words and not words[-1].strip("#") else words)


def _fences(lines: list[str]) -> tuple[set[int], int | None]:
    """The indexes of the lines that fences cover, and of an opening that is never closed."""
    fenced: set[int] = set()
    index = 0
    while index < len(lines):
        if opening := _FENCE_OPENING.match(lines[index]):
            end = _fence_end(lines, index, column=opening.start(1), marker=opening[1])
            if end is None:
                # Which of the later marks open and which close is now anyone's guess.
                return fenced, index
            fenced.update(range(index, end + 1))
            index = end
        index += 1
    return fenced, None


def _fence_end(lines: list[str], start: int, column: int, marker: str) -> int | None:
    after_heading = False
    for index in range(start + 1, len(lines)):
        line = lines[index]
        marks = line.lstrip(" \t>" if ">" in lines[start][:column] else " \t")
        if marks.startswith(marker) and len(line) - len(marks) < column + 4:
            if not marks.strip(marker[0]):
                return index
            # The next fence opens here. Its end would close this one, and swallow the statements between them.
            if after_heading:
                return None
        after_heading = after_heading or _HEADING.fullmatch(line) is not None
    return None
