"""Lets the lower layers find the `Project` whose limits and checks apply. `Project.active()` sets it."""

from collections.abc import Callable, Mapping
from contextvars import ContextVar
from typing import Any

variable: ContextVar[Any] = ContextVar("cueline_project", default=None)

find_default: Callable[[], Any] = lambda: None  # noqa: E731
"""Finds the project for code outside any, such as a check that a test makes. `project.config` provides it."""


def current() -> Any:
    """The project of this thread or task, or `None` if there is none."""
    return variable.get() or find_default()


def has_end_checks(own: Mapping[str, Any]) -> bool:
    """Whether a file's `own` settings or the config have `at_end`, so that a scenario needs no check of its own."""
    return bool(own.get("at_end") or ((project := current()) and project.settings.get("at_end")))
