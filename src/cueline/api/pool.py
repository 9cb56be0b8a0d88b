"""Keeps targets and judges open across runs."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Any

from cueline.model.judging.judge import Judge, Question
from cueline.model.verdict import Verdict
from cueline.support.calling.faults import as_fault
from cueline.support.errors import UsageError
from cueline.support.secrets import redact

_SECONDS_TO_CLOSE = 60.0
_SECONDS_TO_STOP = 10.0
"""Code that opens or closes something may ignore its cancellation."""


class _Holder:
    """A task that opens one thing and later closes it, since some libraries insist that one task does both."""

    def __init__(self, thing: AbstractAsyncContextManager[Any]) -> None:
        self.problem: str | None = None
        self.ready = asyncio.Event()
        self._released = asyncio.Event()
        self._task = asyncio.create_task(self._hold(thing))

    async def _hold(self, thing: AbstractAsyncContextManager[Any]) -> None:
        try:
            async with thing:
                self.ready.set()
                await self._released.wait()
        except BaseException as error:
            self.problem = redact(as_fault(error).message)
        finally:
            self.ready.set()

    async def close(self) -> None:
        self._released.set()
        if self.ready.is_set():
            await asyncio.wait([self._task], timeout=_SECONDS_TO_CLOSE)
        if self._task.cancel():
            await asyncio.wait([self._task], timeout=_SECONDS_TO_STOP)


class Pool:
    """The targets and judges that are open. Each is opened once."""

    def __init__(self) -> None:
        # By id, since a user's target need not be hashable. The object is kept too, so that its id is not reused.
        self._held: dict[int, tuple[object, _Holder]] = {}

    async def open(self, thing: object) -> None:
        """Enter `thing` if it is a context manager and not open yet. Raises `UsageError` if it cannot be."""
        if id(thing) not in self._held:
            if not isinstance(thing, AbstractAsyncContextManager):
                return
            self._held[id(thing)] = (thing, _Holder(thing))
        holder = self._held[id(thing)][1]
        await holder.ready.wait()
        if holder.problem is not None:
            raise UsageError(holder.problem)

    async def close(self, thing: object) -> None:
        """Close `thing` if it is open."""
        if held := self._held.pop(id(thing), None):
            await held[1].close()

    async def close_all(self) -> None:
        """Close everything, in the reverse order of opening."""
        while self._held:
            _, (_, holder) = self._held.popitem()
            await holder.close()


@dataclass(frozen=True, slots=True)
class PooledJudge:
    """Opens the judge on the first question, for checks that do not declare that they need one."""

    make: Callable[[], Judge]
    pool: Pool

    async def __call__(self, question: Question) -> Verdict:
        await self.pool.open(judge := self.make())
        return await judge(question)
