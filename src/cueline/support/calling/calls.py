"""Bounds the calls in flight and times each one. Time spent queueing counts toward neither latency nor timeout."""

import asyncio
import threading
import types
from collections.abc import Awaitable, Callable, Generator, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from time import perf_counter
from types import TracebackType
from typing import Any, NoReturn, TypeVar

from cueline.support.calling.abandoning import Abandonable
from cueline.support.errors import TargetError

T = TypeVar("T")

_NOTICEABLE_SECONDS = 0.1
# A cancelled call gets as long again as its timeout to clean up, within these bounds.
_LEAST_SECONDS_TO_STOP, _MOST_SECONDS_TO_STOP = 2.0, 10.0


@dataclass(frozen=True, slots=True)
class CallLimits:
    slots: asyncio.Semaphore | None = None
    timeout: float = 60.0
    retries: int = 2


call_limits: ContextVar[CallLimits] = ContextVar("cueline_call_limits", default=CallLimits())  # noqa: B039
"""Set by the engine for each run, so that a judge deep inside a check obeys the same limits as the target."""


class _EventLoop(threading.local):
    blocked = 0.0
    """For how many seconds in all watched calls have kept this thread's event loop to themselves."""


_loop = _EventLoop()


class Stopwatch:
    """Times one call, and cancels it through `deadline` once it has had its `seconds`. Later it abandons the call."""

    def __init__(self, deadline: asyncio.Timeout, seconds: float) -> None:
        self._deadline = deadline
        self._seconds = seconds
        self._started = perf_counter()
        self._not_excused = _loop.blocked
        """The part of `_loop.blocked` that came before this call, or from it."""
        self._stopped = False
        self._giving_up: asyncio.TimerHandle | None = None
        self._timer = asyncio.get_running_loop().call_later(seconds, self._check)
        self.work = Abandonable()
        self.blocked: float | None = None
        """For how long the call itself blocked the event loop, if it is watched."""

    @property
    def elapsed(self) -> float:
        return perf_counter() - self._started

    @property
    def left(self) -> float:
        """The seconds until the timeout. The call could do nothing while another one blocked the event loop."""
        return self._seconds - self.elapsed + (_loop.blocked - self._not_excused)

    def _check(self) -> None:
        self._timer.cancel()
        if self._stopped:
            return
        if (left := self.left) > 0 and not self._deadline.expired():
            self._timer = asyncio.get_running_loop().call_later(left, self._check)
            return
        if not self._deadline.expired():
            self._deadline.reschedule(0)
        if self._giving_up is None:
            self._give_up_later()

    def _give_up_later(self) -> None:
        seconds = min(max(self._seconds, _LEAST_SECONDS_TO_STOP), _MOST_SECONDS_TO_STOP)
        self._giving_up = asyncio.get_running_loop().call_later(seconds, self._give_up)

    def _give_up(self) -> None:
        if self.work.running:
            self.work.abandon()
        else:
            self._give_up_later()

    def stop(self) -> None:
        self._stopped = True
        self._timer.cancel()
        if self._giving_up is not None:
            self._giving_up.cancel()

    @contextmanager
    def paused(self) -> Iterator[None]:
        counted, excused = self.elapsed, _loop.blocked - self._not_excused
        self._timer.cancel()
        try:
            yield
        finally:
            self._started, self._not_excused = perf_counter() - counted, _loop.blocked - excused
            self._check()

    def watch(self, call: Awaitable[T]) -> Awaitable[T]:
        """Awaits `call`, and times each of its steps. No timer can fire during a step, however long that takes."""
        return self.work.run(self._timed_steps(call))

    @types.coroutine
    def _timed_steps(self, call: Awaitable[T]) -> Generator[Any, Any, T]:
        steps = call.__await__()
        resume: Callable[[Any], Any] = steps.send
        value: Any = None
        while True:
            started = perf_counter()
            try:
                awaited = resume(value)
            except StopIteration as end:
                return end.value  # type: ignore[no-any-return]
            finally:
                seconds = perf_counter() - started
                self.blocked = (self.blocked or 0) + seconds
                self._not_excused += seconds
                _loop.blocked += seconds
            try:
                resume, value = steps.send, (yield awaited)
            except BaseException as error:
                resume, value = steps.throw, error


