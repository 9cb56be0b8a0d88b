"""Stops calling a service once it has shown that every call will fail."""

from cueline.support.errors import TargetUnusable


class CircuitBreaker:
    """Put each call inside `with breaker:`. After one raises `TargetUnusable`, the rest raise the same at once."""

    def __init__(self) -> None:
        self._cause: str | None = None

    def __enter__(self) -> None:
        if self._cause is not None:
            raise TargetUnusable(self._cause)

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, TargetUnusable):
            self._cause = str(error)
