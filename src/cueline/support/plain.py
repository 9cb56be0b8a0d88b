"""Turns whatever a target returned into JSON data, so that checks, results and recordings all see the same value."""

import json
from collections.abc import Mapping, Set
from math import isfinite
from typing import Any

import msgspec

from cueline.support.limits import require_shallow, too_deep

_ENCODER = json.JSONEncoder(ensure_ascii=False, default=repr)


def clean_text(text: str) -> str:
    """Replace half surrogate pairs, which a broken stream can leave and which UTF-8 cannot encode."""
    return str.__str__(text) if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def plain(value: Any) -> Any:
    """A deep copy made of dicts with text keys, lists, text, finite numbers, booleans and `None`."""
    if value is None or type(value) in (bool, int):
        return value
    if isinstance(value, str):
        return clean_text(value)
    if isinstance(value, float):
        return float(value) if isfinite(value) else str(value)
    if isinstance(value, Mapping):
        return {str(plain(key)): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, Set):
        return sorted(map(plain, value), key=repr)
    if callable(getattr(value, "model_dump", None)):
        return plain(value.model_dump(mode="json"))
    return plain(msgspec.to_builtins(value, enc_hook=_described))


def _described(value: Any) -> Any:
    if callable(getattr(value, "model_dump", None)):
        return value.model_dump(mode="json")
    if isinstance(value, Mapping):
        return dict(value)
    if callable(getattr(value, "tolist", None)):
        return value.tolist()
    return str(value)


def plain_part(value: Any, what: str) -> Any:
    """`plain` for a part of a reply. Raises `OverLimit`, also for a value that holds itself."""
    try:
        data = plain(value)
    except RecursionError:
        raise too_deep(what) from None
    require_shallow(data, what)
    return data


def json_text(value: Any) -> str:
    """The value as JSON. What JSON cannot hold is written as its repr."""
    return _ENCODER.encode(value)
