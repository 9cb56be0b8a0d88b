"""Reads the body of an HTTP response, whole or as events, up to a size."""

from codecs import BOM_UTF8
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing
from typing import TYPE_CHECKING, Any

import msgspec

from cueline.support.errors import TargetError
from cueline.support.limits import limits, too_deep, too_long
from cueline.support.secrets import clipped
from cueline.targets.http.events import DONE, Event, EventParser, LineParser

if TYPE_CHECKING:
    from aiohttp import ClientResponse

_JSON_LINES = ("ndjson", "jsonl", "jsonlines", "json-lines", "stream+json")


def media_type(content_type: str) -> str:
    """A Content-Type without its parameters, in lower case."""
    return content_type.partition(";")[0].strip().lower()


class ResponseReader:
    def __init__(self, response: "ClientResponse", address: str) -> None:
        self._response = response
        self._address = address
        self._limit = limits().reply_bytes
        self._size = 0
        self.headers: Mapping[str, str] = response.headers
        self.status = response.status
        self.media_type = media_type(response.headers.get("Content-Type", ""))

    @property
    def is_stream(self) -> bool:
        return self.media_type == "text/event-stream"

    @property
    def is_json_lines(self) -> bool:
        return self.media_type.endswith(_JSON_LINES)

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

    async def text(self) -> str:
        """Returns the body as text. Raises `TargetError` for an HTML page, such as one that asks to sign in."""
        body, charset = await self.read(), self._response.charset or "utf-8"
        try:
            text = body.decode(charset).removeprefix("\ufeff")
        except (LookupError, UnicodeDecodeError):
            raise TargetError(f"{self._address} sent a body that is not text in {clipped(charset)}.") from None
        # Some web frameworks call any text HTML.
        if self.media_type != "text/plain" and text.lstrip().startswith("<"):
            raise TargetError(f"{self._address} did not answer with text/plain. Check the URL. It sent {excerpt(body)}")
        return text

    def events(self) -> aclosing[AsyncGenerator[Event]]:
        """Yields the events up to and including `[DONE]`. Raises `TargetError` if one reports an error."""
        return aclosing(self._events())

    def ended_early(self, sign: str) -> TargetError:
        return TargetError(f"the stream from {self._address} ended early, so the reply may not be whole: {sign}.")

    async def _events(self) -> AsyncGenerator[Event]:
        parser = LineParser() if self.is_json_lines else EventParser()
        while piece := await self._piece():
            for event in parser.feed(piece):
                yield self._checked(event)
                if event.data == DONE:
                    return
        if last := parser.unfinished():
            if last.data != DONE and not self.is_json_lines:
                raise self.ended_early(f"no blank line closed its last event, {clipped(last.data)}")
            yield self._checked(last)

    def _checked(self, event: Event) -> Event:
        if reports_error(event):
            raise TargetError(f"{self._address} sent an error in its stream: {clipped(event.data, 400)}")
        if self.is_json_lines and event.data != DONE and decoded(event.data) is None:
            raise TargetError(f"a line is not valid JSON, so the reply may lack a part: {clipped(event.data)}")
        return event

    async def _piece(self) -> bytes:
        if self._size or (self._response.content_length or 0) <= self._limit:
            piece = await self._response.content.readany()
            self._size += len(piece)
            if self._size <= self._limit:
                return piece
        raise too_long(f"the reply from {self._address}")


def reports_error(event: Event) -> bool:
    """Whether an event says that the reply has failed. `RUN_ERROR` is how AG-UI says it."""
    if event.name == "error":
        return True
    data = decoded(event.data) if '"error"' in event.data or '"RUN_ERROR"' in event.data else None
    if not isinstance(data, dict):
        return False
    return bool(data.get("error")) or data.get("type") in ("error", "RUN_ERROR") or data.get("event") == "error"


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
