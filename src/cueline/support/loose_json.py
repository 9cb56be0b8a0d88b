"""Finds JSON as people and models write it: fenced, amid prose, or with trailing commas.

With `lenient`, a string may also hold a raw line break or an escape that JSON lacks, as small models write them. That
is for answers that cueline asks for, such as a verdict. The JSON of the agent under test is read strictly.
"""

import json
import re
from collections.abc import Iterator
from math import isfinite
from typing import Any

from cueline.support.limits import require_shallow, too_deep

_STRING = r'"(?:[^"\\]|\\.)*+"'
_OPENER = re.compile(r'\{|\[(?=\s*(?:["{\[\]\d-]|true|false|null))')
_BRACKET_OR_STRING = re.compile(rf'{_STRING}|[\[\]{{}}"]', re.S)
_TRAILING_COMMA = re.compile(rf"({_STRING})|(?<![\[{{,]),(?=\s*[\]}}])", re.S)
_BACKSLASH = re.compile(r"""(?P<valid>\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})|\\(?P<sign>[$%&#'*_`~])|\\""")
_FENCE = re.compile(r"\A(`{3,}|~{3,})[^\n]*\n(.*)\n\s*\1\Z", re.S)


class NotJson(ValueError):
    """A text holds no usable JSON. The message says why."""


def find_json(text: str, *, lenient: bool = False) -> Any:
    """The one JSON value in `text`. Valid JSON is never altered, and cut-off JSON is never completed."""
    values = json_values(text, lenient=lenient)
    # A citation such as [1] beside an object is prose.
    if any(_has_object(value) for value in values):
        values = [value for value in values if _has_object(value)]
    if any(value != values[0] for value in values):
        raise NotJson(f"it holds {len(values)} JSON values, and there is no telling which one is meant")
    return values[0]


def json_values(text: str, *, lenient: bool = False) -> list[Any]:
    """Each outermost JSON value in `text`, in order. Raises `NotJson` rather than return none, or `OverLimit`."""
    text = text.strip()
    if fenced := _FENCE.match(text):
        text = fenced[2]
    try:
        return [_parse(text, lenient)]
    except NotJson:
        pass
    values, problem = [], NotJson("there is no JSON in it")
    for span in _bracketed(text):
        try:
            values.append(_parse(_TRAILING_COMMA.sub(lambda match: match[1] or "", span), lenient))
        except NotJson as error:
            # A broken object may be the real answer, so a valid one beside it must not be used instead.
            if re.match(r'[\[\s]*\{\s*"', span):
                raise
            problem = error
    if not values:
        raise problem
    return values


def is_json(text: str, *, lenient: bool = False) -> bool:
    """Whether all of `text` has the syntax of one JSON value."""
    try:
        _loads(text, lenient)
    except (ValueError, RecursionError):
        return False
    return True


def _loads(text: str, lenient: bool, **hooks: Any) -> Any:
    if lenient:
        # `\$` is the sign, escaped as in Markdown. In `C:\dir` or `\d+` the backslash is part of the text.
        text = _BACKSLASH.sub(lambda found: found["valid"] or found["sign"] or "\\\\", text)
    return json.loads(text, strict=not lenient, **hooks)


def _bracketed(text: str) -> Iterator[str]:
    position = 0
    while opener := _OPENER.search(text, position):
        depth, position = 0, len(text)
        for token in _BRACKET_OR_STRING.finditer(text, opener.start()):
            if token[0] == '"':
                break
            depth += (token[0] in "{[") - (token[0] in "}]")
            if depth == 0:
                position = token.end()
                break
        yield text[opener.start() : position]


def _parse(text: str, lenient: bool) -> Any:
    try:
        value = _loads(text, lenient, object_pairs_hook=_object, parse_constant=_number, parse_float=_number)
    except json.JSONDecodeError as error:
        raise NotJson(f"{error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}") from None
    except RecursionError:
        raise too_deep("the JSON") from None
    except ValueError as error:
        raise NotJson(str(error)) from None
    require_shallow(value, "the JSON")
    return value


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields:
            raise ValueError(f"the key '{key}' stands twice in one object")
        fields[key] = value
    return fields


def _number(text: str) -> float:
    if not isfinite(number := float(text)):
        raise ValueError(f"{text} is not a JSON number")
    return number


def _has_object(value: Any) -> bool:
    return isinstance(value, dict) or (isinstance(value, list) and any(isinstance(item, dict) for item in value))
