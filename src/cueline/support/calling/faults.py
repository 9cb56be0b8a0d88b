"""Turns an exception in a user's code into the text of an `error` outcome."""

import asyncio
import traceback
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from cueline.support.errors import TargetError, UsageError
from cueline.support.plain import clean_text

_PACKAGE = Path(__file__).parents[2]
_OWN_FOLDERS = tuple(str(_PACKAGE / name) for name in ("support", "model", "engine", "targets", "checks"))

on_outage: ContextVar[Callable[[], None] | None] = ContextVar("cueline_on_outage", default=None)
"""Called when a fault shows that a service was out of use, be it the target, a judge or the simulated user's model."""


@dataclass(frozen=True, slots=True)
class Fault:
    """An exception as text, for a result."""

    message: str
    traceback: str | None = None


def as_fault(error: BaseException) -> Fault:
    """Describe `error`, `sys.exit` included, or raise it again if it is a request to stop."""
    task = asyncio.current_task()
    if isinstance(error, KeyboardInterrupt | GeneratorExit) or (task is not None and task.cancelling()):
        raise error
    while isinstance(error, BaseExceptionGroup) and len(error.exceptions) == 1:
        error = error.exceptions[0]
    if isinstance(error, TargetError) and error.is_outage and (notify := on_outage.get()):
        notify()
    if isinstance(error, TargetError | UsageError):
        return Fault(clean_text(str(error)))
    summary = traceback.TracebackException.from_exception(error)
    theirs = [frame for frame in summary.stack if not frame.filename.startswith(_OWN_FOLDERS)]
    summary.stack = traceback.StackSummary.from_list(theirs or summary.stack)
    message = f"{type(error).__name__}: {error}".removesuffix(": ")
    return Fault(clean_text(message), clean_text("".join(summary.format())))
