"""An A2A agent, in version 1.0 or 0.3 of the protocol, over JSON-RPC."""

import asyncio
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from cueline.model.messages import Image, Input, Message, Reply, as_message
from cueline.model.target import Session
from cueline.support.calling.calls import current_stopwatch
from cueline.support.errors import TargetError, UsageError
from cueline.support.limits import require_shallow
from cueline.support.plain import plain
from cueline.targets.http.addressing import web_address
from cueline.targets.http.responses import ResponseReader
from cueline.targets.http.statuses import HttpError
from cueline.targets.http.templates import names_in
from cueline.targets.protocols.a2a_card import Interface, card_address, interface_in, trusted_address
from cueline.targets.protocols.a2a_task import Task
from cueline.targets.protocols.base import ImageSource, ProtocolTarget, Requests, parts_of
from cueline.targets.protocols.events import Json, json_events, quoted, required

if TYPE_CHECKING:
    from cueline.targets.http.client import JsonEndpoint

_LEGACY_METHODS = {"SendMessage": "message/send", "SendStreamingMessage": "message/stream", "GetTask": "tasks/get"}
_FIRST_PAUSE = 0.05
_LONGEST_PAUSE = 1.0


@dataclass(eq=False, repr=False, kw_only=True)
class A2ATarget(ProtocolTarget):
    """The agent whose card is at or below `url`. It streams if the card says that it can, unless `stream` is false."""

    stream: bool = True
    endpoint: str | None = None
    allow_hosts: list[str] = field(default_factory=list)

    _accept = "application/json"
    _own_fields = frozenset({"message"})

    def __post_init__(self) -> None:
        super().__post_init__()
        self.stateful = True
        if self.endpoint is not None:
            web_address(self.endpoint, "'endpoint'")
        if names_in([self.url, self.endpoint], "'url'"):
            raise UsageError("the URL of an A2A agent cannot hold a placeholder, since all runs share its card.")

    async def _connect(self, stack: AsyncExitStack) -> "JsonEndpoint":
        self._stack = await stack.enter_async_context(AsyncExitStack())
        self._agent: tuple[Interface, JsonEndpoint] | None = None
        self._reading_card = asyncio.Lock()
        return self._endpoint(stack, card_address(self.url), {})

    async def _session(self, requests: Requests) -> Session:
        # The first run reads the card, since the headers may need its `context`.
        async with self._reading_card:
            if self._agent is None:
                interface = await self._read_card(requests)
                version = {} if interface.is_legacy else {"a2a-version": "1.0"}
                self._agent = interface, self._endpoint(self._stack, interface.url, version)
        return _A2ASession(requests, *self._agent)

    async def _read_card(self, requests: Requests) -> Interface:
        url = card_address(self.url)
        try:
            card = await self._connection().get(
                requests.run.retries, ResponseReader.json, requests.own("")._replace(url=url)
            )
        except HttpError as error:
            if error.status not in (404, 405):
                raise
            raise TargetError(
                f"there is no agent card at {self._connection().address} (HTTP {error.status}). "
                "Give the agent's base URL, or the URL of the card itself."
            ) from None
        found = interface_in(card)
        address = self.endpoint or trusted_address(found.url, url, self.allow_hosts)
        return found._replace(url=address, streams=found.streams and self.stream)


class _A2ASession:
    def __init__(self, requests: Requests, interface: Interface, endpoint: "JsonEndpoint") -> None:
        self._requests, self._interface, self._endpoint = requests, interface, endpoint
        self._task = Task()

    async def send(self, input: Input, history: Sequence[Message]) -> Reply:
        message, run = as_message(input), self._requests.run
        self._task = task = Task(self._task)
        params: Json = {"message": self._message(message)}
        if self._interface.is_legacy:
            params["configuration"] = {"blocking": True}
        params |= self._requests.added_fields(message.text)
        if run.options:
            params["metadata"] = {**params.get("metadata", {}), **plain(run.options)}
        await self._call("SendStreamingMessage" if self._interface.streams else "SendMessage", params, message.text)
        run._hooks.conversation_id = task.context_id or run.id
        pause = _FIRST_PAUSE
        while not task.is_answered:
            stopwatch = current_stopwatch()
            if not task.id or (stopwatch and stopwatch.left < 2 * pause):
                advice = " Raise 'timeout' if it needs longer." if task.id else ""
                state = f"its task is still '{task.state}'" if task.state else "it sent neither a task nor a message"
                raise TargetError(f"the agent did not finish: {state}.{task.said()}{advice}")
            await asyncio.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)
            await self._call("GetTask", {"id": task.id}, message.text)
        return task.reply(streamed=self._interface.streams)

    def _message(self, message: Message) -> Json:
        if message.role != "user":
            raise TargetError(f"an A2A agent takes only the user's messages, and not a {message.role} message.")
        is_legacy = self._interface.is_legacy
        ids = {"messageId": str(uuid4()), "contextId": self._task.context_id, "taskId": self._task.id}
        return {
            **({"kind": "message", "role": "user"} if is_legacy else {"role": "ROLE_USER"}),
            **{key: id for key, id in ids.items() if id},
            "parts": list(map(_legacy_part if is_legacy else _part, parts_of(message))),
        }

    async def _call(self, method: str, params: Json, text: str) -> None:
        interface, own = self._interface, self._requests.own(text)
        payload = {
            "jsonrpc": "2.0",
            "id": str(uuid4()),
            "method": _LEGACY_METHODS[method] if interface.is_legacy else method,
            "params": params | ({"tenant": interface.tenant} if interface.tenant else {}),
        }
        accept = {"accept": "text/event-stream"} if method == "SendStreamingMessage" else {}
        is_query = method == "GetTask"
        own = own._replace(url=interface.url, headers={**accept, **own.headers}, repeatable=is_query)
        await self._endpoint.post(payload, self._requests.run.retries, lambda each: self._read(each, is_query), own)

    async def _read(self, response: ResponseReader, is_query: bool) -> None:
        if not response.is_stream:
            result = _result(await response.json())
            self._task.add({"task": result} if is_query else result)
            return
        async with json_events(response) as events:
            async for event in events:
                self._task.add(_result(event))
                if self._task.is_answered:  # A server may keep the stream open while it waits for input.
                    return


def _result(response: Any) -> Json:
    require_shallow(response, "the agent's response")
    if not isinstance(response, dict):
        raise TargetError(f"the agent did not answer with JSON-RPC. It sent {quoted(response)}")
    if response.get("error") is not None:
        raise TargetError(f"the agent answered with an error: {quoted(response['error'])}")
    return required(response, "result", dict)


def _part(part: str | Image) -> Json:
    if isinstance(part, str):
        return {"text": part}
    image = ImageSource.of(part.url)
    return {"mediaType": image.media_type} | ({"url": part.url} if image.base64 is None else {"raw": image.base64})


def _legacy_part(part: str | Image) -> Json:
    if isinstance(part, str):
        return {"kind": "text", "text": part}
    image = ImageSource.of(part.url)
    content = {"uri": part.url} if image.base64 is None else {"bytes": image.base64}
    return {"kind": "file", "file": {"mimeType": image.media_type, **content}}
