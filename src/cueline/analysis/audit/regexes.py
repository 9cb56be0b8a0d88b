"""Makes a text for a regular expression to find."""

import re
import warnings
from importlib import import_module
from typing import Any

_LONGEST = 100_000
_CANDIDATES = "a1A _-.@!\n\u00e9"
_CATEGORIES = {"DIGIT": r"\d", "SPACE": r"\s", "WORD": r"\w"}


def text_matching(pattern: str) -> str | None:
    """A text that the pattern probably matches. The caller must try it, since negative lookarounds are ignored."""
    try:
        with warnings.catch_warnings(action="ignore"):
            # The standard library's parser has no public name.
            return _text(import_module("re._parser").parse(pattern), {})
    except (re.error, ValueError, LookupError, OverflowError, RecursionError):
        return None


def _text(nodes: Any, groups: dict[int, str]) -> str:
    return "".join(_piece(str(kind), operand, groups) for kind, operand in nodes)


def _piece(kind: str, operand: Any, groups: dict[int, str]) -> str:
    match kind:
        case "LITERAL":
            return chr(operand)
        case "ANY" | "NOT_LITERAL":
            return "b" if operand == ord("a") else "a"
        case "IN":
            return _member([(str(name), value) for name, value in operand])
        case "BRANCH":
            return _text(operand[1][0], groups)
        case "SUBPATTERN":
            text = groups[operand[0]] = _text(operand[3], groups)
            return text
        case "ATOMIC_GROUP":
            return _text(operand, groups)
        case "ASSERT":
            return _text(operand[1], groups)
        case "GROUPREF":
            return groups[operand]
        case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
            # Once even if optional, so that the words in `\bfoo\b.*\bbar\b` stay apart.
            count = max(int(operand[0]), min(int(operand[1]), 1))
            text = " " if [str(name) for name, _ in operand[2]] == ["ANY"] else _text(operand[2], groups)
            if len(text) * count > _LONGEST:
                raise ValueError("too long")
            return text * count
        case _:
            return ""


def _member(items: list[tuple[str, Any]]) -> str:
    negated = items[0][0] == "NEGATE"
    named = [chr(value if kind == "LITERAL" else value[0]) for kind, value in items if kind in ("LITERAL", "RANGE")]
    return [each for each in (*named, *_CANDIDATES) if any(_has(*item, each) for item in items) != negated][0]  # noqa: RUF015


def _has(kind: str, value: Any, character: str) -> bool:
    if kind == "CATEGORY":
        name = str(value)
        return bool(re.match(_CATEGORIES[name.rpartition("_")[2]], character)) != ("_NOT_" in name)
    if kind == "RANGE":
        return bool(value[0] <= ord(character) <= value[1])
    return kind == "LITERAL" and value == ord(character)
