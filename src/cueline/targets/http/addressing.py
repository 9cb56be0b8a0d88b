"""Reads and checks the settings that say where a service is, and what is asked of it."""

import os
from collections.abc import Mapping
from typing import Any
from urllib.parse import SplitResult, urlsplit

from cueline.support.errors import UsageError

WEB_SCHEMES = ("http", "https")


def setting(given: str | None, *variables: str) -> str:
    """The given value, or else that of the first variable that is set, or else empty text."""
    values = (given or "", *(os.environ.get(name, "") for name in variables))
    return next(filter(None, map(str.strip, values)), "")


def require(target: str, settings: Mapping[str, str]) -> None:
    """Raises one error that names every missing setting. Each key of `settings` says how to give its value."""
    if missing := [how for how, value in settings.items() if not value]:
        raise UsageError(f"the target '{target}' needs {'; '.join(missing)}.")


def is_web_address(url: str, schemes: tuple[str, str] = WEB_SCHEMES) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in schemes and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def web_address(url: str, origin: str, schemes: tuple[str, str] = WEB_SCHEMES) -> SplitResult:
    """`url` in parts, without a closing slash. An error leaves the URL out, since it may be a misplaced key."""
    if not is_web_address(url, schemes):
        raise UsageError(f"{origin} must be a URL that starts with {schemes[0]}:// or {schemes[1]}://.")
    parts = urlsplit(url)
    if parts.username is not None:
        raise UsageError(f"{origin} holds a user name or password. Send those in 'headers' instead.")
    return parts._replace(path=parts.path.rstrip("/"))


def without_reserved(options: Mapping[str, Any], *reserved: str) -> dict[str, Any]:
    """Returns `options` without the `reserved` keys. Raises `UsageError` if one of them is set."""
    for name in reserved:
        if options.get(name):
            raise UsageError(f"'options' cannot set '{name}', which is up to the target. Remove it.")
    return {name: value for name, value in options.items() if name not in reserved}
