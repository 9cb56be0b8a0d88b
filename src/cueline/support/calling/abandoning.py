"""Stops waiting for code that catches its cancellation and carries on."""

import asyncio
import types
from collections.abc import Awaitable, Callable, Generator
from typing import Any, TypeVar

T = TypeVar("T")


def never_finalize(unfinished: object) -> None:
    """Keeps a coroutine or a task from being closed, also at exit.

    Closing raises `GeneratorExit` in it. A loop around a bare `except` catches that too, and then spins for ever.
    """
    import ctypes

    ctypes.pythonapi.Py_IncRef(ctypes.py_object(unfinished))


class _Relay(asyncio.Future[None]):
    """Stands in for an awaited task. It passes a cancellation on, but can be ended while that task goes on."""

    def __init__(self, awaited: asyncio.Future[Any]) -> None:
        super().__init__(loop=awaited.get_loop())
        self._awaited = awaited
        # `await` sets this mark, and whoever takes over the future clears it.
        awaited._asyncio_future_blocking, self._asyncio_future_blocking = False, True
        awaited.add_done_callback(self.end)

    def cancel(self, msg: Any = None) -> bool:
        return not self.done() and self._awaited.cancel(msg)

    def end(self, _: object = None) -> None:
        if not self.done():
            self.set_result(None)


class Abandonable:
    """Runs an awaitable in the current task, in a way that lets that task leave it behind unfinished.

    A task of its own would be simpler, but costs more, and some libraries must open and close things in one task.
    """

    def __init__(self) -> None:
        self.task = asyncio.current_task()
        self.running = False
        self.abandoned = False
        self._relay: _Relay | None = None

    def abandon(self) -> None:
        """Makes `run` raise `CancelledError`. The awaitable is never resumed."""
        self.abandoned = True
        if self._relay is not None:
            self._relay.end()
        elif self.task is not None:
            self.task.cancel()

    @types.coroutine
    def run(self, work: Awaitable[T]) -> Generator[Any, Any, T]:
        steps = work if isinstance(work, types.GeneratorType) else work.__await__()
        resume: Callable[[Any], Any] = steps.send
        value: Any = None
        self.running = True
        try:
            while not self.abandoned:
                try:
                    awaited = resume(value)
                except StopIteration as end:
                    return end.value  # type: ignore[no-any-return]
                # A plain future ends when it is cancelled. A task, or the future of `gather`, need not.
                may_refuse = type(awaited) is not asyncio.Future and isinstance(awaited, asyncio.Future)
                self._relay = _Relay(awaited) if may_refuse else None
                try:
                    resume, value = steps.send, (yield self._relay or awaited)
                except BaseException as error:
                    resume, value = steps.throw, error
        finally:
            self.running = False
        never_finalize(steps)
        raise asyncio.CancelledError
