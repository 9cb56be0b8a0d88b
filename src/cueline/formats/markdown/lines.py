"""Splits a Markdown text into lines, and marks the headings and the code fences.

Only headings, fences and dashes matter. A full Markdown parser would double the time that a file takes to load.
"""

import re
from functools import lru_cache
from itertools import count

from msgspec import Struct

# Joining files or pasting from the web leaves byte-order marks and zero-width spaces in front of headings.
_HEADING = re.compile(r"[\ufeff\u200b]* {0,3}(#{1,6})(?:\s+(.*))?")
# A fence may stand in a quote or a list item. Backticks with more of them later on the line are inline code.
_FENCE = re.compile(r"(?:[ \t>]|[-*+] |\d{1,9}[.)] )*+(`{3,}+(?!.*`)|~{3,}+(?!.*~))")


class Line(Struct, gc=False):
    """One line of a file. `fenced` is true for a code fence and the lines inside it."""

    number: int
    text: str
    fenced: bool = False
    level: int = 0
    """The level of a heading, or 0 for any other line."""
    title: str = ""


def scan(text: str, first_line: int = 1) -> tuple[list[Line], int | None]:
    """Returns the lines of the text, and the line number of a code fence that is never closed, if any."""
    raw = text.split("\n")
    lines = list(map(Line, count(first_line), map(str.rstrip, raw)))
    for line in lines:
        if "#" in line.text and (heading := _heading(line.text)):
            line.level, line.title = heading
    if "```" in text or "~~~" in text:
        for start, line in enumerate(lines):
            if ("```" in line.text or "~~~" in line.text) and not line.fenced and (mark := _FENCE.match(line.text)):
                if (end := _fence_end(lines, start, column=mark.start(1), marker=mark[1])) is None:
                    return lines, line.number  # From here on, opening and closing marks cannot be told apart.
                for index in range(start, end + 1):
                    lines[index] = Line(first_line + index, raw[index], fenced=True)
    return lines, None


def text_of(lines: list[Line]) -> str:
    """Joins lines into one text, without blank lines at its ends."""
    return "\n".join([line.text for line in lines]).strip("\n").rstrip()


@lru_cache(maxsize=256)
def _heading(line: str) -> tuple[int, str] | None:
    """Returns the level and title of a heading. It is cached, because a suite repeats a few headings."""
    if not (found := _HEADING.fullmatch(line)):
        return None
    words = (found[2] or "").split()
    # Markdown lets a heading end in hashes too.
    return len(found[1]), " ".join(words[:-1] if words and not words[-1].strip("#") else words)


def _fence_end(lines: list[Line], start: int, column: int, marker: str) -> int | None:
    after_heading = False
    for index in range(start + 1, len(lines)):
        line = lines[index].text
        marks = line.lstrip(" \t>" if ">" in lines[start].text[:column] else " \t")
        if marks.startswith(marker) and len(line) - len(marks) < column + 4:
            if not marks.strip(marker[0]):
                return index
            # A new fence opens below a heading, so this one was left open. Otherwise it would hide statements.
            if after_heading:
                return None
        after_heading = after_heading or lines[index].level > 0
    return None
