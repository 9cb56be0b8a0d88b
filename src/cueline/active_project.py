"""Lets the lower layers find the `Project` whose limits and checks apply. `Project.active()` sets it."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

variable: ContextVar[Any] = ContextVar("cueline_project", default=None)

find_default: Callable[[], Any] = lambda: None  # noqa: E731
"""Finds the project for code outside any, such as a check that a test makes. `project.config` provides it."""


def current() -> Any:
    """The project of this thread or task, or `None` if there is none."""
    return variable.get() or find_default()


def has_end_checks() -> bool:
    """Whether the config has `at_end`, so that a scenario needs no check of its own."""
    return bool((project := current()) and project.settings.get("at_end"))
