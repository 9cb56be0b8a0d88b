"""Any chat endpoint that takes JSON over HTTP."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from cueline.model.messages import Input, Message, Reply, as_message
from cueline.model.target import BuiltInTarget, Run, Session
from cueline.support.errors import TargetError, UsageError
from cueline.targets.http.addressing import web_address
from cueline.targets.http.extraction import Extractor
from cueline.targets.http.templates import filled, filled_text, names_in
from cueline.targets.lifetime import Connected
from cueline.targets.models.openai_messages import to_dicts

if TYPE_CHECKING:
    from aiohttp import ClientSession

    from cueline.targets.http.client import JsonEndpoint

_BODY = {"message": "{{message}}", "conversation_id": "{{conversation_id}}"}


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
        if names_in(web_address(url, "'url'").netloc, "'url'"):
            raise UsageError("the host in 'url' cannot hold a placeholder, since a scenario could then choose it.")
        self._names = names_in(url, "'url'") | names_in(self._headers, "'headers'") | names_in(self._body, "'body'")
        if not self._names & {"message", "messages"}:
            raise UsageError('\'body\' never sends the input. Put "{{message}}" or "{{messages}}" in it.')
        if self._issues_id and "conversation_id" not in self._names:
            raise UsageError("'conversation_id' is read but never sent back. Put \"{{conversation_id}}\" in 'body'.")
        self.stateful = not self._names & {"history", "messages"}
        self._extractor = Extractor(
            {"text": text, "tool_calls": tool_calls, "usage": usage, "conversation_id": conversation_id}, done
        )

    async def _connect(self, stack: AsyncExitStack) -> "JsonEndpoint":
        from cueline.targets.http.client import JsonEndpoint

        fixed = {name: value for name, value in self._headers.items() if not names_in(value, "'headers'")}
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
        async with self._connection().client_with_cookies() as client:
            yield _HttpSession(self, client, run)


class _HttpSession:
    def __init__(self, target: HttpTarget, client: "ClientSession", run: Run) -> None:
        self._target = target
        self._client = client
        self._run = run
        self._id: Any = None if target._issues_id else run.id

    async def send(self, input: Input, history: Sequence[Message]) -> Reply:
        from cueline.targets.http.client import Visit

        target = self._target
        values = self._values(as_message(input), history)
        headers = {name: text for name, value in target._headers.items() if (text := filled_text(value, values))}
        url = filled_text(target._url, values, lambda text: quote(text, safe=""))
        if {".", ".."} & set(url.partition("?")[0].split("/")):
            raise TargetError("'url' has '.' or '..' as a part of its path, which would lead to another endpoint.")
        reply, self._id = await target._connection().post(
            filled(target._body, values),
            self._run.retries,
            lambda answer: target._extractor.read(answer, self._id),
            Visit(url, headers, self._client),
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
            "history": to_dicts(history),
            "messages": to_dicts([*history, message]),
            "conversation_id": self._id,
            "context": self._run.context,
            "options": self._run.options,
        }
