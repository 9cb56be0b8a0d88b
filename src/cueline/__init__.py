"""Test chat agents against the conversations you expect.

Names load on first use: pytest imports this package in every run, whether or not it tests an agent.
"""

from importlib import import_module

from cueline.lazy import lazy_names

TYPE_CHECKING = False

if TYPE_CHECKING:
    from cueline import checks, judges, targets, testing
    from cueline.api.functions import assert_passes, assert_passes_async, run, run_async
    from cueline.api.loading import load, parse
    from cueline.api.scoring import score, score_async
    from cueline.builder.chat import Chat, chat
    from cueline.builder.reliability import Reliability
    from cueline.builder.standalone import (
        assert_not_similar,
        assert_not_similar_async,
        assert_satisfies,
        assert_satisfies_async,
        assert_similar,
        assert_similar_async,
    )
    from cueline.model.messages import Reply, ToolCall, Usage
    from cueline.model.results import Report
    from cueline.model.scenario import Scenario
    from cueline.support.errors import CheckFailed, CuelineError, NotChecked, ScenarioError, UsageError

__all__ = [
    "Chat",
    "CheckFailed",
    "CuelineError",
    "NotChecked",
    "Reliability",
    "Reply",
    "Report",
    "Scenario",
    "ScenarioError",
    "ToolCall",
    "Usage",
    "UsageError",
    "assert_not_similar",
    "assert_not_similar_async",
    "assert_passes",
    "assert_passes_async",
    "assert_satisfies",
    "assert_satisfies_async",
    "assert_similar",
    "assert_similar_async",
    "chat",
    "checks",
    "judges",
    "load",
    "parse",
    "run",
    "run_async",
    "score",
    "score_async",
    "targets",
    "testing",
]

_SUBMODULES = ("checks", "judges", "targets", "testing")
_HOMES = {
    "api.functions": ("assert_passes", "assert_passes_async", "run", "run_async"),
    "api.loading": ("load", "parse"),
    "api.scoring": ("score", "score_async"),
    "builder.chat": ("Chat", "chat"),
    "builder.reliability": ("Reliability",),
    "builder.standalone": (
        "assert_not_similar",
        "assert_not_similar_async",
        "assert_satisfies",
        "assert_satisfies_async",
        "assert_similar",
        "assert_similar_async",
    ),
    "support.errors": ("CheckFailed", "CuelineError", "NotChecked", "ScenarioError", "UsageError"),
    "model.messages": ("Reply", "ToolCall", "Usage"),
    "model.results": ("Report",),
    "model.scenario": ("Scenario",),
}

if not TYPE_CHECKING:  # Otherwise type checkers would accept any misspelt name.
    _get, __dir__ = lazy_names(globals(), _HOMES)

    def __getattr__(name: str) -> object:
        if name == "__version__":
            return import_module("importlib.metadata").version("cueline")
        return import_module(f"cueline.{name}") if name in _SUBMODULES else _get(name)
