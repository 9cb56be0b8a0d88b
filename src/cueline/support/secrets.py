"""Keeps keys and tokens out of everything that cueline writes, even when a server echoes them.

Once a secret is known, it is masked in the whole process and for good. Projects share the environment, targets and the
terminal, so one project's output can hold another's key.
"""

import os
import re
import sys
from collections.abc import Collection, Container, Mapping
from contextlib import suppress
from functools import cache
from threading import RLock
from typing import Any, TypeVar
from urllib.parse import unquote

import msgspec

from cueline.support.spellings import Spellings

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

_secrets: dict[str, Spellings] = {}
"""Each secret, longest first."""
_adding = RLock()
"""Reentrant, since a signal handler may set a variable while a secret is being added."""
_is_watching = False


def protect(value: str | None) -> None:
    """Mask this value from now on, however it is escaped. A value of under eight characters is ignored."""
    global _secrets
    value = (value or "").strip()
    if not value.isascii():
        # Under `LC_ALL=C`, Python reads each byte of a variable's other letters as a surrogate.
        with suppress(UnicodeError):
            value = value.encode("utf-8", "surrogateescape").decode()
    if len(value) < _SHORTEST or value in _secrets:
        return
    if "\n" in value:
        # Such as a private key, whose line ends are spelt in many ways.
        for line in value.split("\n"):
            protect(line)
        return
    with _adding:
        known = _secrets | {value: Spellings(value)}
        _secrets = dict(sorted(known.items(), key=lambda entry: -len(entry[0])))


def is_secret_name(name: str) -> bool:
    """Whether a variable or key with this name, such as API_KEY, holds a secret."""
    return _SECRET_NAME.search(name) is not None


def protect_environment() -> None:
    """Mask the secrets in the environment variables, and from now on each one that is set."""
    global _is_watching
    if not _is_watching:
        sys.addaudithook(_on_audit_event)
    for name, value in os.environ.copy().items():
        _protect_variable(name, value)
    # Set last, so that another thread does not mask with half of the secrets.
    _is_watching = True


def _on_audit_event(event: str, arguments: tuple[Any, ...]) -> None:
    # An agent may replace a token twice before a result quotes it, so looking at the environment later is not enough.
    if event == "os.putenv":
        _protect_variable(*map(os.fsdecode, arguments))


def _protect_variable(name: str, value: str) -> None:
    if is_secret_name(name):
        protect(value)
    elif "://" in value:
        protect_url(value)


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
        if _is_number(value):
            protect_settings(value, secret=_is_secret_in_request(name))
        elif isinstance(value, str) and _is_secret_in_request(name) and not _is_template(value):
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
    elif secret and _is_number(data):
        protect(str(data).removesuffix(".0"))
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


def _known() -> Collection[Spellings]:
    if not _is_watching:
        protect_environment()
    return _secrets.values()


def redact(text: str) -> str:
    """The text with each secret masked. Call it before shortening a text, since half a key is not recognised."""
    return _masked_text(text, _known())


def _masked_text(text: str, secrets: Collection[Spellings]) -> str:
    for secret in secrets:
        if secret.word in text:
            text = secret.pattern.sub(MASK, text)
    return text


def redacted_part(text: str, start: int, end: int) -> str:
    """`text[start:end]`, widened to take in any secret that it would cut, and masked."""
    for secret in _known():
        for found in secret.pattern.finditer(text) if secret.word in text else ():
            start = found.start() if found.start() < start < found.end() else start
            end = found.end() if found.start() < end < found.end() else end
    return redact(text[start:end])


def redacted(value: T) -> T:
    """A result, or any other struct, with each secret masked. It is the same object if it holds none."""
    if not (secrets := _known()):
        return value
    encoded = msgspec.json.encode(value)
    found = [each for each in secrets if each.word_bytes in encoded and each.pattern.search(encoded.decode())]
    if not found:
        return value
    kind: type = type(value)
    data = msgspec.json.decode(encoded)
    if (masked := _masked(data, found, _own_words(kind))) == data:
        return value
    try:
        return msgspec.convert(masked, type(value))
    except msgspec.ValidationError:
        # One of our own figures, such as a count of tokens, happens to equal a secret.
        return msgspec.convert(_masked(data, found, _own_words(kind), numbers=False), type(value))


@cache
def _own_words(kind: type) -> frozenset[str]:
    """A struct's field names and fixed values. They are never masked, even with SORT_KEY=duration."""
    return frozenset(re.findall(r'"(\w+)"', msgspec.json.encode(msgspec.json.schema(kind)).decode()))


def without_secrets(data: Any) -> Any:
    """Plain data with each known secret masked, and each text or number under a key such as "password"."""
    if isinstance(data, dict):
        return {
            redact(key): MASK if is_secret_name(key) and _is_long(item) else without_secrets(item)
            for key, item in data.items()
        }
    return list(map(without_secrets, data)) if isinstance(data, list) else _masked(data, _known())


def _is_long(value: Any) -> bool:
    return (isinstance(value, str) or _is_number(value)) and len(str(value)) >= _SHORTEST


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _masked(data: Any, secrets: Collection[Spellings], spared: Container[str] = (), *, numbers: bool = True) -> Any:
    def masked(item: Any) -> Any:
        if isinstance(item, dict):
            return {masked(key): masked(inner) for key, inner in item.items()}
        if isinstance(item, list):
            return list(map(masked, item))
        if isinstance(item, str):
            return item if item in spared else _masked_text(item, secrets)
        return MASK if numbers and _is_number(item) and str(item).removesuffix(".0") in _secrets else item

    return masked(data)


def clipped(text: str, length: int = 200) -> str:
    """The text for a message: masked, and shortened to `length`."""
    text = redact(text)
    return text if len(text) <= length else f"{text[:length]}… ({len(text):,} characters)"
