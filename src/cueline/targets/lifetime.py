"""How targets and judges open and close what they hold."""

from abc import ABC, abstractmethod
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from typing import Any, Generic, Self, TypeVar

from cueline.support.errors import UsageError

T = TypeVar("T")


class Connected(ABC, Generic[T]):
    """Keeps a connection open from the first `async with` to the last, so one object can be target and judge."""

    _held: tuple[T, AsyncExitStack] | None = None
    _entries = 0

    @abstractmethod
    async def _connect(self, stack: AsyncExitStack) -> T:
        """Opens the connection, which `stack` closes. Import slow libraries here, and not at the top of the module."""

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
    """Opens the targets or judges that it wraps, in order, and closes them in reverse order."""

    def __init__(self, *wrapped: object) -> None:
        self._wrapped = [each for each in wrapped if isinstance(each, AbstractAsyncContextManager)]
        self._entered: list[AsyncExitStack] = []

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            for each in self._wrapped:
                await stack.enter_async_context(each)
            self._entered.append(stack.pop_all())
        return self

    async def __aexit__(self, *exception: Any) -> None:
        await self._entered.pop().__aexit__(*exception)
