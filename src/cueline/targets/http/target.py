"""Any chat endpoint that takes a POST over HTTP."""

from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from cueline.model.messages import Input, Message, Reply, as_message
from cueline.model.target import Run, Session
from cueline.support.errors import TargetError, UsageError
from cueline.support.plain import plain
from cueline.targets.history import History
from cueline.targets.http.addressing import WEB_SCHEMES
from cueline.targets.http.extraction import Extractor
from cueline.targets.http.responses import media_type
from cueline.targets.http.service import ServiceTarget
from cueline.targets.http.templates import FORM, MULTIPART, AddressTemplate, filled, filled_form, names_in
from cueline.targets.lifetime import Connected
from cueline.targets.models.openai_messages import to_dicts

if TYPE_CHECKING:
    from aiohttp import ClientSession

    from cueline.targets.http.client import JsonEndpoint

_BODY = {"message": "{{message}}", "conversation_id": "{{conversation_id}}"}


@dataclass(eq=False, repr=False, kw_only=True)
class HttpTarget(Connected["JsonEndpoint"], ServiceTarget):
    """Posts the template `body` to `url`. The keys that say where something is in the response are JMESPath."""

    body: dict[str, Any] | list[Any] | None = None
    text: str = "text"
    tool_calls: str | None = None
    tool_results: str | None = None
    usage: str | None = None
    conversation_id: str | None = None
    conversation_id_header: str | None = None
    stream: bool = False
    done: str | bool = True
    finish_reason: str | None = None

    _schemes = WEB_SCHEMES

    def __post_init__(self) -> None:
        super().__post_init__()
        self._address = AddressTemplate(self.url, self.headers or {}, self._schemes)
        self._body = _BODY if self.body is None else self.body
        self._media_type = media_type(self._header("content-type") or "")
        self._issues_id = self.conversation_id is not None or self.conversation_id_header is not None
        self._names = self._address.names | names_in(self._body, "'body'")
        if not self._names & {"message", "messages"}:
            raise UsageError('\'body\' never sends the input. Put "{{message}}" or "{{messages}}" in it.')
        if self._issues_id and "conversation_id" not in self._names:
            raise UsageError("'conversation_id' is read but never sent back. Put \"{{conversation_id}}\" in 'body'.")
        if self.conversation_id is not None and self.conversation_id_header is not None:
            raise UsageError("give only one of 'conversation_id' and 'conversation_id_header'.")
        if self.tool_results is not None and self.tool_calls is None:
            raise UsageError("'tool_results' needs 'tool_calls', which finds the calls that they belong to.")
        if self._media_type in (FORM, MULTIPART) and isinstance(self._body, list):
            raise UsageError(f"'body' must be a table of fields, since the Content-Type is {self._media_type}.")
        self.stateful = not self._names & {"history", "messages"}
        keys = ("text", "tool_calls", "tool_results", "usage", "conversation_id", "finish_reason")
        self._extractor = Extractor({key: getattr(self, key) for key in keys}, self.done, self.conversation_id_header)

    async def _connect(self, stack: AsyncExitStack) -> "JsonEndpoint":
        return self._open_endpoint(
            stack,
            self.url,
            {"accept": "text/event-stream" if self.stream else "application/json, */*", **self._address.fixed_headers},
            # An endpoint that is told which conversation this is may keep state even though it gets the history.
            repeatable=not self.stateful and "conversation_id" not in self._names,
            one_account="context" not in self._names,
        )

    @asynccontextmanager
    async def session(self, run: Run) -> AsyncIterator[Session]:
        """Starts a conversation with its own cookies. The target must be open."""
        async with self._connection().client_with_cookies() as client:
            yield HttpSession(self, client, run)


class HttpSession:
    """One run's conversation."""

    def __init__(self, target: HttpTarget, client: "ClientSession", run: Run) -> None:
        self._target, self._client, self._run = target, client, run
        self._history = History()
        self._id: Any = None if target._issues_id else run.id
        run._hooks.conversation_id = self._id

    async def send(self, input: Input, history: Sequence[Message]) -> Reply:
        from cueline.targets.http.client import RunRequest

        target = self._target
        values = self._values(message := as_message(input), history)
        url, headers = target._address.filled(values)
        if target._media_type in (FORM, MULTIPART) and not isinstance(target._body, list):
            headers = {name.lower(): value for name, value in headers.items()}
            payload, headers["content-type"] = filled_form(target._body, values, target._media_type)
        else:
            payload = filled(target._body, values)
        reply, self._id = await target._connection().post(
            payload,
            self._run.retries,
            lambda response: target._extractor.read(response, self._id),
            RunRequest(url, headers, self._client, (self._run.scenario, message.text)),
        )
        self._run._hooks.conversation_id = self._id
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
