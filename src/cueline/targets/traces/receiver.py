"""The OTLP/HTTP server. It hands each span to the turn whose trace it belongs to, and drops all others."""

import asyncio
import os
import socket
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Protocol
from weakref import WeakKeyDictionary

from aiohttp import web

from cueline.support.errors import UsageError
from cueline.support.secrets import clipped
from cueline.targets.lifetime import Connected
from cueline.targets.traces import otlp
from cueline.targets.traces.spans import Span

_BYTES_ON_THE_LOOP = 2**16
"""Anything that may be larger is decoded in a thread, since it would add to the latency of other runs."""


class Subscriber(Protocol):
    """Takes the spans of one trace."""

    def add(self, spans: Sequence[Span]) -> None: ...

    def note_loss(self, reason: str) -> None:
        """Says that an export was refused, which may have held some of its spans."""


class Receiver(Connected[None]):
    """Listens while it is open. Port 0 takes a free one."""

    def __init__(self, host: str, port: int) -> None:
        self._host, self._port = host, port
        self.url = ""
        self.subscribers: dict[str, Subscriber] = {}
        """By trace id."""
        self.dropped = 0
        """How many spans belonged to no subscriber."""

    async def _connect(self, stack: AsyncExitStack) -> None:
        ipv6 = ":" in self._host
        try:
            listener = socket.create_server(
                (self._host, self._port), family=socket.AF_INET6 if ipv6 else socket.AF_INET
            )
        except OSError as error:
            advice = "Stop what listens there, such as a collector, or give 'traces' another 'port' or 'host'."
            if "PYTEST_XDIST_WORKER" in os.environ:
                advice = "pytest-xdist's workers cannot share a port. Run these scenarios without -n, and raise 'jobs'."
            raise UsageError(
                f"cannot listen for traces on {self._host}, port {self._port}: {error}. {advice}"
            ) from None
        stack.enter_context(listener)
        application = web.Application()
        application.router.add_post("/v1/traces", self._export)
        # An agent with one endpoint for all signals would log an error for each of these.
        application.router.add_post("/v1/{signal:metrics|logs}", _discard)
        runner = web.AppRunner(application, access_log=None, shutdown_timeout=1, auto_decompress=False)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        await web.SockSite(runner, listener, backlog=1024).start()
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self._host, self._host)
        self.url = f"http://{f'[{host}]' if ipv6 else host}:{listener.getsockname()[1]}"

    async def _export(self, request: web.Request) -> web.Response:
        media_type, encoding = request.content_type, request.headers.get("Content-Encoding", "identity").lower()
        if media_type not in (otlp.PROTOBUF, otlp.JSON) or encoding not in otlp.ENCODINGS:
            return self._refuse(415, f"it was {clipped(f'{media_type} ({encoding})')}. Send protobuf or JSON, or gzip")
        try:
            body = await _body(request)
            if encoding == "identity" and len(body) <= _BYTES_ON_THE_LOOP:
                spans = otlp.spans_in(body, media_type, encoding)
            else:
                spans = await asyncio.to_thread(otlp.spans_in, body, media_type, encoding)
        except otlp.TooLarge:
            return self._refuse(413, f"it was over {otlp.MOST_BYTES >> 20} MiB. Lower OTEL_BSP_MAX_EXPORT_BATCH_SIZE")
        except ValueError as error:
            return self._refuse(400, f"it was not OTLP ({clipped(str(error))}). Check the agent's exporter")
        self._deliver(spans)
        return _success(request)

    def _deliver(self, spans: Sequence[Span]) -> None:
        by_trace: dict[str, list[Span]] = {}
        for span in spans:
            by_trace.setdefault(span.trace, []).append(span)
        for id, batch in by_trace.items():
            if subscriber := self.subscribers.get(id):
                subscriber.add(batch)
            else:
                self.dropped += len(batch)

    def _refuse(self, status: int, reason: str) -> web.Response:
        for subscriber in self.subscribers.values():
            subscriber.note_loss(f"an export was refused, since {reason}.")
        return web.json_response({"message": f"cueline refused this export, since {reason}."}, status=status)


async def _body(request: web.Request) -> bytes:
    body = bytearray()
    async for piece in request.content.iter_any():
        body += piece
        if len(body) > otlp.MOST_BYTES:
            raise otlp.TooLarge
    return bytes(body)


async def _discard(request: web.Request) -> web.Response:
    await request.release()
    return _success(request)


def _success(request: web.Request) -> web.Response:
    """An empty `ExportTraceServiceResponse`, in the request's encoding."""
    if request.content_type == otlp.JSON:
        return web.json_response({})
    return web.Response(body=b"", content_type=otlp.PROTOBUF)


# A port belongs to the process and not to a project. Traces cannot mix, since their ids are random.
_by_address: WeakKeyDictionary[asyncio.AbstractEventLoop, dict[tuple[str, int], tuple[Receiver, asyncio.Lock]]]
_by_address = WeakKeyDictionary()


@asynccontextmanager
async def shared_receiver(host: str, port: int) -> AsyncIterator[Receiver]:
    """An open receiver. Targets that name the same address share it."""
    known = _by_address.setdefault(asyncio.get_running_loop(), {})
    receiver, lock = known.setdefault((host, port), (Receiver(host, port), asyncio.Lock()))
    async with lock:
        await receiver.__aenter__()
    try:
        yield receiver
    finally:
        async with lock:
            await receiver.__aexit__()
