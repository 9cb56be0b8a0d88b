"""Fills a request's template. Each `{{name}}` is filled once, as a value, and the body is encoded afterwards."""

import re
from collections.abc import Callable, Iterator, Mapping
from secrets import token_hex
from typing import Any
from urllib.parse import quote, urlencode

from cueline.model.tracing import current_trace
from cueline.support.errors import TargetError, UsageError, suggestion
from cueline.support.plain import plain
from cueline.targets.http.addressing import WEB_SCHEMES, web_address
from cueline.targets.models.openai_messages import as_text

FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
_PLACEHOLDER = re.compile(r"\{\{\s*([^{}]*?)\s*\}\}")
_MAPPINGS = ("context", "options")
_NAMES = ("message", "messages", "history", "conversation_id", "traceparent", *_MAPPINGS)


class AddressTemplate:
    """A target's `url` and `headers`, which may hold placeholders."""

    def __init__(self, url: str, headers: Mapping[str, str], schemes: tuple[str, str] = WEB_SCHEMES) -> None:
        if names_in(web_address(url, "'url'", schemes).netloc, "'url'"):
            raise UsageError("the host in 'url' cannot hold a placeholder, since a scenario could then choose it.")
        self._url, self._headers = url, dict(headers)
        self.names = names_in(url, "'url'") | names_in(self._headers, "'headers'")
        self.fixed_headers = {name: value for name, value in headers.items() if not names_in(value, "'headers'")}

    def filled(self, values: Mapping[str, Any]) -> tuple[str, dict[str, str]]:
        """The URL and the headers of one request. A header that comes out empty is left out."""
        headers = {name: text for name, value in self._headers.items() if (text := filled_text(value, values))}
        url = filled_text(self._url, values, lambda text: quote(text, safe=""))
        if {".", ".."} & set(url.partition("?")[0].split("/")):
            raise TargetError("'url' has '.' or '..' as a part of its path, which would lead to another endpoint.")
        return url, headers


def names_in(template: Any, where: str) -> set[str]:
    """The first part of each placeholder's name."""
    names = set()
    for path in _paths(template):
        name, dot, _ = path.partition(".")
        if name not in _NAMES or (dot and name not in _MAPPINGS):
            raise UsageError(f"unknown placeholder '{{{{{path}}}}}' in {where}. {suggestion(path, _NAMES)}")
        names.add(name)
    return names


def _paths(template: Any) -> Iterator[str]:
    if isinstance(template, str):
        yield from _PLACEHOLDER.findall(template)
    elif isinstance(template, Mapping | list):
        for item in template.values() if isinstance(template, Mapping) else template:
            yield from _paths(item)


def filled(template: Any, values: Mapping[str, Any]) -> Any:
    """Fills a JSON template. A string that is only one placeholder becomes that value, with its type."""
    if isinstance(template, Mapping):
        return {key: filled(item, values) for key, item in template.items()}
    if isinstance(template, list):
        return [filled(item, values) for item in template]
    if not isinstance(template, str):
        return template
    whole = _PLACEHOLDER.fullmatch(template)
    return _value(whole[1], values) if whole else filled_text(template, values)


def filled_text(template: str, values: Mapping[str, Any], escape: Callable[[str], str] = str) -> str:
    """Fills each placeholder as text, after passing that text through `escape`."""

    def text(found: re.Match[str]) -> str:
        return "" if (value := _value(found[1], values)) is None else escape(as_text(value))

    return _PLACEHOLDER.sub(text, template)


def _value(path: str, values: Mapping[str, Any]) -> Any:
    if path == "traceparent":
        return trace.for_message() if (trace := current_trace.get()) else None
    value: Any = values
    for key in path.split("."):
        if not isinstance(value, Mapping) or key not in value:
            setting = path.partition(".")[0]
            raise TargetError(f"the request uses '{{{{{path}}}}}', but the setting '{setting}' has no '{key}'. Add it.")
        value = value[key]
    return value if path in ("history", "messages") else plain(value)  # Those two are plain already.


def filled_form(template: Mapping[str, Any], values: Mapping[str, Any], media_type: str) -> tuple[bytes, str]:
    """The body of a form, and its Content-Type. A list in the template repeats its field, and null leaves it out."""
    fields = [
        (name, as_text(value))
        for name, written in template.items()
        for item in (written if isinstance(written, list) else [written])
        if (value := filled(item, values)) is not None
    ]
    if media_type == FORM:
        return urlencode(fields).encode(), FORM
    boundary = token_hex(16)  # Random, so that no message can hold it.
    escapes = str.maketrans({'"': "%22", "\r": "%0D", "\n": "%0A"})
    parts = (
        f'--{boundary}\r\nContent-Disposition: form-data; name="{name.translate(escapes)}"\r\n\r\n{text}\r\n'
        for name, text in fields
    )
    return f"{''.join(parts)}--{boundary}--\r\n".encode(), f"{MULTIPART}; boundary={boundary}"
