"""The OTLP/HTTP server. It hands each span to the turn whose trace it belongs to, and drops all others.

It has a thread of its own. So it serves the event loops of several tests at once, decoding adds to no run's latency,
and an agent in this process can export while it blocks its loop.
"""

import asyncio
import os
import socket
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from operator import methodcaller
from typing import Protocol

from aiohttp import web

from cueline.support.errors import UsageError
from cueline.support.secrets import clipped
from cueline.targets.traces import otlp
from cueline.targets.traces.spans import Span


class Subscriber(Protocol):
    """Takes the spans of one trace."""

    def add(self, spans: Sequence[Span]) -> None: ...

    def note_loss(self, reason: str) -> None:
        """Says that an export was refused, which may have held some of its spans."""


class Receiver:
    """Listens until it is closed. Port 0 takes a free one."""

    def __init__(self, host: str, port: int) -> None:
        ipv6 = ":" in host
        try:
            listener = socket.create_server((host, port), family=socket.AF_INET6 if ipv6 else socket.AF_INET)
        except OSError as error:
            advice = "Stop what listens there, such as a collector, or give 'traces' another 'port' or 'host'."
            if "PYTEST_XDIST_WORKER" in os.environ:
                advice = "pytest-xdist's workers cannot share a port. Run these scenarios without -n, and raise 'jobs'."
            raise UsageError(f"cannot listen for traces on {host}, port {port}: {error}. {advice}") from None
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        self.url = f"http://{f'[{host}]' if ipv6 else host}:{listener.getsockname()[1]}"
        self.dropped = 0
        """How many spans belonged to no subscriber."""
        self.stray_calls = 0
        """How many of those were a tool's span with no parent. Any turn may have made such a call."""
        self._subscribers: dict[str, tuple[asyncio.AbstractEventLoop, Subscriber]] = {}
        self._loop, self._closing = asyncio.new_event_loop(), asyncio.Event()
        # The socket listens already, so an export that comes before the thread has started waits for it.
        self._thread = threading.Thread(target=self._run, args=(listener,), name="cueline-traces", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Returns once the port is free."""
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join()

    def subscribe(self, trace_id: str, subscriber: Subscriber) -> None:
        """From now on, `subscriber` gets the spans of that trace, on the caller's event loop."""
        self._subscribers[trace_id] = asyncio.get_running_loop(), subscriber

    def unsubscribe(self, trace_id: str) -> None:
        self._subscribers.pop(trace_id, None)

    def _run(self, listener: socket.socket) -> None:
        with listener, asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve(listener))

    async def _serve(self, listener: socket.socket) -> None:
        application = web.Application()
        application.router.add_post("/v1/traces", self._export)
        # An agent with one endpoint for all signals would log an error for each of these.
        application.router.add_post("/v1/{signal:metrics|logs}", _discard)
        runner = web.AppRunner(application, access_log=None, shutdown_timeout=1, auto_decompress=False)
        await runner.setup()
        await web.SockSite(runner, listener, backlog=1024).start()
        await self._closing.wait()
        await runner.cleanup()

    async def _export(self, request: web.Request) -> web.Response:
        media_type, encoding = request.content_type, request.headers.get("Content-Encoding", "identity").lower()
        if media_type not in (otlp.PROTOBUF, otlp.JSON) or encoding not in otlp.ENCODINGS:
            return self._refuse(415, f"it was {clipped(f'{media_type} ({encoding})')}. Send protobuf or JSON, or gzip")
        try:
            spans = otlp.spans_in(await _body(request), media_type, encoding)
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
            if not self._notify(id, methodcaller("add", batch)):
                self.dropped += len(batch)
                self.stray_calls += sum(not span.parent and span.is_tool for span in batch)

    def _notify(self, trace_id: str, tell: Callable[[Subscriber], None]) -> bool:
        def tell_current() -> None:
            # The subscriber may have been replaced while this call waited for its loop.
            if current := self._subscribers.get(trace_id):
                tell(current[1])

        if entry := self._subscribers.get(trace_id):
            with suppress(RuntimeError):  # Its loop has closed.
                entry[0].call_soon_threadsafe(tell_current)
        return entry is not None

    def _refuse(self, status: int, reason: str) -> web.Response:
        for id in self._subscribers.copy():
            self._notify(id, methodcaller("note_loss", f"an export was refused, since {reason}."))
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
_by_address: dict[tuple[str, int], tuple[Receiver, int]] = {}
"""Each open receiver, with the number of targets that use it."""
_lock = threading.Lock()


@contextmanager
def shared_receiver(host: str, port: int) -> Iterator[Receiver]:
    """An open receiver. Targets that name the same address share it."""
    with _lock:
        receiver, users = _by_address.get((host, port)) or (Receiver(host, port), 0)
        _by_address[host, port] = receiver, users + 1
    try:
        yield receiver
    finally:
        with _lock:
            if users := _by_address.pop((host, port))[1] - 1:
                _by_address[host, port] = receiver, users
            else:
                receiver.close()
