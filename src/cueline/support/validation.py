"""Validates a value that a user wrote."""

from typing import Any

import msgspec

from cueline.support.errors import UsageError


def converted(value: Any, kind: Any, problem: str) -> Any:
    """The value as the type `kind`. Raises `UsageError(problem)` if it does not fit."""
    try:
        # Not strict, since a number that comes from ${ENV} or from a table's cell is text.
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError:
        raise UsageError(problem) from None
