"""Any chat endpoint that takes JSON over HTTP. Each `{{name}}` in its request is filled once, as a value."""

import re
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from cueline.model.messages import Input, Message, Reply, as_message
from cueline.model.target import BuiltInTarget, Run, Session
from cueline.support.errors import TargetError, UsageError, suggestion
from cueline.support.plain import plain
from cueline.targets.history import History
from cueline.targets.http.addressing import web_address
from cueline.targets.http.extraction import Extractor
from cueline.targets.lifetime import Connected
from cueline.targets.models.openai_messages import as_text, to_dicts

if TYPE_CHECKING:
    from aiohttp import ClientSession

    from cueline.targets.http.client import JsonEndpoint

_BODY = {"message": "{{message}}", "conversation_id": "{{conversation_id}}"}
_PLACEHOLDER = re.compile(r"\{\{\s*([^{}]*?)\s*\}\}")
_MAPPINGS = ("context", "options")
_NAMES = ("message", "messages", "history", "conversation_id", *_MAPPINGS)


class HttpTarget(Connected["JsonEndpoint"], BuiltInTarget):
    """Posts the template `body` to `url`. `text`, `tool_calls`, `usage`, `conversation_id` and `done` are JMESPath."""

    def __init__(
        self,
        url: str,
        *,
        headers: Mapping[str, str] | None = None,
        body: dict[str, Any] | list[Any] | None = None,
        text: str = "text",
        tool_calls: str | None = None,
        usage: str | None = None,
        conversation_id: str | None = None,
        stream: bool = False,
        done: str | bool = True,
        requests_per_minute: float | None = None,
    ) -> None:
        self._url = url
        self._headers = dict(headers or {})
        self._body = _BODY if body is None else body
        self._stream = stream
        self._requests_per_minute = requests_per_minute
        self._issues_id = conversation_id is not None
        if _names_in(web_address(url, "'url'").netloc, "'url'"):
            raise UsageError("the host in 'url' cannot hold a placeholder, since a scenario could then choose it.")
        self._names = _names_in(url, "'url'") | _names_in(self._headers, "'headers'") | _names_in(self._body, "'body'")
        if not self._names & {"message", "messages"}:
            raise UsageError('\'body\' never sends the input. Put "{{message}}" or "{{messages}}" in it.')
        if self._issues_id and "conversation_id" not in self._names:
            raise UsageError("'conversation_id' is read but never sent back. Put \"{{conversation_id}}\" in 'body'.")
        self.stateful = not self._names & {"history", "messages"}
        expressions = {"text": text, "tool_calls": tool_calls, "usage": usage, "conversation_id": conversation_id}
        self._extractor = Extractor(expressions, done)

    async def _connect(self, stack: AsyncExitStack) -> "JsonEndpoint":
        from cueline.targets.http.client import JsonEndpoint

        fixed = {name: value for name, value in self._headers.items() if not _names_in(value, "'headers'")}
        endpoint = JsonEndpoint(
            self._url,
            {"accept": "text/event-stream" if self._stream else "application/json, */*", **fixed},
            requests_per_minute=self._requests_per_minute,
            # An endpoint that is told which conversation this is may keep state even though it gets the history.
            repeatable=not self.stateful and "conversation_id" not in self._names,
            one_account="context" not in self._names,
        )
        stack.push_async_callback(endpoint.close)
        return endpoint

    @asynccontextmanager
    async def session(self, run: Run) -> AsyncIterator[Session]:
        """Starts a conversation with its own cookies. The target must be open."""
        async with self._connection().client_with_cookies() as client:
            yield _HttpSession(self, client, run)


class _HttpSession:
    def __init__(self, target: HttpTarget, client: "ClientSession", run: Run) -> None:
        self._target, self._client, self._run = target, client, run
        self._history = History()
        self._id: Any = None if target._issues_id else run.id

    async def send(self, input: Input, history: Sequence[Message]) -> Reply:
        from cueline.targets.http.client import RunRequest

        target = self._target
        values = self._values(message := as_message(input), history)
        headers = {name: text for name, value in target._headers.items() if (text := _filled_text(value, values))}
        url = _filled_text(target._url, values, lambda text: quote(text, safe=""))
        if {".", ".."} & set(url.partition("?")[0].split("/")):
            raise TargetError("'url' has '.' or '..' as a part of its path, which would lead to another endpoint.")
        reply, self._id = await target._connection().post(
            _filled(target._body, values),
            self._run.retries,
            lambda response: target._extractor.read(response, self._id),
            RunRequest(url, headers, self._client, (self._run.scenario, message.text)),
        )
        return reply

    def _values(self, message: Message, history: Sequence[Message]) -> dict[str, Any]:
        has_image = not isinstance(message.content, str) and not all(isinstance(part, str) for part in message.content)
        if "messages" not in self._target._names and (has_image or message.role != "user"):
            lost = "an image" if has_image else f"a {message.role} message"
            raise TargetError(
                f"'{{{{message}}}}' is the user's text, so it cannot carry {lost}. Send '{{{{messages}}}}'."
            )
        return {
            "message": message.text,
            "history": self._history.update([*history]).converted(_as_json),
            "messages": self._history.update([*history, message]).converted(_as_json),
            "conversation_id": self._id,
            "context": self._run.context,
            "options": self._run.options,
        }


def _as_json(messages: Sequence[Message], spare_ids: Iterator[str]) -> Iterator[Any]:
    return map(plain, to_dicts(messages, spare_ids))


def _names_in(template: Any, where: str) -> set[str]:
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


def _filled(template: Any, values: Mapping[str, Any]) -> Any:
    """Fills a JSON template. A string that is only one placeholder becomes that value, with its type."""
    if isinstance(template, Mapping):
        return {key: _filled(item, values) for key, item in template.items()}
    if isinstance(template, list):
        return [_filled(item, values) for item in template]
    if not isinstance(template, str):
        return template
    whole = _PLACEHOLDER.fullmatch(template)
    return _value(whole[1], values) if whole else _filled_text(template, values)


def _filled_text(template: str, values: Mapping[str, Any], escape: Callable[[str], str] = str) -> str:
    """Fills each placeholder as text, after passing that text through `escape`."""

    def text(found: re.Match[str]) -> str:
        return "" if (value := _value(found[1], values)) is None else escape(as_text(value))

    return _PLACEHOLDER.sub(text, template)


def _value(path: str, values: Mapping[str, Any]) -> Any:
    value: Any = values
    for key in path.split("."):
        if not isinstance(value, Mapping) or key not in value:
            setting = path.partition(".")[0]
            raise TargetError(f"the request uses '{{{{{path}}}}}', but the setting '{setting}' has no '{key}'. Add it.")
        value = value[key]
    return value if path in ("history", "messages") else plain(value)  # Those two are plain already.
