"""Bounds the calls in flight and times each one. Time spent queueing counts toward neither latency nor timeout."""

import asyncio
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from time import perf_counter
from types import TracebackType

from cueline.core.errors import TargetError


@dataclass(frozen=True, slots=True)
class CallLimits:
    slots: asyncio.Semaphore | None = None
    timeout: float = 60.0
    retries: int = 2


call_limits: ContextVar[CallLimits] = ContextVar("cueline_call_limits", default=CallLimits())  # noqa: B039
"""Set by the engine for each run, so that a judge deep inside a check obeys the same limits as the target."""


class Stopwatch:
    def __init__(self, deadline: asyncio.Timeout, seconds: float) -> None:
        self._deadline = deadline
        self._seconds = seconds
        self._started = perf_counter()

    @property
    def elapsed(self) -> float:
        return perf_counter() - self._started

    @contextmanager
    def paused(self) -> Iterator[None]:
        counted = self.elapsed
        if not self._deadline.expired():
            self._deadline.reschedule(None)
        try:
            yield
        finally:
            self._started = perf_counter() - counted
            if not self._deadline.expired():
                self._deadline.reschedule(asyncio.get_running_loop().time() + self._seconds - counted)


_stopwatch: ContextVar[Stopwatch | None] = ContextVar("cueline_stopwatch", default=None)


def elapsed() -> float | None:
    """The counted seconds of the call in progress."""
    return None if (stopwatch := _stopwatch.get()) is None else stopwatch.elapsed


def uncounted() -> AbstractContextManager[None]:
    """For a wait inside a call that is cueline's own doing, such as the pause before a retry."""
    return nullcontext() if (stopwatch := _stopwatch.get()) is None else stopwatch.paused()


class timed:
    """Applies the timeout. Like `metered` it is a class, which costs each call far less than a generator."""

    def __init__(self, who: str) -> None:
        self._who = who

    async def __aenter__(self) -> Stopwatch:
        self._seconds = call_limits.get().timeout
        self._deadline = await asyncio.timeout(self._seconds).__aenter__()
        self._token = _stopwatch.set(stopwatch := Stopwatch(self._deadline, self._seconds))
        return stopwatch

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        try:
            await self._deadline.__aexit__(kind, error, traceback)
        except TimeoutError:
            error = None
        finally:
            _stopwatch.reset(self._token)
        # There is no error either from code that swallowed its cancellation.
        if self._deadline.expired() and (error is None or isinstance(error, TimeoutError)):
            raise TargetError(
                f"{self._who} timed out: no answer within {self._seconds:g} s. Raise 'timeout' if it needs longer."
            ) from None


class metered(timed):
    """One call to the outside: waits for one of the `jobs` slots, then applies the timeout."""

    async def __aenter__(self) -> Stopwatch:
        self._slots = call_limits.get().slots
        if self._slots is not None:
            with uncounted():
                await self._slots.acquire()
        return await super().__aenter__()

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        try:
            await super().__aexit__(kind, error, traceback)
        finally:
            if self._slots is not None:
                self._slots.release()
