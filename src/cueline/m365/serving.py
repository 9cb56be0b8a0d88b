"""Serves the agent under test."""

import asyncio
import socket
from concurrent.futures import Future
from threading import Thread
from typing import Any, Self
from urllib.parse import urlsplit

from aiohttp import web

from cueline.support.errors import UsageError

LOOPBACK = "127.0.0.1"
_USUAL_PORTS = {"http": 80, "https": 443}
_START_SECONDS = 30
_STOP_SECONDS = 5


def get_host_and_port(url: str) -> tuple[str, int]:
    """Returns the host and the port of a URL. The port defaults to 80 for http and 443 for https."""
    try:
        parts = urlsplit(url)
        if parts.hostname and parts.scheme in _USUAL_PORTS:
            return parts.hostname, _USUAL_PORTS[parts.scheme] if parts.port is None else parts.port
    except ValueError:
        pass
    raise UsageError(f"'{url}' is not a web address. Write one such as http://localhost:3978.")


def free_port() -> int:
    """Finds a free port. `Environment.create_runner` cannot report which port it got for 0."""
    with socket.create_server((LOOPBACK, 0)) as probe:
        return int(probe.getsockname()[1])


class ApplicationRunner:
    """Serves an aiohttp application in a thread of its own, so that a test may block.

    For another kind of server, override `_start_server`, which runs in that thread, and `_stop_server`.
    """

    def __init__(self, app: Any, host: str = LOOPBACK, port: int = 0) -> None:
        self._app = app
        self._address = (host, port)
        self._thread: Thread | None = None

    @property
    def url(self) -> str:
        """The server's address. If the port was 0, it has the real port once the server has started."""
        host, port = self._address
        return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"

    async def _start_server(self) -> None:
        runner = web.AppRunner(self._app, access_log=None, shutdown_timeout=1)
        await runner.setup()
        try:
            try:
                await web.TCPSite(runner, *self._address).start()
            except OSError as error:
                raise UsageError(
                    f"the agent cannot listen at {self.url}: {error.strerror}. "
                    "Stop what is using that port, or name none to get a free one."
                ) from None
            self._address = (self._address[0], runner.addresses[0][1])
            self._listening.set_result(None)
            await asyncio.wrap_future(self._stopping)
        finally:
            await runner.cleanup()

    async def _stop_server(self) -> None:
        self._stopping.set_result(None)

    def _serve(self) -> None:
        try:
            asyncio.run(self._start_server())
        except BaseException as error:
            self._ended.set_result(error)
        else:
            self._ended.set_result(None)

    async def __aenter__(self) -> Self:
        if self._thread:
            raise RuntimeError("the server is already running.")
        self._listening: Future[None] = Future()
        self._stopping: Future[None] = Future()
        self._ended: Future[BaseException | None] = Future()
        self._thread = Thread(target=self._serve, name="cueline-agent", daemon=True)
        self._thread.start()
        # A subclass's server gives no sign that it listens.
        if type(self)._start_server is ApplicationRunner._start_server:
            signs: list[Future[Any]] = [self._listening, self._ended]
            await asyncio.wait(map(asyncio.wrap_future, signs), return_when=asyncio.FIRST_COMPLETED)
            if self._ended.done():
                self._thread = None
                self._raise_fault()
        return self

    async def __aexit__(self, *exception: object) -> None:
        if not self._thread:
            raise RuntimeError("the server is not running.")
        thread, self._thread = self._thread, None
        if not (self._ended.done() and self._ended.result()):
            await self._stop_server()
        await asyncio.to_thread(thread.join, _STOP_SECONDS)
        if thread.is_alive():
            raise UsageError(f"the agent's server did not stop in {_STOP_SECONDS} s. Is a handler blocking it?")
        self._raise_fault()

    def _raise_fault(self) -> None:
        if self._ended.done() and (fault := self._ended.result()):
            raise fault


async def until_listening(runner: object, host: str, port: int) -> None:
    """Waits until the port accepts connections. A user's own runner may return before its server is up."""
    deadline = asyncio.get_running_loop().time() + _START_SECONDS
    while asyncio.get_running_loop().time() < deadline:
        if isinstance(runner, ApplicationRunner) and hasattr(runner, "_ended"):
            runner._raise_fault()
        try:
            _, writer = await asyncio.open_connection(host, port)
        except OSError:
            await asyncio.sleep(0.01)
        else:
            writer.close()
            return
    raise UsageError(f"nothing listens at {host}:{port} after {_START_SECONDS} s. Have create_runner serve there.")
