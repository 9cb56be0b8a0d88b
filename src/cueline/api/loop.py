"""Runs async code for a blocking caller.

One event loop serves all blocking calls, because an async client that the user keeps between calls is tied to the loop
on which it was first used.
"""

import asyncio
import atexit
import contextvars
import inspect
import signal
import socket
import sys
import threading
import traceback
from collections.abc import Coroutine, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from cueline.support.calling.abandoning import never_finalize
from cueline.support.calling.threads import DaemonExecutor

T = TypeVar("T")

_SECONDS_TO_UNWIND = 0.5


def _new_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    loop.set_default_executor(DaemonExecutor())
    return loop


# With a factory, the runner does not make its loop the thread's current one, which would disturb other libraries.
_runner = asyncio.Runner(loop_factory=_new_loop)
_in_use = threading.Lock()


def block_on(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine to its end. Ctrl-C cancels it, lets it clean up, and then raises `KeyboardInterrupt`."""
    __tracebackhide__ = True
    context = contextvars.copy_context()
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        return _run_on_other_thread(coroutine, context)
    return _run(coroutine, context)


def _run(coroutine: Coroutine[Any, Any, T], context: contextvars.Context) -> T:
    # The task must not return the result: Python builds its repr, however large, when it restores the Ctrl-C handler.
    results: list[T] = []

    async def main() -> None:
        __tracebackhide__ = True
        results.append(await coroutine)

    _run_to_its_end(main(), context)
    return results.pop()


def _run_to_its_end(coroutine: Coroutine[Any, Any, None], context: contextvars.Context) -> None:
    if not _in_use.acquire(blocking=False):
        runner = asyncio.Runner(loop_factory=_new_loop)
        try:
            return _run_past_exits(runner, coroutine, context)
        finally:
            _close(runner.get_loop())
    try:
        with _woken_by_signals(_runner.get_loop()):
            return _run_past_exits(_runner, coroutine, context)
    finally:
        _in_use.release()


def _run_past_exits(runner: asyncio.Runner, coroutine: Coroutine[Any, Any, None], context: contextvars.Context) -> None:
    """`sys.exit` in a task that an agent started stops the loop. Restart it, so that the caller gets the error."""
    tasks: list[Any] = []

    async def main() -> None:
        __tracebackhide__ = True
        tasks.append(asyncio.current_task())
        await (coroutine if len(tasks) == 1 else tasks[0])

    while True:
        try:
            return runner.run(main(), context=context)
        except SystemExit as stop:
            # One from a signal's handler, while the loop waits, is meant for the process.
            frames = (frame for frame, _ in traceback.walk_tb(stop.__traceback__))
            if not tasks or not any(frame.f_code.co_flags & inspect.CO_COROUTINE for frame in frames):
                raise
            if tasks[0].done():
                tasks[0].result()
                return None


@contextmanager
def _woken_by_signals(loop: asyncio.AbstractEventLoop) -> Iterator[None]:
    """Wake the loop on a signal. Otherwise a Ctrl-C just before the loop sleeps is noticed only at its next event."""
    if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
        yield  # The loop on Windows does this itself, and signals reach only the main thread.
        return
    reader, writer = socket.socketpair()
    with reader, writer:
        writer.setblocking(False)
        loop.add_reader(reader, reader.recv, 4096)
        previous = signal.set_wakeup_fd(writer.fileno())
        try:
            yield
        finally:
            signal.set_wakeup_fd(previous)
            loop.remove_reader(reader)


def _run_on_other_thread(coroutine: Coroutine[Any, Any, T], context: contextvars.Context) -> T:
    """For a notebook or an async test, whose own loop already runs in this thread."""
    tasks: list[asyncio.Task[Any] | None] = []
    ending: Future[T] = Future()

    async def main() -> T:
        tasks.append(asyncio.current_task())
        return await coroutine

    def work() -> None:
        try:
            ending.set_result(_run(main(), context))
        except BaseException as error:
            ending.set_exception(error)

    threading.Thread(target=work, name="cueline", daemon=True).start()
    try:
        return ending.result()
    except KeyboardInterrupt:
        for task in filter(None, tasks):
            task.get_loop().call_soon_threadsafe(task.cancel)
        ending.exception()
        raise


def _close(loop: asyncio.AbstractEventLoop) -> None:
    """Unlike `Runner.close`, this does not wait for ever for a task that ignores its cancellation."""
    # An abandoned generator cannot be closed, and its timeout has been reported already.
    loop.set_exception_handler(lambda _, fault: None if "asyncgen" in fault else loop.default_exception_handler(fault))
    try:
        if tasks := asyncio.all_tasks(loop):
            for task in tasks:
                task.cancel()
            loop.run_until_complete(asyncio.wait(tasks, timeout=_SECONDS_TO_UNWIND))
        loop.run_until_complete(asyncio.wait([loop.create_task(loop.shutdown_asyncgens())], timeout=_SECONDS_TO_UNWIND))
    finally:
        for task in asyncio.all_tasks(loop):
            never_finalize(task)
        loop.close()


@atexit.register
def _close_shared_loop() -> None:
    if _in_use.acquire(blocking=False):
        with suppress(RuntimeError, SystemExit):
            _close(_runner.get_loop())
