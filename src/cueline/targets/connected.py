"""What the targets that post JSON share: an endpoint that is open for as long as they are."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Self

from cueline.core.errors import UsageError

if TYPE_CHECKING:
    from cueline.targets.http import JsonEndpoint


class Connected(ABC):
    def __init__(self) -> None:
        self._endpoint: JsonEndpoint | None = None
        self._entries = 0
        """One object may be entered twice, as the target and as the judge."""

    @abstractmethod
    def _connect(self) -> "JsonEndpoint":
        """The place to import aiohttp, which is slow."""

    async def __aenter__(self) -> Self:
        if self._endpoint is None:
            self._endpoint = self._connect()
        self._entries += 1
        return self

    async def __aexit__(self, *exception: object) -> None:
        self._entries -= 1
        if self._entries == 0 and self._endpoint is not None:
            endpoint, self._endpoint = self._endpoint, None
            await endpoint.close()

    def _open_endpoint(self) -> "JsonEndpoint":
        if self._endpoint is None:
            raise UsageError(f"this {type(self).__name__} is not open. Enter it with 'async with' first.")
        return self._endpoint
