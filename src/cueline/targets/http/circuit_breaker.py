"""Stops calling a service once it has shown that every call will fail, and waits out a short outage."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Hashable
from contextlib import suppress
from typing import TypeVar

from cueline.support.calling.calls import uncounted
from cueline.support.errors import TargetError, TargetUnusable
from cueline.targets.http.statuses import HttpError, NoConnection, is_transient

T = TypeVar("T")

_FAILURES_IN_AN_OUTAGE = 30
# One input may crash a healthy agent each time that it is repeated.
_FAILURES_PER_INPUT = 10
_PROBE_PAUSES = (1.0, 2.0, 4.0, 8.0, 15.0, 30.0, 30.0, 30.0)


class CircuitBreaker:
    """After one call raises `TargetUnusable`, the rest raise the same at once.

    `with breaker:` does only that. `await breaker.call(...)` also watches for an outage.
    """

    def __init__(self) -> None:
        self._cause: str | None = None
        self._has_answered = False
        self._failures = 0
        """How many calls have failed since the latest answer."""
        self._failures_by_input: Counter[int] = Counter()
        self._probes = 0
        self._probing = asyncio.Lock()
        self._outage_ended = asyncio.Event()

    def check(self) -> None:
        """Raises `TargetUnusable` if an earlier call did."""
        if self._cause is not None:
            raise TargetUnusable(self._cause)

    __enter__ = check

    def open(self, cause: str) -> TargetUnusable:
        """Makes every later call fail. Calls that were already running all get the first cause."""
        self._cause = self._cause or cause
        self._outage_ended.set()
        return TargetUnusable(self._cause)

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, TargetUnusable):
            self._cause = str(error)

    async def call(self, send: Callable[[], Awaitable[T]], input: Hashable) -> T:
        """Awaits `send`, which does its own retries, and raises `HttpError` or `NoConnection` if they run out.

        `input` is equal for calls that ask the same. During an outage, calls wait, and go one at a time as probes.
        """
        if self._is_in_outage() and self._failures_by_input[hash(input)] < _FAILURES_PER_INPUT:
            with uncounted():
                await self._probing.acquire()
            try:
                await self._pause()
                if self._is_in_outage():
                    return await self._watched(send, input, is_probe=True)
            finally:
                self._probing.release()
        return await self._watched(send, input, is_probe=False)

    def _is_in_outage(self) -> bool:
        return self._failures >= _FAILURES_IN_AN_OUTAGE and self._cause is None

    async def _pause(self) -> None:
        if self._is_in_outage():
            self._outage_ended.clear()
            with uncounted(), suppress(TimeoutError):
                await asyncio.wait_for(self._outage_ended.wait(), _PROBE_PAUSES[self._probes])

    async def _watched(self, send: Callable[[], Awaitable[T]], input: Hashable, *, is_probe: bool) -> T:
        with self:
            try:
                result = await send()
            except (HttpError, NoConnection) as error:
                if isinstance(error, HttpError) and not is_transient(error.status):
                    self._note_answer()
                else:
                    self._note_failure(error, hash(input), is_probe=is_probe)
                raise
            except BaseException as error:
                if is_probe:  # A probe that times out counts too, or the pauses would have no bound.
                    self._note_probe(str(error) or "no answer in time.")
                raise
        self._note_answer()
        return result

    def _note_answer(self) -> None:
        self._has_answered = True
        self._failures = self._probes = 0
        self._failures_by_input.clear()
        self._outage_ended.set()

    def _note_failure(self, error: TargetError, input: int, *, is_probe: bool) -> None:
        if not (isinstance(error, HttpError) and error.is_outage):
            self._failures_by_input[input] += 1
        self._failures += self._failures_by_input[input] <= _FAILURES_PER_INPUT
        if is_probe:
            self._note_probe(str(error))
        elif self._is_in_outage() and not self._has_answered:
            self.open(f"gave up after {self._failures} calls failed and none succeeded. The last failure: {error}")

    def _note_probe(self, failure: str) -> None:
        self._probes += self._is_in_outage()
        if self._probes == len(_PROBE_PAUSES):
            self.open(
                f"gave up on an outage: {self._failures} calls in a row failed, though cueline paused for "
                f"{sum(_PROBE_PAUSES):g} s in all. Use --resume once the service is back. The last failure: {failure}"
            )
