"""Receives a WebSocket's frames, and presents those of one reply as a stream of events."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from typing import Self

from aiohttp import ClientError, ClientWebSocketResponse, WSCloseCode, WSMsgType

from cueline.support.errors import TargetError
from cueline.support.limits import limits, too_long
from cueline.support.secrets import clipped
from cueline.targets.http.events import Event
from cueline.targets.http.responses import ResponseReader, reports_error

_SECONDS_FOR_PONG = 2.0
_SECONDS_TO_CLOSE = 1.0


class Frames:
    """One connection. A task reads it all the time, since a server drops a client that leaves its pings unanswered."""

    def __init__(self, socket: ClientWebSocketResponse, address: str) -> None:
        self.address = address
        self._socket = socket
        self._received: asyncio.Queue[str | TargetError | None] = asyncio.Queue()
        """Frames, and last of all an error, or `None` for a normal close."""
        self._size = 0
        """Of the frames since the latest input."""
        self._pong = asyncio.Event()
        self._answers_pings = True

    async def __aenter__(self) -> Self:
        self._reader = asyncio.create_task(self._read())
        return self

    async def __aexit__(self, *exception: object) -> None:
        self._reader.cancel()
        await asyncio.wait([self._reader])
        with suppress(TimeoutError):
            await asyncio.wait_for(self._socket.close(), _SECONDS_TO_CLOSE)

    async def send(self, text: str) -> None:
        if self._reader.done() and await self.next() is None:
            raise self._closed_before_input()
        self._size = 0
        try:
            await self._socket.send_str(text)
        except (ClientError, OSError):
            raise self._closed_before_input() from None

    async def next(self) -> Event | None:
        """The next frame, or `None` after a normal close. Raises `TargetError` if a frame reports an error."""
        received = await self._received.get()
        if not isinstance(received, str):
            self._received.put_nowait(received)
            if received is None:
                return None
            raise received
        if reports_error(frame := Event("message", received)):
            raise TargetError(f"{self.address} sent an error: {clipped(received, 400)}")
        return frame

    async def drain(self) -> list[Event]:
        """Takes all that the server has sent so far. Frames keep their order, so they are here once a pong is."""
        if self._answers_pings and not self._reader.done():
            self._pong.clear()
            try:
                await self._socket.ping()
                await asyncio.wait_for(self._pong.wait(), _SECONDS_FOR_PONG)
            except (ClientError, OSError):  # A timeout is an OSError too.
                self._answers_pings = False
        frames = []
        # Once the reader is done, the last item says how the connection ended, which matters only to a further turn.
        while self._received.qsize() > self._reader.done() and (frame := await self.next()):
            frames.append(frame)
        return frames

    def _closed_before_input(self) -> TargetError:
        return TargetError(f"{self.address} closed the connection before this turn. It must stay open for a whole run.")

    async def _read(self) -> None:
        try:
            await self._read_until_closed()
            self._received.put_nowait(None)
        except TargetError as error:
            self._received.put_nowait(error)
        except (ClientError, OSError, UnicodeDecodeError) as error:
            self._received.put_nowait(TargetError(f"cannot read from {self.address}: {clipped(str(error))}"))
        self._pong.set()

    async def _read_until_closed(self) -> None:
        while True:
            message = await self._socket.receive()
            if message.type is WSMsgType.PING:
                await self._socket.pong(message.data)
            elif message.type is WSMsgType.PONG:
                self._pong.set()
            elif message.type in (WSMsgType.TEXT, WSMsgType.BINARY):
                data = message.data if isinstance(message.data, bytes) else message.data.encode()
                self._size += len(data) or 1
                if self._size > limits().reply_bytes:
                    raise too_long(f"the reply from {self.address}")
                self._received.put_nowait(data.decode())
            elif message.type is WSMsgType.CLOSE and message.data in (WSCloseCode.OK, 0):  # 0 stands for no code.
                return
            elif getattr(message.data, "code", None) == WSCloseCode.MESSAGE_TOO_BIG:
                raise too_long(f"a frame from {self.address}")
            else:
                cause = clipped(" ".join(str(each) for each in (message.data, message.extra) if each))
                raise TargetError(f"the connection to {self.address} broke off: {cause or 'it sent no close frame'}")


class ReplyFrames(ResponseReader):
    """The frames that follow one input. With a `quiet_period`, silence after some text ends them."""

    is_stream = True
    is_json_lines = False

    def __init__(self, frames: Frames, text_in: Callable[[Event], str], quiet_period: float | None) -> None:
        self._frames, self._text_in, self._quiet_period = frames, text_in, quiet_period
        self._address = frames.address
        self.texts: list[str] = []
        """The text of each frame so far."""

    async def _events(self) -> AsyncGenerator[Event]:
        patience = None
        while True:
            try:
                async with asyncio.timeout(patience):
                    frame = await self._frames.next()
            except TimeoutError:
                return
            if frame is None:
                return
            self.texts.append(text := self._text_in(frame))
            patience = self._quiet_period if text else patience
            yield frame
