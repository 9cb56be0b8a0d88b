"""Replaces no-break spaces, which a copy from a web page often has, between values. Those inside values stay."""

import re
from collections.abc import Iterable

NO_BREAK = "\xa0"
_BASIC = r'"(?:[^"\\\n]|\\.)*+"?'
_JSON_TEXT = re.compile(_BASIC)
# A comment is matched too, so that a quote in it does not start a string.
_TOML_TEXT = re.compile(
    r'"""(?:[^"\\]|\\.|"(?!""))*+"{0,5}|' + rf"'''.*?(?:'{{3,5}}|\Z)|{_BASIC}|'[^'\n]*+'?|#[^\n]*", re.S
)


def spaced_json(text: str) -> str:
    """Replaces the no-break spaces outside JSON strings."""
    return spaced_outside(text, (each.span() for each in _JSON_TEXT.finditer(text)))


def spaced_toml(text: str) -> str:
    """Replaces the no-break spaces outside TOML strings."""
    return spaced_outside(text, (each.span() for each in _TOML_TEXT.finditer(text)))


def spaced_outside(text: str, values: Iterable[tuple[int, int]]) -> str:
    """Replaces the no-break spaces outside the given `(start, end)` ranges."""
    if NO_BREAK not in text:
        return text
    pieces: list[str] = []
    done = 0
    for start, end in values:
        pieces += text[done:start].replace(NO_BREAK, " "), text[start:end]
        done = end
    return "".join(pieces) + text[done:].replace(NO_BREAK, " ")
