"""Notes what a pytest test left unchecked: checks that never ran, runs not awaited, and failed reports not read."""

import gc
import sys
import weakref
from collections.abc import Awaitable, Callable, Coroutine
from copy import copy
from dataclasses import dataclass, make_dataclass
from functools import update_wrapper
from pathlib import Path
from types import FunctionType, MethodType
from typing import Any, TypeVar, cast

from msgspec.structs import asdict

from cueline import running_test
from cueline.formats.paths import name_in_project
from cueline.model.results import Report, ScenarioResult, Summary
from cueline.project.config import project_for_python
from cueline.running_test import RunningTest
from cueline.support.errors import Problem
from cueline.support.secrets import redact

T = TypeVar("T")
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


def note(token: object, reason: str) -> None:
    """Make the running test fail with `reason`, unless `settle(token)` is called before it ends."""
    if running_test.current.file:
        running_test.current.unasserted[token] = reason


def settle(token: object) -> None:
    """Undo `note`, since the checks have run."""
    running_test.current.unasserted.pop(token, None)


def until_awaited(start: Callable[[], Awaitable[T]], place: object) -> Coroutine[Any, Any, T]:
    """A coroutine that awaits `start()`. The running test fails if it never awaits the coroutine."""

    async def awaited() -> T:
        __tracebackhide__ = True
        try:
            return await start()
        finally:
            settle(start)

    note(start, f"{place}: this call was never awaited, so its checks did not run. Add 'await'.")
    return awaited()


def left_unchecked(test: RunningTest) -> list[Unchecked]:
    """The runs to warn about, once the test has returned."""
    if any(each.is_kept() for each in test.unchecked.values()):
        gc.collect()  # A reference cycle keeps a report that nobody can read.
    return [each for each in test.unchecked.values() if not each.is_kept()]


def must_be_read(report: Report, failure: ScenarioResult, test: RunningTest, *, strict: bool) -> Report:
    """A copy of the report for the test. It counts as unchecked until the test reads it."""
    token = object()
    report, is_kept = _watched(report, on_read=lambda: test.unchecked.pop(token, None))
    message = redact(f"'{failure.name}' did not pass, but {test.name} {_UNREAD}")
    test.unchecked[token] = Unchecked(Problem(failure.file, failure.line, message), strict, failure, is_kept)
    return report


def was_unread(result: ScenarioResult) -> bool:
    """Whether the result has the warning of `must_be_read`. If so, its test did not expect the failure."""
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
        project, token, name = project_for_python(keywords.get("profile")), object(), self._function.__qualname__
        message = f"{name} was never awaited, so its checks did not run. Add 'await'."
        warning = Problem(name_in_project(Path(caller.f_code.co_filename), project.root), caller.f_lineno, message)
        test.unchecked[token] = Unchecked(warning, project.is_strict(test.settings, keywords))

        async def awaited() -> Any:
            __tracebackhide__ = True
            try:
                return await self._function(*args, **keywords)
            finally:
                test.unchecked.pop(token, None)

        # Python's own warning about a coroutine that was never awaited gives this name.
        awaited.__qualname__ = name
        return awaited()


def _watched(report: Report, on_read: Callable[[], object]) -> tuple[Report, Callable[[], bool]]:
    """Gives a copy of the report, and a function that says whether that copy still exists unread."""
    summary = _WatchedSummary(report.summary, on_read)
    reference = weakref.ref(summary)
    fields: dict[str, Any] = {**asdict(report), "summary": summary}
    return _WatchedReport(**fields), lambda: reference() is not None


class _WatchedSummary:
    """Acts as a dataclass, since msgspec asks those for their fields, but encodes a struct without any call."""

    __slots__ = ("__weakref__", "on_read", "real")
    __dataclass_fields__ = vars(make_dataclass("Summary", Summary.__struct_fields__))["__dataclass_fields__"]

    def __init__(self, real: Summary, on_read: Callable[[], object]) -> None:
        self.real, self.on_read = real, on_read

    def __getattr__(self, name: str) -> Any:
        self.on_read()
        return getattr(self.real, name)


class _WatchedReport(Report):
    def __getattribute__(self, name: str) -> Any:
        # asyncio and `isinstance` ask any object for its class.
        return Report if name == "__class__" else getattr(_read(self), name)

    def __repr__(self) -> str:
        # asyncio describes a task's result through reprlib, though nobody asked to see it.
        return "Report(...)" if sys._getframe(1).f_globals.get("__name__") == "reprlib" else repr(_read(self))

    def __eq__(self, other: object) -> bool:
        return _read(self) == other

    def __ne__(self, other: object) -> bool:
        return _read(self) != other

    def __copy__(self) -> Any:
        return copy(_read(self))


def _read(report: Report) -> Report:
    summary = object.__getattribute__(report, "summary")
    if type(summary) is _WatchedSummary:
        summary.on_read()
        report.summary = summary.real
    report.__class__ = Report
    return report
