"""Holds back what overlapping scenarios print and log, until each one's own item runs."""

import logging
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from logging.handlers import BufferingHandler

import pytest

from cueline.engine.plan import Plan
from cueline.engine.schedule import current_plan
from cueline.pytest_plugin.internals import log_handlers


@dataclass(slots=True)
class _Held:
    writes: list[tuple[str, str]] = field(default_factory=list)
    records: dict[int, logging.LogRecord] = field(default_factory=dict)


class HeldOutput:
    """Diverts the streams and the log handlers until it is closed."""

    def __init__(self, config: pytest.Config) -> None:
        self._held: dict[Plan | None, _Held] = {}
        self._undo = ExitStack()
        if config.getoption("capture", "no") != "no":
            self._divert_streams()
        self._handlers = log_handlers(config)
        if self._handlers:
            # Between two items pytest's handlers are off, so this one's filter sees what a thread logs then.
            logging.root.addHandler(listener := BufferingHandler(capacity=0))
            self._undo.callback(logging.root.removeHandler, listener)
            for handler in (listener, *self._handlers):
                handler.addFilter(self._lets_through)
                self._undo.callback(handler.removeFilter, self._lets_through)

    def _divert_streams(self) -> None:
        # pytest swaps `sys.stdout` between items while threads print on, so both of its streams are diverted in place.
        patch = self._undo.enter_context(pytest.MonkeyPatch.context())
        for name in ("stdout", "stderr"):
            for stream in (getattr(sys, name), getattr(sys, f"__{name}__")):
                with suppress(AttributeError, TypeError):
                    patch.setitem(vars(stream), "write", partial(self._write, name, stream.write))

    def _write(self, name: str, write: Callable[[str], int], text: str) -> int:
        if not isinstance(text, str) or (held := self._held.get(current_plan.get())) is None:
            return write(text)
        held.writes.append((name, text))
        return len(text)

    def _lets_through(self, record: logging.LogRecord) -> bool:
        if (held := self._held.get(current_plan.get())) is None:
            return True
        # Its arguments may have changed by the time that it is shown. pytest reports a malformed record then.
        with suppress(Exception):
            record.msg, record.args = record.getMessage(), None
        held.records[id(record)] = record
        return False

    def hold(self, plan: Plan) -> None:
        """Starts to keep back what this plan's runs print and log."""
        self._held[plan] = _Held()

    def release(self, plan: Plan) -> None:
        """Writes out what was kept back, so that pytest captures it for the current item."""
        if (held := self._held.pop(plan, None)) is None:
            return
        for name, text in held.writes:
            getattr(sys, name).write(text)
        for record in list(held.records.values()):
            for handler in self._handlers:
                if record.levelno >= handler.level:
                    handler.handle(record)

    def close(self) -> None:
        self._undo.close()
