"""A report that tells when it is first read, and from then on is an ordinary `Report`."""

import sys
import weakref
from collections.abc import Callable
from copy import copy
from dataclasses import make_dataclass
from typing import Any

from msgspec.structs import asdict

from cueline.model.results import Report, Summary


def watched(report: Report, on_read: Callable[[], object]) -> tuple[Report, Callable[[], bool]]:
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
