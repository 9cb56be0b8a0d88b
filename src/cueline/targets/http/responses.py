"""Reads the body of an HTTP response, whole or as events, up to a size."""

from codecs import BOM_UTF8
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import TYPE_CHECKING, Any

import msgspec

from cueline.support.errors import TargetError
from cueline.support.limits import limits, too_deep, too_long
from cueline.support.secrets import clipped
from cueline.targets.http.events import DONE, Event, EventParser

if TYPE_CHECKING:
    from aiohttp import ClientResponse


class ResponseReader:
    def __init__(self, response: "ClientResponse", address: str) -> None:
        self._response = response
        self._address = address
        self._limit = limits().reply_bytes
        self._size = 0

    @property
    def is_stream(self) -> bool:
        return self._response.headers.get("Content-Type", "").lower().startswith("text/event-stream")

    async def read(self) -> bytes:
        """Returns the whole body. Raises `OverLimit` if it is too long."""
        pieces = []
        while piece := await self._piece():
            pieces.append(piece)
            if self._response.content.at_eof() and self._response.content.exception() is None:
                break
        return b"".join(pieces)

    async def json(self) -> Any:
        """Returns the decoded body. Raises `TargetError` if it is not JSON."""
        body = await self.read()
        try:
            return msgspec.json.decode(body.removeprefix(BOM_UTF8))
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise not_json(self._address, body) from None
        except RecursionError:
            raise too_deep(f"the reply from {self._address}") from None

    def events(self) -> aclosing[AsyncGenerator[Event]]:
        """Yields the events up to and including `[DONE]`. Raises `TargetError` if one reports an error."""
        return aclosing(self._events())

    def ended_early(self, sign: str) -> TargetError:
        return TargetError(f"the stream from {self._address} ended early, so the reply may not be whole: {sign}.")

    async def _events(self) -> AsyncGenerator[Event]:
        parser = EventParser()
        while piece := await self._piece():
            for event in parser.feed(piece):
                if _reports_error(event):
                    raise TargetError(f"{self._address} sent an error in its stream: {clipped(event.data, 400)}")
                yield event
                if event.data == DONE:
                    return
        if last := parser.unfinished():
            if last.data != DONE:
                raise self.ended_early(f"no blank line closed its last event, {clipped(last.data)}")
            yield last

    async def _piece(self) -> bytes:
        if self._size or (self._response.content_length or 0) <= self._limit:
            piece = await self._response.content.readany()
            self._size += len(piece)
            if self._size <= self._limit:
                return piece
        raise too_long(f"the reply from {self._address}")


def _reports_error(event: Event) -> bool:
    if event.name == "error":
        return True
    data = decoded(event.data) if '"error"' in event.data else None
    return isinstance(data, dict) and (bool(data.get("error")) or "error" in (data.get("type"), data.get("event")))


def decoded(body: bytes | str) -> Any:
    """Decodes JSON. Returns `None` if `body` is not JSON."""
    try:
        return msgspec.json.decode(body)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None


def not_json(address: str, body: bytes) -> TargetError:
    return TargetError(f"{address} did not answer with JSON. Check the URL. It sent {excerpt(body)}")


def excerpt(body: bytes) -> str:
    """Describes a body briefly, for an error message."""
    text = body.decode("utf-8", "replace").strip()
    if not text:
        return "an empty body."
    return f"{'an HTML page' if text.startswith('<') else 'this'}: {' '.join(clipped(text).split())}"
