"""The values of `format` that jsonschema checks loosely, or silently not at all without optional packages."""

import re
from collections.abc import Callable
from datetime import datetime
from functools import cache, partial
from urllib.parse import urlsplit

from jsonschema import Draft202012Validator, FormatChecker

_DATE_TIME = re.compile(r"\d{4}-\d\d-\d\dT(?:[01]\d|2[0-3]):\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:[0-5]\d)", re.A)
_DURATION = re.compile(r"P(?:\d+W|(?=.)(?:\d+Y)?(?:\d+M)?(?:\d+D)?(?:T(?=.)(?:\d+H)?(?:\d+M)?(?:\d+S)?)?)", re.A)
_URI = re.compile(r"(?:[\w\-.~:/?#\[\]@!$&'()*+,;=]|%[0-9A-Fa-f]{2})*+", re.A)
_LABEL = re.compile(r"(?!-)[A-Za-z0-9-]{1,63}(?<!-)")
_MAILBOX = re.compile(r"[\w!#$%&'*+/=?^`{|}~-]++(?:\.[\w!#$%&'*+/=?^`{|}~-]++)*+", re.A)


def _date_time(text: str) -> bool:
    return bool(_DATE_TIME.fullmatch(text.upper()) and datetime.fromisoformat(text.upper()))


def _hostname(text: str) -> bool:
    return len(text) <= 253 and all(map(_LABEL.fullmatch, text.split(".")))


def _email(text: str) -> bool:
    mailbox, _, host = text.rpartition("@")
    return bool(_MAILBOX.fullmatch(mailbox)) and _hostname(host)


_FORMATS: dict[str, Callable[[str], object]] = {
    "date-time": _date_time,
    "time": lambda text: _date_time(f"2000-01-01T{text}"),
    "duration": _DURATION.fullmatch,
    "email": _email,
    "hostname": _hostname,
    "uri": lambda text: _URI.fullmatch(text) and urlsplit(text).scheme,
    "uri-reference": lambda text: _URI.fullmatch(text) and urlsplit(text),
}


def _conforms(test: Callable[[str], object], value: object) -> bool:
    return not isinstance(value, str) or bool(test(value))


@cache
def format_checker() -> FormatChecker:
    """The same formats on every machine, whichever optional packages it has."""
    checker = FormatChecker(formats=())
    for name in ("date", "ipv4", "ipv6", "regex", "uuid"):
        checker.checkers[name] = Draft202012Validator.FORMAT_CHECKER.checkers[name]
    for name, test in _FORMATS.items():
        checker.checks(name, raises=ValueError)(partial(_conforms, test))
    return checker
