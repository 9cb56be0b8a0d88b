"""Gathers the text that a function yields."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterable, Generator, Iterator
from contextlib import aclosing, closing, nullcontext
from io import StringIO
from time import monotonic
from typing import Any

from cueline.model.messages import Reply
from cueline.model.thinking import FirstTokenTimer
from cueline.support.errors import TargetError
from cueline.support.limits import limits, too_long
from cueline.support.threads import in_thread

_SECONDS_TO_HOLD_THE_LOOP = 0.001


async def streamed_reply(stream: Iterator[Any] | AsyncIterable[Any], name: str) -> Reply:
    text = _Text(name)
    await (text.take_blocking(stream) if isinstance(stream, Iterator) else text.take(stream))
    return text.reply()


class _Text:
    def __init__(self, name: str) -> None:
        self._name = name
        self._written = StringIO(newline="")
        self._length = 0
        self._most = limits().reply_bytes
        self._yielded = False
        self._abandoned = False
        self._timer = FirstTokenTimer()

    def reply(self) -> Reply:
        text = self._written.getvalue()
        return Reply(text if self._yielded else None, first_token=self._timer.seconds(text))

    async def take(self, stream: AsyncIterable[Any]) -> None:
        due = 0.0
        async with aclosing(stream) if isinstance(stream, AsyncGenerator) else nullcontext():
            async for piece in stream:
                self._add(piece)
                # A generator that never waits would otherwise hold the loop, and with it the timeout.
                if monotonic() >= due:
                    await asyncio.sleep(0)
                    due = monotonic() + _SECONDS_TO_HOLD_THE_LOOP

    async def take_blocking(self, stream: Iterator[Any]) -> None:
        """In one trip to the thread. With one for each piece, an endless stream would take minutes to refuse."""
        try:
            await in_thread(self._drain, stream)
        finally:
            self._abandoned = True

    def _drain(self, stream: Iterator[Any]) -> None:
        """A generator is closed on the thread that ran it."""
        with closing(stream) if isinstance(stream, Generator) else nullcontext():
            for piece in stream:
                if self._abandoned:
                    break
                self._add(piece)

    def _add(self, piece: Any) -> None:
        if not isinstance(piece, str):
            raise TargetError(f"{self._name} yielded a value of type {type(piece).__name__}. Yield only text.")
        # A character is at least a byte, and the whole reply is measured exactly.
        self._length += len(piece)
        if self._length > self._most:
            raise too_long(f"the text that {self._name} yielded")
        self._yielded = True
        self._written.write(piece)
        self._timer.add_text(piece)
