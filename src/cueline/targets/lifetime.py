"""Lets a wrapper open and close the target or judge that it wraps."""

from contextlib import AbstractAsyncContextManager
from typing import Any, Self


class Wrapper:
    def __init__(self, wrapped: object) -> None:
        self._wrapped = wrapped

    async def __aenter__(self) -> Self:
        if isinstance(self._wrapped, AbstractAsyncContextManager):
            await self._wrapped.__aenter__()
        return self

    async def __aexit__(self, *exception: Any) -> None:
        if isinstance(self._wrapped, AbstractAsyncContextManager):
            await self._wrapped.__aexit__(*exception)