_call: "ContextVar[timed | None]" = ContextVar("cueline_call", default=None)


def current_stopwatch() -> Stopwatch | None:
    """That of the call in progress."""
    return None if (call := _call.get()) is None else call.stopwatch


def abandonable(work: Awaitable[T]) -> Awaitable[T]:
    """For a user's code inside `timed`: if it ignores its cancellation, the call still ends as timed out."""
    stopwatch = current_stopwatch()
    if stopwatch is None or stopwatch.work.running or stopwatch.work.task is not asyncio.current_task():
        return work
    return stopwatch.work.run(work)


def uncounted() -> AbstractContextManager[None]:
    """For a wait inside a call that is cueline's own doing, such as the pause before a retry."""
    return nullcontext() if (stopwatch := current_stopwatch()) is None else stopwatch.paused()


class timed:
    """Applies the timeout. Like `metered` it is a class, which costs each call far less than a generator."""

    def __init__(self, who: str) -> None:
        self._who = who

    async def __aenter__(self) -> Stopwatch:
        self._seconds = call_limits.get().timeout
        self._deadline = await asyncio.timeout(None).__aenter__()
        self.stopwatch = Stopwatch(self._deadline, self._seconds)
        self._cancellations = task.cancelling() if (task := self.stopwatch.work.task) else 0
        self._token = _call.set(self)
        return self.stopwatch

    def _leave(self) -> None:
        self.stopwatch.stop()
        _call.reset(self._token)

    def _leave_abandoned(self) -> NoReturn:
        # The abandoned code will never end the calls that it is in, nor take back its own timeouts' cancellations.
        while (inner := _call.get()) is not None and inner is not self:
            inner._leave()
        self._leave()
        while (task := self.stopwatch.work.task) and task.cancelling() > self._cancellations:
            task.uncancel()
        raise self._timed_out(
            "It went on after it was cancelled, so it was abandoned. Let CancelledError through, or raise 'timeout'."
        ) from None

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if self.stopwatch.work.abandoned:
            self._leave_abandoned()
        try:
            await self._deadline.__aexit__(kind, error, traceback)
        except TimeoutError:
            error = None
        finally:
            self._leave()
        is_late = self.stopwatch.blocked is not None and self.stopwatch.left < 0
        # There is no error either from code that swallowed its cancellation.
        if (self._deadline.expired() and isinstance(error, TimeoutError | None)) or (is_late and error is None):
            raise self._timed_out(self._advice()) from None

    def _timed_out(self, advice: str) -> TargetError:
        return TargetError(f"{self._who} timed out: no answer within {self._seconds:g} s. {advice}")

    def _advice(self) -> str:
        if (blocked := self.stopwatch.blocked or 0) > max(self._seconds / 2, _NOTICEABLE_SECONDS):
            return f"It blocked the event loop for {blocked:.1f} s. Await its slow calls, or raise 'timeout'."
        if self.stopwatch.left < -_NOTICEABLE_SECONDS and not self._deadline.expired():
            return "Something blocked the event loop, perhaps in another run. Try --jobs 1, or raise 'timeout'."
        return "Raise 'timeout' if it needs longer."


class metered(timed):
    """One call to the outside: waits for one of the `jobs` slots, then applies the timeout."""

    async def __aenter__(self) -> Stopwatch:
        self._slots = call_limits.get().slots
        if self._slots is not None:
            with uncounted():
                await self._slots.acquire()
        return await super().__aenter__()

    def _leave(self) -> None:
        if self._slots is not None:
            self._slots.release()
        super()._leave()
