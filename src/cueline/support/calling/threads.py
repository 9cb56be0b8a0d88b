"""Runs blocking code off the event loop.

The threads are daemons, unlike those of `asyncio.to_thread`, so that a hung function cannot keep Ctrl-C or a timeout
waiting, and their number is not capped by the number of cores.
"""

import asyncio
import contextvars
import inspect
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

from cueline.support.calling.calls import abandonable

T = TypeVar("T")

_Job = tuple[Callable[[], Any], "asyncio.Future[tuple[Any, BaseException | None]]"]


class _CallersVariables:
    """Keeps a thread's context variables in step with its caller's, such as the trace of the current turn.

    Only the caller's changes are taken over, so a variable that one job has set is still there for the next.
    """

    def __init__(self) -> None:
        self._last = contextvars.Context()
        self._unset: dict[contextvars.ContextVar[Any], contextvars.Token[Any]] = {}

    def run(self, callers: contextvars.Context, job: Callable[[], T]) -> T:
        for variable, value in callers.items():
            if variable not in self._last or self._last[variable] is not value:
                self._unset.setdefault(variable, variable.set(value))
        for variable in [each for each in self._unset if each not in callers]:
            variable.reset(self._unset.pop(variable))
        self._last = callers
        return job()


class _Worker:
    """One thread, started on first use, that runs jobs in order."""

    def __init__(self) -> None:
        self._jobs: SimpleQueue[_Job | None] | None = None
        self._variables = _CallersVariables()
        self.busy = False

    async def run(self, job: Callable[[], T]) -> T:
        if self._jobs is None:
            self._jobs = SimpleQueue()
            context = contextvars.Context()
            threading.Thread(target=context.run, args=(_serve, self._jobs), name="cueline", daemon=True).start()
        done = asyncio.get_running_loop().create_future()
        self._jobs.put((partial(self._variables.run, contextvars.copy_context(), job), done))
        self.busy = True
        value, error = await done
        # Left set if the wait was cancelled: the thread may be stuck in that job for good.
        self.busy = False
        if isinstance(error, StopIteration):
            raise RuntimeError("the function raised StopIteration") from error
        if error is not None:
            raise error
        return value  # type: ignore[no-any-return]

    def close(self) -> None:
        if self._jobs is not None:
            self._jobs.put(None)
            self._jobs = None


def _serve(jobs: "SimpleQueue[_Job | None]") -> None:
    while (entry := jobs.get()) is not None:
        job, done = entry
        try:
            ending: tuple[Any, BaseException | None] = (job(), None)
        except BaseException as error:
            ending = (None, error)
        with suppress(RuntimeError):  # The loop has closed, so nobody is waiting.
            done.get_loop().call_soon_threadsafe(_settle, done, ending)


def _settle(done: "asyncio.Future[Any]", ending: object) -> None:
    if not done.done():
        done.set_result(ending)


_shared: contextvars.ContextVar[_Worker | None] = contextvars.ContextVar("cueline_worker", default=None)


@contextmanager
def one_thread() -> Iterator[None]:
    """Run this block's blocking calls in one thread. Objects such as an SQLite connection cannot change threads."""
    worker = _Worker()
    token = _shared.set(worker)
    try:
        yield
    finally:
        _shared.reset(token)
        worker.close()


async def in_thread(function: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
    """Call a blocking function in another thread."""
    job = partial(function, *args, **kwargs)
    if (shared := _shared.get()) is not None and not shared.busy:
        return await shared.run(job)
    worker = _Worker()
    try:
        return await worker.run(job)
    finally:
        worker.close()


class DaemonExecutor(ThreadPoolExecutor):
    """For `asyncio.to_thread` in an agent. Python would wait at exit for a hung thread of the usual executor."""

    def __init__(self) -> None:
        super().__init__()
        self._calls: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        self._idle = threading.Semaphore(0)

    def submit(self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        done: Future[T] = Future()
        self._calls.put((partial(function, *args, **kwargs), done))
        if not self._idle.acquire(blocking=False):
            threading.Thread(target=self._work, name="cueline", daemon=True).start()
        return done

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._calls.put(None)

    def _work(self) -> None:
        while (entry := self._calls.get()) is not None:
            job, done = entry
            if not done.set_running_or_notify_cancel():
                self._idle.release()
                continue
            try:
                settle = partial(done.set_result, job())
            except BaseException as error:
                settle = partial(done.set_exception, error)
            # Become idle before giving the result, so that the next call uses this thread too.
            self._idle.release()
            settle()
        self._calls.put(None)  # For the next thread.


def is_async(function: object) -> bool:
    """Whether calling it does no work until the result is awaited or iterated."""
    candidates = (function, type(function).__call__)
    return any(inspect.iscoroutinefunction(each) or inspect.isasyncgenfunction(each) for each in candidates)


async def call(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call a user's function, sync or async, without blocking the loop."""
    result = function(*args, **kwargs) if is_async(function) else await in_thread(function, *args, **kwargs)
    return await abandonable(result) if inspect.isawaitable(result) else result
