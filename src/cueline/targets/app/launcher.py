"""Starts the program behind a target, and stops it afterwards."""

import asyncio
import os
import shutil
import subprocess
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, cast

import aiohttp
from yarl import URL

from cueline.model.messages import Input, Message, Reply
from cueline.model.target import BuiltInTarget, Listener, Run, Session, capabilities_of, is_stateful, takes_messages
from cueline.support.calling.threads import in_thread
from cueline.support.errors import TargetUnusable, UsageError
from cueline.support.secrets import protect_settings
from cueline.targets.adapt import as_target
from cueline.targets.app.output import ChildOutput
from cueline.targets.http.addressing import is_web_address
from cueline.targets.lifetime import Wrapper

# A dying app drops its connections a moment before its exit can be seen.
_EXIT_SECONDS = 0.5


class App(BuiltInTarget):
    """`target`, with `command` running for as long as it is open. `timeout` bounds the wait for `ready_url`."""

    def __init__(
        self,
        target: object,
        *,
        command: list[str],
        ready_url: str,
        timeout: float = 60,
        env: dict[str, str] | None = None,
        cwd: Path | None = None,
    ) -> None:
        if isinstance(command, str) or not command:
            raise UsageError('the app\'s \'command\' must be a list of words, as in ["python", "app.py"].')
        if not timeout > 0:
            raise UsageError(f"the app's 'timeout' must be more than 0 seconds, not {timeout}.")
        if not is_web_address(ready_url):
            raise UsageError("the app's 'ready_url' must be a web address, as in http://127.0.0.1:8000/health.")
        self._target = as_target(target)
        self.stateful = is_stateful(self._target)
        self.takes_messages = takes_messages(self._target)
        self._command, self._timeout, self._env, self._cwd = command, timeout, env or {}, cwd
        self._default_env: dict[str, str] = {}
        """What `traces` sets. It beats the variables of this process, but not `env`."""
        self._url = URL(ready_url)
        self._shown_url = self._url.with_user(None).with_query(None)
        self._calls: set[asyncio.Timeout] = set()
        self._name = f"the app '{command[0]}'"

    async def __aenter__(self) -> Self:
        protect_settings([self._env, self._command, str(self._url)])
        await self._require_free_port()
        async with AsyncExitStack() as stack:
            self._output = ChildOutput()
            stack.callback(self._output.close)
            self._process = self._start()
            self._guard = _guard_for(self._process)
            self._ended = asyncio.create_task(self._watch())
            stack.push_async_callback(self._stop)
            await self._wait_until_ready()
            await stack.enter_async_context(Wrapper(self._target))
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, *exception: Any) -> None:
        await self._stack.aclose()

    def _tool_names(self, run: Run) -> frozenset[str] | None:
        return capabilities_of(self._target, run).tools

    @asynccontextmanager
    async def session(self, run: Run) -> AsyncIterator[Session]:
        """Starts a session with the wrapped target. Its calls fail if the app has exited."""
        async with AsyncExitStack() as stack:
            async with self._running():
                session = await stack.enter_async_context(self._target.session(run))
            yield (_ListeningSession if hasattr(session, "listen") else _Session)(self, session)

    async def _require_free_port(self) -> None:
        try:
            async with asyncio.timeout(min(self._timeout, 5)):
                _, writer = await asyncio.open_connection(self._url.host, self._url.port)
        except OSError:
            return
        writer.close()
        raise UsageError(
            f"something already answers at {self._shown_url}, and would be tested in place of {self._name}. "
            "Stop it, choose another port, or remove 'app' to test what is running."
        )

    def _start(self) -> subprocess.Popen[bytes]:
        # Python holds back what it prints to a file, and a crash would lose it.
        env = {"PYTHONUNBUFFERED": "1", **os.environ, **self._default_env, **self._env}
        program, *arguments = self._command
        if sys.platform == "win32":
            # Windows neither finds npm.cmd by its bare name nor looks in the child's folder.
            local = shutil.which(str(Path(self._cwd or ".", program)))  # It fails on a Path before Python 3.12.
            program = local or shutil.which(program, path=env.get("PATH")) or program
        try:
            return _start_in_own_group(
                [program, *arguments],
                env=env,
                cwd=self._cwd,
                stdin=subprocess.DEVNULL,
                stdout=self._output.file,
                stderr=subprocess.STDOUT,
            )
        except (OSError, ValueError) as error:
            raise UsageError(
                f"{self._name} could not start: {error}. Check 'command' and 'cwd'. No shell reads the command."
            ) from None

    async def _watch(self) -> None:
        await in_thread(self._process.wait)
        # At once, since its children may live on, and its id may later be given to another process.
        self._alert_guard()
        for call in self._calls:
            call.reschedule(0)

    def _alert_guard(self) -> None:
        if self._guard.stdin and not self._guard.stdin.closed:
            # Closing is not enough if a forked process holds the pipe too.
            with suppress(OSError), self._guard.stdin as pipe:
                pipe.write(b".")

    async def _stop(self) -> None:
        self._alert_guard()
        await in_thread(self._guard.wait)
        self._process.kill()  # In case the guard itself was killed.
        await self._ended

    async def _wait_until_ready(self) -> None:
        last = "no answer"
        with suppress(TimeoutError):
            async with asyncio.timeout(self._timeout), aiohttp.ClientSession() as client:
                while self._process.poll() is None:
                    try:
                        async with client.get(self._url, allow_redirects=False) as response:
                            if response.status < 500:
                                return
                            last = f"HTTP {response.status}"
                    except aiohttp.ClientError as error:
                        last = str(error)
                    await asyncio.wait([self._ended], timeout=0.05)
        if self._process.poll() is not None:
            raise UsageError(self._exit_message(f"before {self._shown_url} answered"))
        raise UsageError(
            f"{self._name} was not ready at {self._shown_url} after {self._timeout:g} s ({last}). "
            f"Check 'ready_url', or raise the app's 'timeout'.{self._output.tail()}"
        )

    @asynccontextmanager
    async def _running(self) -> AsyncIterator[None]:
        """Fails the call if the app has exited, since a reply may then have come from another program."""
        self._require_alive()
        try:
            # Some clients would wait forever for an app that died in the middle of its answer.
            async with asyncio.timeout(None) as call:
                self._calls.add(call)
                try:
                    yield
                finally:
                    self._calls.remove(call)
        except Exception:
            await asyncio.wait([self._ended], timeout=_EXIT_SECONDS)
            self._require_alive()
            raise
        self._require_alive()

    def _require_alive(self) -> None:
        if self._process.poll() is not None:
            raise TargetUnusable(self._exit_message("during the tests")) from None

    def _exit_message(self, when: str) -> str:
        code = self._process.returncode
        how = f"was ended by signal {-code}" if code < 0 else f"exited with code {code}"
        return f"{self._name} {how} {when}.{self._output.tail()}"


@dataclass(frozen=True, slots=True)
class _Session:
    app: App
    inner: Session

    async def send(self, input: Input, history: Sequence[Message]) -> Reply:
        async with self.app._running():
            return await self.inner.send(input, history)


class _ListeningSession(_Session):
    async def listen(self, seconds: float, *, until_more: bool) -> Reply | None:
        async with self.app._running():
            return await cast(Listener, self.inner).listen(seconds, until_more=until_more)


def _guard_for(process: subprocess.Popen[bytes]) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-I", "-S", str(Path(__file__).with_name("guard.py")), str(process.pid)]
    try:
        return _start_in_own_group(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    except BaseException:
        process.kill()
        raise


def _start_in_own_group(command: list[str], **options: Any) -> subprocess.Popen[bytes]:
    """In a process group of its own, which Ctrl-C does not reach and which can be stopped as one."""
    if sys.platform == "win32":
        options["creationflags"] = subprocess.CREATE_NEW_PROCESS_GROUP
    else:
        options["start_new_session"] = True
    return subprocess.Popen(command, **options)
