"""Tells the lines that may be structure from those that a code fence quotes."""

import re
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_HEADING = re.compile(r" {0,3}(#{1,6})(?:\s+(.*))?")
_SEPARATOR = re.compile(r" {0,3}-{5,}")


@dataclass(slots=True)
class Line:
    number: int
    text: str
    fenced: bool = False
    level: int = 0
    """Of a heading; 0 for any other line."""
    title: str = ""

    @property
    def is_separator(self) -> bool:
        return not self.fenced and _SEPARATOR.fullmatch(self.text) is not None


@dataclass(frozen=True, slots=True)
class Scan:
    lines: list[Line]
    unclosed_fences: list[int]
    """The lines on which they open."""


def scan(text: str, first_line: int = 1) -> Scan:
    raw = text.split("\n")
    trimmed = [each.rstrip() for each in raw]
    fenced, unclosed = _fences(trimmed) if "```" in text or "~~~" in text else (set(), [])
    lines = []
    for index, each in enumerate(trimmed):
        if index in fenced:
            lines.append(Line(first_line + index, raw[index], fenced=True))
        elif "#" in each and (heading := _HEADING.fullmatch(each)):
            lines.append(Line(first_line + index, each, level=len(heading[1]), title=_title(heading[2] or "")))
        else:
            lines.append(Line(first_line + index, each))
    return Scan(lines, [first_line + index for index in unclosed])


def text_of(lines: list[Line]) -> str:
    return "\n".join([line.text for line in lines]).strip("\n").rstrip()


def _title(text: str) -> str:
    words = text.split()
    # Markdown lets a heading end in hashes too.
    return " ".join(words[:-1] if words and not words[-1].strip("#") else words)


def _fences(lines: list[str]) -> tuple[set[int], list[int]]:
    """Where a fence ends depends on the lists and quotes around it, which takes a real parser to know."""
    fenced: set[int] = set()
    unclosed = []
    for token in _block_parser().parse("\n".join(lines) + "\n"):
        if token.type != "fence" or token.map is None:
            continue
        start, end = token.map
        has_end_line = token.content.count("\n") == end - start - 2
        if has_end_line and not _runs_into_next_fence(lines[start + 1 : end - 1], token.markup):
            fenced.update(range(start, end))
        else:
            unclosed.append(start)
    return fenced, unclosed


def _runs_into_next_fence(content: list[str], marker: str) -> bool:
    """A fence left open is closed by the end of the next one, and would swallow the statements between them."""
    after_heading = False
    for line in content:
        if after_heading and line.startswith(marker):
            return True
        after_heading = after_heading or _HEADING.fullmatch(line) is not None
    return False


@cache
def _block_parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # An HTML block would hide a fence that follows it without a blank line.
    return MarkdownIt("zero").enable(["code", "fence", "blockquote", "hr", "list", "heading"]).disable("inline")
