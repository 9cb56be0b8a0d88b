"""A scripted Chat Completions server on loopback. It has its own thread, so sync tests and subprocesses can use it.

with ChatServer("Hello", Response(429, headers={"Retry-After": "0"}), completion("Bye", usage=(3, 1))) as server:
    ...  # Point OPENAI_BASE_URL at server.base_url, then look at server.requests.
"""

import asyncio
import inspect
import json
import threading
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from aiohttp import web


@dataclass
class Request:
    path: str
    query: dict
    headers: Mapping
    json: Any
    content: bytes = b""


@dataclass
class Response:
    status: int = 200
    body: Any = ""
    """Text is sent as it is, and anything else as JSON."""
    headers: dict = field(default_factory=dict)
    hang_up: bool = False


@dataclass
class Stream:
    pieces: Iterable
    """Bytes are sent as they are, a function is awaited, and anything else is the data of one event."""
    hang_up: bool = False
    content_type: str = "text/event-stream"


@dataclass
class Socket:
    talk: Any
    """An async function that gets the server's side of a WebSocket."""


def chunk(finish_reason=None, *, usage=None, **delta):
    body = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": []}
    if usage:
        return {**body, "usage": completion("", usage=usage).body["usage"]}
    return {**body, "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}


def completion(content, *, finish_reason="stop", usage=None, **message):
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": content, **message},
        "finish_reason": finish_reason,
    }
    body = {"id": "chatcmpl-1", "object": "chat.completion", "created": 0, "model": "scripted", "choices": [choice]}
    if usage:
        body["usage"] = {"prompt_tokens": usage[0], "completion_tokens": usage[1], "total_tokens": sum(usage)}
    return Response(body=body)


def tool_call(name, arguments, id="call_1"):
    return {"id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}


class ChatServer:
    """Answers from `script` in order, then with `default`, or else with HTTP 400.

    An entry is a reply's text, a `Response`, a `Stream`, a `Socket`, or a function (sync or async) from a `Request`
    to one.
    """

    def __init__(self, *script, default=None, tls=None):
        self._tls = tls
        self.script = list(script)
        self.default = default
        self.requests = []

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *exception):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _start(self):
        server = web.Server(self._answer, handler_cancellation=True, access_log=None)
        self._runner = web.ServerRunner(server, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024, ssl_context=self._tls).start()
        self.url = f"{'https' if self._tls else 'http'}://127.0.0.1:{self._runner.addresses[0][1]}"
        self.base_url = f"{self.url}/v1"

    async def _answer(self, incoming):
        body = await incoming.content.read()
        value = None if "form" in incoming.content_type else json.loads(body or "null")
        request = Request(incoming.path, dict(incoming.query), incoming.headers, value, body)
        self.requests.append(request)
        entry = self.script.pop(0) if self.script else self.default
        if callable(entry):
            entry = entry(request)
        if inspect.isawaitable(entry):
            entry = await entry
        if entry is None:
            entry = Response(400, {"error": {"message": "the server's script has run out"}})
        if isinstance(entry, str):
            entry = completion(entry)
        if isinstance(entry, Stream):
            return await _streamed(entry, incoming)
        if isinstance(entry, Socket):
            await (socket := web.WebSocketResponse()).prepare(incoming)
            await entry.talk(socket)
            return socket
        if entry.hang_up:
            incoming.transport.close()
        if isinstance(entry.body, str):
            return web.Response(status=entry.status, text=entry.body, headers=entry.headers)
        return web.json_response(entry.body, status=entry.status, headers=entry.headers)


async def _streamed(stream, incoming):
    response = web.StreamResponse(headers={"Content-Type": stream.content_type})
    await response.prepare(incoming)
    with suppress(ConnectionError):
        for piece in stream.pieces:
            if callable(piece):
                await piece()
            elif isinstance(piece, bytes):
                await response.write(piece)
            else:
                data = piece if isinstance(piece, str) else json.dumps(piece, ensure_ascii=False)
                await response.write(f"data: {data}\n\n".encode())
        if stream.hang_up:
            incoming.transport.close()
    return response
