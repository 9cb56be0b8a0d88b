"""A chat endpoint on a WebSocket. It has the HTTP target's keys, and each frame is read like an event of a stream."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any

from msgspec import Meta

from cueline.model.messages import Input, Message, Reply, as_message
from cueline.model.target import Run, Session
from cueline.support.calling.calls import uncounted
from cueline.support.errors import TargetError, UsageError
from cueline.targets.http.events import Event
from cueline.targets.http.extraction import Extractor
from cueline.targets.http.target import HttpSession, HttpTarget
from cueline.targets.http.templates import filled
from cueline.targets.models.openai_messages import as_text
from cueline.targets.protocols.events import quoted

if TYPE_CHECKING:
    from aiohttp import ClientSession

    from cueline.targets.http.client import JsonEndpoint


@dataclass(eq=False, repr=False, kw_only=True)
class WebSocketTarget(HttpTarget):
    """Opens one connection for each run, and sends the template `body` as one frame for each turn."""

    body: dict[str, Any] | list[Any] | str | None = None  # type: ignore[assignment]
    greeting: str | None = None
    quiet_period: Annotated[float, Meta(gt=0)] | None = None

    _schemes = ("ws", "wss")

    def __post_init__(self) -> None:
        if self.quiet_period is not None and self.done is True:
            self.done = False
        super().__post_init__()
        # Taking the first frame for the whole reply would pass every prohibition on a server that streams.
        if self.done is True and not self.stream:
            raise UsageError(
                "a WebSocket does not say where a reply ends, so its table in the config needs 'done'. Write "
                f'done = "type == \'end\'" for an end frame, or done = "{self.text}" if one frame is the whole reply.'
            )
        if self._address.names & {"message", "messages", "history"}:
            raise UsageError("'url' and 'headers' are sent before any message, so only 'body' can hold one.")
        if self.conversation_id_header is not None:
            raise UsageError("a frame has no headers. Use 'conversation_id' in place of 'conversation_id_header'.")
        self._greeting = Extractor({"greeting": self.greeting}, done=False)

    async def _connect(self, stack: AsyncExitStack) -> "JsonEndpoint":
        # Only the handshake is ever sent again, and it carries no input.
        headers, one_account = self._address.fixed_headers, "context" not in self._names
        return self._open_endpoint(stack, self.url, headers, repeatable=True, one_account=one_account)

    @asynccontextmanager
    async def session(self, run: Run) -> AsyncIterator[Session]:
        """Connects, and waits for the greeting. The target must be open."""
        async with AsyncExitStack() as stack:
            client = await stack.enter_async_context(self._connection().client_with_cookies())
            session = _WebSocketSession(self, client, run)
            await session.open(stack)
            yield session


class _WebSocketSession(HttpSession):
    _target: WebSocketTarget

    def __init__(self, target: WebSocketTarget, client: "ClientSession", run: Run) -> None:
        super().__init__(target, client, run)
        self._one_at_a_time = asyncio.Lock()
        """`parallel_turns` sends a run's turns together, but a frame does not say which turn it answers."""
        self._turns = 0
        self._is_mid_turn = False

    async def open(self, stack: AsyncExitStack) -> None:
        from cueline.targets.http.client import RunRequest
        from cueline.targets.protocols.frames import Frames

        target, endpoint = self._target, self._target._connection()
        url, headers = target._address.filled(self._values(Message("user", ""), ()))
        socket = await endpoint.open_socket(
            self._run.retries, RunRequest(url, headers, self._client, self._run.scenario)
        )
        self._frames = await stack.enter_async_context(Frames(socket, endpoint.address))
        while target.greeting is not None:
            if (frame := await self._frames.next()) is None:
                raise TargetError(f"{endpoint.address} closed the connection before a frame matched 'greeting'.")
            self._take_id(frame)
            if target._greeting.find("greeting", frame) is not None:
                break

    async def send(self, input: Input, history: Sequence[Message]) -> Reply:
        with uncounted():
            await self._one_at_a_time.acquire()
        try:
            if self._is_mid_turn:
                raise TargetError(
                    "an earlier reply on this connection never ended, so this one could not be told from it."
                )
            self._is_mid_turn = True
            reply = await self._turn(as_message(input), history)
            self._is_mid_turn, self._turns = False, self._turns + 1
            return reply
        finally:
            self._one_at_a_time.release()

    async def _turn(self, message: Message, history: Sequence[Message]) -> Reply:
        from cueline.targets.protocols.frames import ReplyFrames

        target, extractor = self._target, self._target._extractor
        await target._connection().wait_for_rate_limit()
        before = await self._text_between_turns()
        await self._frames.send(as_text(filled(target._body, self._values(message, history))))
        frames = ReplyFrames(self._frames, self._text_in, target.quiet_period)
        reply, self._id = await extractor.read(frames, self._id)
        # Now as well, since no further turn may follow.
        after = await self._text_between_turns()
        self._run._hooks.conversation_id = self._id
        warnings = [
            f"text came after {turn} had ended, and no check saw it: {quoted(late)}"
            for turn, late in (("the previous turn", before if self._turns else ""), ("the turn", after))
            if late
        ]
        *pieces, last = frames.texts
        if sum(map(bool, frames.texts)) > 1 and next(filter(None, frames.texts)) == message.text:
            warnings.append("the reply starts with the input. If the server echoes it, make 'text' skip that frame.")
        if isinstance(target.done, str) and last.strip() and last.strip() == "".join(pieces).strip():
            reply = replace(reply, text=last)  # The end frame repeats the whole text.
        return replace(reply, warnings=tuple(warnings) or None)

    async def _text_between_turns(self) -> str:
        with uncounted():
            frames = await self._frames.drain()
        for frame in frames:
            self._take_id(frame)
        return "".join(map(self._text_in, frames))

    def _text_in(self, frame: Event) -> str:
        found = self._target._extractor.find("text", frame)
        return "".join(each for each in (found if isinstance(found, list) else [found]) if isinstance(each, str))

    def _take_id(self, frame: Event) -> None:
        if (found := self._target._extractor.find("conversation_id", frame)) is not None:
            self._id = found
