"""Shows where a value departs from the one that was expected."""

import json
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import chain, islice
from typing import Any

from cueline.model.verdict import Difference
from cueline.reports.lines import Line, Span, line
from cueline.support.plain import json_text

_MOST_SHOWN = 40
# difflib's time grows with the square of the lines, or worse.
_MOST_COMPARED = 400
_CONTEXT_LINES = 2
_CONTEXT_CHARACTERS = 40
_LONGEST_CHANGE = 160
_COLOURS = {"-": "red", "+": "green"}


def diff_lines(differences: Sequence[Difference]) -> Iterator[Line]:
    """A short diff, with the changed part of each line marked."""
    yield line(Span("- expected", _COLOURS["-"]), "  ", Span("+ actual", _COLOURS["+"]))
    lines = chain.from_iterable(_diff(*_sides(difference)) for difference in differences)
    yield from islice(lines, _MOST_SHOWN)
    if next(lines, None) is not None:
        yield line(Span("… and more, which --json has whole", "dim"))


def _sides(difference: Difference) -> tuple[list[str], list[str]]:
    values = [difference.expected, difference.actual]
    texts = [_laid_out(value) for value in values]
    if difference.field is None and isinstance(difference.actual, str):
        # A reply is compared as text. If it is JSON, a field to a line shows more, unless only the layout differs.
        values = [value if isinstance(value, str) else json_text(value) for value in values]
        texts = [_json_laid_out(value) or "" for value in values]
        if not all(texts) or texts[0] == texts[1]:
            texts = [value.strip() for value in values]
    elif all(isinstance(value, str) for value in values) and any("\n" in value for value in values):
        texts = ["\n" * (difference.field is not None) + value for value in values]
    prefix = "" if difference.field is None else f"{difference.field}: "
    expected, actual = ((prefix + text).replace("\r\n", "\n").split("\n") for text in texts)
    return expected, actual


def _laid_out(value: Any) -> str:
    return json.dumps(value, indent=2, sort_keys=True, ensure_ascii=False)


def _json_laid_out(text: str) -> str | None:
    try:
        return _laid_out(json.loads(text)) if text.lstrip().startswith(("{", "[")) else None
    except (ValueError, RecursionError):
        return None


def _diff(expected: list[str], actual: list[str]) -> Iterator[Line]:
    start = max(_shared_start(expected, actual) - _CONTEXT_LINES, 0)
    old, new = expected[start : start + _MOST_COMPARED], actual[start : start + _MOST_COMPARED]
    gap = line(Span("  …", "dim"))
    end = 0
    for group in SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT_LINES):
        if start or group[0][1]:
            yield gap
        for kind, old_start, end, new_start, new_end in group:
            removed, added = old[old_start:end], new[new_start:new_end]
            if kind == "equal":
                yield from (line(Span(f"  {_head(text, _LONGEST_CHANGE)}", "dim")) for text in removed)
                continue
            paired = len(removed) == len(added)
            for sign, texts, others in (("-", removed, added), ("+", added, removed)):
                yield from (_changed(sign, text, others[n] if paired else None) for n, text in enumerate(texts))
    if start + end < len(expected) or start + _MOST_COMPARED < len(actual):
        yield gap


def _changed(sign: str, text: str, other: str | None) -> Line:
    """A line with the part that differs from `other` marked, and kept in view however long the line is."""
    colour = _COLOURS[sign]
    if other is None:
        return line(Span(f"{sign} {_head(text, _LONGEST_CHANGE)}", colour))
    if text.split() == other.split():
        # Otherwise the two would look alike.
        text, other = json.dumps(text), json.dumps(other)
    start = _shared_start(text, other)
    end = len(text) - _shared_start(text[start:][::-1], other[start:][::-1])
    before = text[:start] if start <= _CONTEXT_CHARACTERS else f"…{text[start - _CONTEXT_CHARACTERS : start]}"
    return line(
        Span(f"{sign} {before}", colour),
        Span(_head(text[start:end], _LONGEST_CHANGE), f"bold underline {colour}"),
        Span(_head(text[end:], _CONTEXT_CHARACTERS), colour),
    )


def _shared_start(one: Sequence[str], other: Sequence[str]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((place for place, (left, right) in pairs if left != right), min(len(one), len(other)))


def _head(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length]}…"
