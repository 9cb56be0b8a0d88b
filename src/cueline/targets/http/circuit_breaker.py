"""Stops calling a service once it has shown that every call will fail."""

from cueline.support.errors import TargetUnusable


class CircuitBreaker:
    """Put each call inside `with breaker:`. After one raises `TargetUnusable`, the rest raise the same at once."""

    def __init__(self) -> None:
        self._cause: str | None = None

    def check(self) -> None:
        """Raises `TargetUnusable` if an earlier call did."""
        if self._cause is not None:
            raise TargetUnusable(self._cause)

    __enter__ = check

    def open(self, cause: str) -> TargetUnusable:
        """Makes every later call fail. Calls that were already running all get the first cause."""
        self._cause = self._cause or cause
        return TargetUnusable(self._cause)

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, TargetUnusable):
            self._cause = str(error)
