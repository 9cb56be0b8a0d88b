"""Notes the checks that have not run, so that the pytest plugin can fail the test that left them."""

from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

from cueline import running_test

T = TypeVar("T")


def note(token: object, reason: str) -> None:
    if running_test.current.file:
        running_test.current.unasserted[token] = reason


def settle(token: object) -> None:
    running_test.current.unasserted.pop(token, None)


def until_awaited(start: Callable[[], Awaitable[T]], place: object) -> Coroutine[Any, Any, T]:
    async def awaited() -> T:
        __tracebackhide__ = True
        try:
            return await start()
        finally:
            settle(start)

    note(start, f"{place}: this call was never awaited, so its checks did not run. Add 'await'.")
    return awaited()
