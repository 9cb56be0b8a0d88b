"""Keeps keys and tokens out of everything that cueline writes, even when a server echoes them."""

import os
import re
from typing import Any, TypeVar

import msgspec

T = TypeVar("T")

MASK = "[secret]"
# Masking a dummy key such as "x" or "test" would garble ordinary text.
_SHORTEST = 8
_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?|AUTHORIZATION|COOKIE)(?![A-Z])", re.I)

_secrets: dict[str, bytes] = {}
"""Each secret, longest first, with its spelling inside JSON."""


def protect(value: str | None) -> None:
    global _secrets
    value = (value or "").strip()
    if len(value) >= _SHORTEST and value not in _secrets and value.isprintable():
        known = {**_secrets, value: msgspec.json.encode(value)[1:-1]}
        _secrets = dict(sorted(known.items(), key=lambda entry: -len(entry[0])))


def is_secret_name(name: str) -> bool:
    return _SECRET_NAME.search(name) is not None


def protect_environment() -> None:
    for name, value in os.environ.items():
        if is_secret_name(name):
            protect(value)


def redact(text: str) -> str:
    """Call this before clipping a text: half a key is no longer recognised."""
    for secret in _secrets:
        text = text.replace(secret, MASK)
    return text


def redacted(value: T) -> T:
    """A result, or any other struct, with each secret masked."""
    if not _secrets:
        return value
    encoded = msgspec.json.encode(value)
    if not any(spelling in encoded for spelling in _secrets.values()):
        return value
    return msgspec.convert(_masked(msgspec.json.decode(encoded)), type(value))


def without_secrets(data: Any) -> Any:
    """Plain data with each known secret masked, and each text under a key such as "password"."""
    if isinstance(data, dict):
        return {
            redact(key): MASK if is_secret_name(key) and _is_long_text(item) else without_secrets(item)
            for key, item in data.items()
        }
    return list(map(without_secrets, data)) if isinstance(data, list) else _masked(data)


def _is_long_text(value: Any) -> bool:
    return isinstance(value, str) and len(value) >= _SHORTEST


def _masked(data: Any) -> Any:
    if isinstance(data, dict):
        return {redact(key): _masked(item) for key, item in data.items()}
    if isinstance(data, list):
        return [_masked(item) for item in data]
    return redact(data) if isinstance(data, str) else data


def clipped(text: str, length: int = 200) -> str:
    text = redact(text)
    return text if len(text) <= length else f"{text[:length]}… ({len(text):,} characters)"
