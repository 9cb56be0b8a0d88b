"""Divides a long text into passages that a model can read, leaving nothing out."""

import re
from collections.abc import Callable, Iterator

_AFTER_SENTENCE = re.compile(r"(?<=[.!?]\s)|(?<=[\n。！？])")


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
