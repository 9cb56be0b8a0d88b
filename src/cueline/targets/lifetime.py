"""How targets and judges open and close what they hold."""

from abc import ABC, abstractmethod
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from typing import Any, Generic, Self, TypeVar

from cueline.support.errors import UsageError

T = TypeVar("T")


class Connected(ABC, Generic[T]):
    """Holds a connection from the first entry to the last exit: one object may be both the target and the judge."""

    _held: tuple[T, AsyncExitStack] | None = None
    _entries = 0

    @abstractmethod
    async def _connect(self, stack: AsyncExitStack) -> T:
        """The place to import an HTTP library, which is slow. `stack` closes the connection."""

    async def __aenter__(self) -> Self:
        if self._held is None:
            async with AsyncExitStack() as stack:
                self._held = await self._connect(stack), stack.pop_all()
        self._entries += 1
        return self

    async def __aexit__(self, *exception: object) -> None:
        self._entries -= 1
        if self._entries == 0 and self._held is not None:
            stack, self._held = self._held[1], None
            await stack.aclose()

    def _connection(self) -> T:
        if self._held is None:
            raise UsageError(f"this {type(self).__name__} is not open. Enter it with 'async with' first.")
        return self._held[0]


class Wrapper:
    """Opens and closes the target or judge that it wraps."""

    def __init__(self, wrapped: object) -> None:
        self._wrapped = wrapped

    async def __aenter__(self) -> Self:
        if isinstance(self._wrapped, AbstractAsyncContextManager):
            await self._wrapped.__aenter__()
        return self

    async def __aexit__(self, *exception: Any) -> None:
        if isinstance(self._wrapped, AbstractAsyncContextManager):
            await self._wrapped.__aexit__(*exception)
