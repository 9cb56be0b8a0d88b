"""Remembers the checks that have not run, so that the pytest plugin can fail the test that left them."""

from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

from cueline.core.scenario import Location

T = TypeVar("T")

_reasons: dict[object, str] = {}


def note(token: object, reason: str) -> None:
    _reasons[token] = reason


def settle(token: object) -> None:
    _reasons.pop(token, None)


def until_awaited(start: Callable[[], Awaitable[T]], location: Location) -> Coroutine[Any, Any, T]:
    async def awaited() -> T:
        __tracebackhide__ = True
        try:
            return await start()
        finally:
            settle(start)

    note(start, f"{location}: this call was never awaited, so its checks did not run. Add 'await'.")
    return awaited()


def take() -> list[str]:
    reasons = list(_reasons.values())
    _reasons.clear()
    return reasons
