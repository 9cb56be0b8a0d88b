"""Turns a reply into plain sentences, and a long text into passages.

It rewrites lines instead of rendering a parsed tree, since a renderer drops text, such as comments and link titles,
that "does not mention" has to see.
"""

import re
from collections.abc import Callable, Iterator

from cueline.support.secrets import redact

_FENCE = re.compile(r"\s*(?:```|~~~)")
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[\s|:-]+")
_HEADING = re.compile(r"#{1,6} +(.+)|\*\*([^*.!?]+)\*\*:?")
_BULLET = re.compile(r"[-*+•] +(?:\[([ xX])\] +)?(.+)")
_EMPHASIS = re.compile(r"(?<![\w*])(\*{1,3})(?=\S)([^*]+)(?<=\S)\1(?![\w*])")
_STRUCK = re.compile(r"~~([^~]+)~~")
_GAP = re.compile(r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b[DM][rs]\.)(?<!Mrs\.)(?<!^\d\.) +(?![a-z])|(?<=[。！？])|\n", re.M)
_AFTER_SENTENCE = re.compile(r"(?<=[.!?]\s)|(?<=[\n。！？])")
_QUOTED_CHARACTERS = 240
_WORD = re.compile(r"\w+")
_FILLER = re.compile(r"an?|the|to|of|is|are|i[nts]|on|for|and|or|that|some|user|assistant|says|states|mentions")


def plain(markdown: str) -> str:
    """What the layout means is spelled out: a cell gets its column's name, and a list item its heading."""
    lines: list[str] = []
    columns: list[str] = []
    heading, in_code = "", False
    for raw in markdown.splitlines():
        in_code ^= bool(_FENCE.match(raw))
        line = raw.strip()
        if in_code or _FENCE.match(raw):
            lines.append(raw)
            continue
        if "|" not in line:
            columns = []
        if _TABLE_RULE.fullmatch(line) and lines and "|" in lines[-1]:
            columns = _cells(lines[-1])
            lines[-1] = f"A table of {', '.join(columns)}."
            continue
        if columns and len(cells := _cells(line)) == len(columns):
            line = ", ".join(f"{name}: {cell}" for name, cell in zip(columns, cells, strict=True)) + "."
        elif title := _HEADING.fullmatch(line):
            heading = (title[1] or title[2]).rstrip(":")
            line = f"{heading}:"
        elif item := _BULLET.fullmatch(line):
            state = {None: "", " ": " (not done)"}.get(item[1], " (done)")
            line = f"{heading}: " * bool(heading) + item[2] + state + "." * (item[2][-1] not in ".!?:")
        elif line:
            heading = ""
        if line:
            lines.append(_STRUCK.sub(r"(withdrawn: \1)", _EMPHASIS.sub(r"\2", line)))
    return "\n".join(lines)


def has_table(markdown: str) -> bool:
    return any(_TABLE_RULE.fullmatch(line) for line in markdown.splitlines())


def sentences(text: str) -> list[str]:
    """A line break ends a sentence too."""
    return [sentence for part in _GAP.split(text) if (sentence := part.strip())]


def _stems(text: str) -> set[str]:
    return {word[:5].removesuffix("s") for word in _WORD.findall(text.lower()) if not _FILLER.fullmatch(word)}


def nearest(candidates: list[str], claim: str) -> list[int]:
    """The positions of those that share words with `claim`, best first. A rare word counts for more."""
    wanted = _stems(claim)
    shared = [_stems(candidate) & wanted for candidate in candidates]
    uses = {stem: sum(stem in each for each in shared) for stem in wanted}
    closeness = [sum(1 / uses[stem] for stem in sorted(each)) for each in shared]
    return sorted((index for index, each in enumerate(shared) if each), key=lambda index: -closeness[index])


def _cells(row: str) -> list[str]:
    return [cell.strip() for cell in row.strip().removeprefix("|").removesuffix("|").split("|")]


def quote(sentence: str) -> str:
    """The sentence for a reason: in quotation marks, without secrets, and cut if it is long."""
    sentence = redact(sentence)
    return f'"{sentence}"' if len(sentence) <= _QUOTED_CHARACTERS else f'"{sentence[:_QUOTED_CHARACTERS]}…"'


def passages(text: str, limit: int, size: Callable[[str], int]) -> list[str]:
    """Passages of at most `limit` in `size`. Each starts with the end of the one before, for context."""
    if size(text) <= limit:
        return [text]
    found: list[str] = []
    current: list[str] = []
    for sentence in _AFTER_SENTENCE.split(text):
        for piece in _pieces(sentence, limit // 2, size):
            if current and size("".join([*current, piece])) > limit:
                found.append("".join(current))
                current = current[-1:] if size(current[-1] + piece) <= limit else []
            current.append(piece)
    return [*found, "".join(current)]


def _pieces(sentence: str, limit: int, size: Callable[[str], int]) -> Iterator[str]:
    """Halve a sentence until its parts fit, between words if it has any."""
    if len(sentence) <= 1 or size(sentence) <= limit:
        yield sentence
        return
    middle = len(sentence) // 2
    cut = sentence.rfind(" ", middle // 2, middle) + 1 or middle
    yield from _pieces(sentence[:cut], limit, size)
    yield from _pieces(sentence[cut:], limit, size)
