"""Reads JSON as plain data that remembers its lines.

`json` has no positions, and a YAML parser refuses some valid JSON, such as an escaped emoji. So `json` validates the
text and reads each scalar, and only the nesting is followed here.
"""

import json
import re
from collections.abc import Iterator
from math import isfinite
from typing import Any

from cueline.formats.spaces import spaced_json
from cueline.formats.yaml_data import YamlError, YamlList, YamlMapping
from cueline.support.limits import limits, too_deep
from cueline.support.plain import plain

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|[\[\]{}]|[^\s\[\]{},:"]+')
_Token = tuple[str, int]


def read_json(text: str) -> Any:
    """The value in `text`, or `None` if it is blank. Raises `YamlError`."""
    if not text.strip():
        return None
    text = spaced_json(text)
    try:
        json.loads(text, parse_int=str)
    except json.JSONDecodeError as error:
        raise YamlError(error.lineno, f"this is not valid JSON: {error.msg}. Check the commas and quotes.") from None
    except RecursionError:
        raise YamlError(1, str(too_deep("this"))) from None
    tokens = ((token, number) for number, line in enumerate(text.split("\n"), 1) for token in _TOKEN.findall(line))
    return _value(next(tokens), tokens, 0)


def _value(first: _Token, rest: Iterator[_Token], depth: int) -> Any:
    token, line = first
    if depth > limits().nesting:
        raise YamlError(line, str(too_deep("this")))
    if token in ("[", "{"):
        return (_list if token == "[" else _mapping)(line, rest, depth + 1)
    if token[0] != '"' and token not in ("true", "false", "null") and not isfinite(float(token)):
        raise YamlError(line, "this number is not finite, or too large. Write it in quotes.")
    return plain(json.loads(token))


def _list(line: int, tokens: Iterator[_Token], depth: int) -> YamlList:
    items = YamlList(line)
    while (token := next(tokens))[0] != "]":
        if not isinstance(value := _value(token, tokens, depth), list | dict):
            items.written[len(items)] = value if isinstance(value, str) else token[0]
        items.append(value)
        items.lines.append(token[1])
    return items


def _mapping(line: int, tokens: Iterator[_Token], depth: int) -> YamlMapping:
    mapping = YamlMapping(line)
    while (token := next(tokens))[0] != "}":
        if (key := _value(token, tokens, depth)) in mapping:
            raise YamlError(token[1], f"the key '{key}' is already on line {mapping.lines[key]}. Keep one.")
        mapping.lines[key] = token[1]
        mapping[key] = value = _value(token := next(tokens), tokens, depth)
        if not isinstance(value, list | dict):
            mapping.written[key] = value if isinstance(value, str) else token[0]
    return mapping
