"""Notes the runs that a pytest test never awaited, or whose failure it never read, so that the plugin can warn."""

import gc
import sys
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from functools import update_wrapper
from pathlib import Path
from types import FunctionType, MethodType
from typing import Any, TypeVar, cast

from cueline import running_test
from cueline.api.watched_report import watched
from cueline.formats.paths import name_in_project
from cueline.model.results import Report, ScenarioResult
from cueline.project.config import config_for_python, valid_settings
from cueline.running_test import RunningTest
from cueline.support.errors import Problem
from cueline.support.secrets import redact

F = TypeVar("F", bound=Callable[..., Coroutine[Any, Any, Any]])

_UNREAD = "never looked at the report. Use assert_passes or assert_all, or assert on the report."


@dataclass(frozen=True, slots=True)
class Unchecked:
    """A run whose outcome the test has not seen."""

    warning: Problem
    strict: bool
    result: ScenarioResult | None = None
    """The first scenario that did not pass, or `None` if the run was never awaited."""
    is_kept: Callable[[], bool] = lambda: False
    """Whether something still holds the report, such as a fixture that reads it after the test."""


def left_unchecked(test: RunningTest) -> list[Unchecked]:
    """What deserves a warning, once the test has returned."""
    if any(each.is_kept() for each in test.unchecked.values()):
        gc.collect()  # A reference cycle keeps a report that nobody can read.
    return [each for each in test.unchecked.values() if not each.is_kept()]


def must_be_read(report: Report, failure: ScenarioResult, test: RunningTest, *, strict: bool) -> Report:
    """Gives the report to hand to the test, which is noted until the test reads it."""
    token = object()
    report, is_kept = watched(report, on_read=lambda: test.unchecked.pop(token, None))
    message = redact(f"'{failure.name}' did not pass, but {test.name} {_UNREAD}")
    test.unchecked[token] = Unchecked(Problem(failure.file, failure.line, message), strict, failure, is_kept)
    return report


def was_unread(result: ScenarioResult) -> bool:
    """Whether it has the warning of `must_be_read`, so that its test did not fail it on purpose."""
    return any(warning.message.endswith(_UNREAD) for warning in result.warnings)


def must_be_awaited(function: F) -> F:
    """Decorates an `async def`, so that under pytest each call is noted until it has been awaited."""
    return cast("F", _NotingFunction(function))


class _NotingFunction:
    """A proxy, since `inspect` must still see an `async def`, and Python 3.11 cannot mark a function as one."""

    def __init__(self, function: Callable[..., Coroutine[Any, Any, Any]]) -> None:
        self._function = function
        update_wrapper(self, function)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return FunctionType

    def __getattr__(self, name: str) -> Any:
        return getattr(self._function, name)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __reduce__(self) -> str:
        return self._function.__qualname__

    def __call__(self, /, *args: Any, **keywords: Any) -> Coroutine[Any, Any, Any]:
        test, caller = running_test.current, sys._getframe(1)
        if not test.file:
            return self._function(*args, **keywords)
        config, token, name = config_for_python(), object(), self._function.__qualname__
        given = (valid_settings({"strict": layer.get("strict")}) for layer in (keywords, test.settings))
        strict = next((layer["strict"] for layer in (*given, config.settings) if "strict" in layer), False)
        message = f"{name} was never awaited, so its checks did not run. Add 'await'."
        warning = Problem(name_in_project(Path(caller.f_code.co_filename), config.root), caller.f_lineno, message)
        test.unchecked[token] = Unchecked(warning, strict)

        async def awaited() -> Any:
            __tracebackhide__ = True
            try:
                return await self._function(*args, **keywords)
            finally:
                test.unchecked.pop(token, None)

        # Python's own warning about a coroutine that was never awaited gives this name.
        awaited.__qualname__ = name
        return awaited()
