"""Keeps keys and tokens out of everything that cueline writes, even when a server echoes them.

Once a secret is known, it is masked in the whole process and for good. Projects share the environment, targets and the
terminal, so one project's output can hold another's key.
"""

import os
import re
from collections.abc import Mapping
from functools import cache
from threading import Lock
from typing import Any, TypeVar
from urllib.parse import quote, unquote

import msgspec

T = TypeVar("T")

MASK = "[secret]"
# Masking a dummy key such as "x" or "test" would garble ordinary text.
_SHORTEST = 8
_SECRET_NAME = re.compile(
    r"(KEY|TOKEN|SECRET|PASS(WORD|WD|PHRASE)|CREDENTIALS?|AUTHORIZATION|COOKIE|CONNECTION_?STRING)(?![A-Z])"
    r"|[_-](PASS|PWD|PAT)$",
    re.I,
)
# These are ordinary words anywhere but in a header or a query. Azure Functions calls its key "code".
_SECRET_IN_REQUEST = re.compile(r"auth(?!or(?!i[sz]))|signature|^(sig|code)$", re.I)
_URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^/\s]+)@")
_PARAMETER = re.compile(r"[?&]([^?&=#\s]+)=([^&#\s]+)")

_secrets: dict[str, bytes] = {}
"""Each secret, longest first, with its spelling inside JSON."""
_variables = 0
"""How many the environment had when it was last read."""
_adding = Lock()


def protect(value: str | None) -> None:
    """Mask this value from now on. A value of under eight characters is ignored."""
    global _secrets
    value = (value or "").strip()
    if len(value) < _SHORTEST or value in _secrets:
        return
    if "\n" in value:
        # Such as a private key, whose line ends are spelt in many ways.
        for line in value.split("\n"):
            protect(line)
    elif value.isprintable():
        # As it is, in a URL, in JSON that is quoted as text, and in an exception that shows its repr.
        escaped = msgspec.json.encode(value)[1:-1].decode()
        spellings = (
            value,
            quote(value),
            quote(value, safe=""),
            escaped,
            escaped.replace("/", "\\/"),
            repr(value)[1:-1],
        )
        with _adding:
            known = _secrets | {each: msgspec.json.encode(each)[1:-1] for each in spellings}
            _secrets = dict(sorted(known.items(), key=lambda entry: -len(entry[0])))


def is_secret_name(name: str) -> bool:
    """Whether a variable or key with this name, such as API_KEY, holds a secret."""
    return _SECRET_NAME.search(name) is not None


def protect_environment() -> None:
    """Mask the secrets in the environment variables."""
    global _variables
    environment = os.environ.copy()
    for name, value in environment.items():
        if is_secret_name(name):
            protect(value)
        elif "://" in value:
            protect_url(value)
    # Set last, so that another thread does not mask with half of the secrets.
    _variables = len(environment)


def protect_url(url: str) -> None:
    """Mask a URL's password, and the secrets in its query."""
    named = (value for name, value in _PARAMETER.findall(url) if _is_secret_in_request(name))
    for value in (*_URL_PASSWORD.findall(url), *named):
        if not _is_template(value):
            protect(value)
            protect(unquote(value))


def protect_headers(headers: Mapping[str, Any]) -> None:
    """Mask the secrets in HTTP headers."""
    for name, value in headers.items():
        if isinstance(value, str) and _is_secret_in_request(name) and not _is_template(value):
            protect(value)
            # A server echoes the token without its "Bearer", and a cookie without its name.
            protect(value.rpartition(" ")[2])
            for cookie in value.split(";") if name.lower() == "cookie" else ():
                protect(cookie.partition("=")[2])


def protect_settings(data: Any, *, secret: bool = False) -> None:
    """Mask the secrets at any depth: under a name like "api_key", in headers and URLs, after a flag like --token."""
    if isinstance(data, Mapping):
        for name, value in data.items():
            if str(name).endswith("headers") and isinstance(value, Mapping):
                protect_headers(value)
            else:
                protect_settings(value, secret=secret or is_secret_name(str(name)))
    elif isinstance(data, list | tuple):
        for before, item in zip(("", *data), data, strict=False):
            protect_settings(item, secret=secret or (_is_secret_flag(before) and "=" not in before))
    elif isinstance(data, str):
        if "://" in data:
            protect_url(data)
        if _is_template(data):
            return
        if secret:
            protect(data)
            protect(data.removeprefix("Bearer "))
        elif _is_secret_flag(data):
            protect(data.partition("=")[2])


def _is_secret_in_request(name: str) -> bool:
    return is_secret_name(name) or _SECRET_IN_REQUEST.search(name) is not None


def _is_secret_flag(word: object) -> bool:
    return isinstance(word, str) and word.startswith("--") and is_secret_name(word.partition("=")[0])


def _is_template(text: str) -> bool:
    """A placeholder is not a secret, and error messages need to quote it."""
    return "{{" in text or "${" in text


def _known() -> dict[str, bytes]:
    # An agent may load a .env file at any time.
    if len(os.environ) != _variables:
        protect_environment()
    return _secrets


def redact(text: str) -> str:
    """The text with each secret masked. Call it before shortening a text, since half a key is not recognised."""
    for secret in _known():
        text = text.replace(secret, MASK)
    return text


def redacted_part(text: str, start: int, end: int) -> str:
    """`text[start:end]`, widened to take in any secret that it would cut, and masked."""
    for secret in _known():
        if (before := text.find(secret, max(start - len(secret) + 1, 0), start + len(secret) - 1)) >= 0:
            start = before
        if (after := text.find(secret, max(end - len(secret) + 1, 0), end + len(secret) - 1)) >= 0:
            end = after + len(secret)
    return redact(text[start:end])


def redacted(value: T) -> T:
    """A result, or any other struct, with each secret masked."""
    if not _known():
        return value
    encoded = msgspec.json.encode(value)
    if not any(spelling in encoded for spelling in _secrets.values()):
        return value
    kind: type = type(value)
    return msgspec.convert(_masked(msgspec.json.decode(encoded), _own_words(kind)), type(value))


@cache
def _own_words(kind: type) -> frozenset[str]:
    """A struct's field names and fixed values. They are never masked, even with SORT_KEY=duration."""
    return frozenset(re.findall(r'"(\w+)"', msgspec.json.encode(msgspec.json.schema(kind)).decode()))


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


def _masked(data: Any, spared: frozenset[str] = frozenset()) -> Any:
    if isinstance(data, dict):
        return {_masked(key, spared): _masked(item, spared) for key, item in data.items()}
    if isinstance(data, list):
        return [_masked(item, spared) for item in data]
    return redact(data) if isinstance(data, str) and data not in spared else data


def clipped(text: str, length: int = 200) -> str:
    """The text for a message: masked, and shortened to `length`."""
    text = redact(text)
    return text if len(text) <= length else f"{text[:length]}… ({len(text):,} characters)"
