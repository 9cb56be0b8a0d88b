"""Warns at the end of a session if no call could show. pytest reports each item before the others have run."""

from collections.abc import Sequence

import msgspec
import pytest

from cueline.engine.assumed_calls import targets_that_revealed_calls, warnings_of_assumed_calls
from cueline.engine.plan import Plan
from cueline.engine.warnings import add_warnings
from cueline.model.results import ScenarioResult
from cueline.pytest_plugin.results import attach_warnings, attached
from cueline.support.errors import Problem


class _Pending(msgspec.Struct):
    warnings: list[Problem]
    strict: bool


_PENDING = pytest.StashKey[_Pending | None]()


def keep_pending(item: pytest.Item, plan: Plan, result: ScenarioResult) -> None:
    """Keeps the warnings that the item may get."""
    warnings = list(warnings_of_assumed_calls(plan, result))
    item.stash[_PENDING] = _Pending(warnings, plan.settings.strict) if warnings else None


def attach_pending(report: pytest.TestReport, item: pytest.Item) -> None:
    """Puts them on the item's report, since under xdist only the controller sees every result."""
    if pending := item.stash.get(_PENDING, None):
        vars(report)["cueline_pending"] = msgspec.json.encode(pending).decode()


def add_pending(reports: Sequence[pytest.TestReport]) -> list[str]:
    """Adds the warnings that hold. Returns the node ids of the items that `strict` turned into errors."""
    revealing = targets_that_revealed_calls(result for report in reports for result in attached(report))
    errors = []
    for report in (each for each in reports if hasattr(each, "cueline_pending")):
        pending = msgspec.json.decode(vars(report)["cueline_pending"], type=_Pending)
        [result] = attached(report)
        if result.target in revealing:
            continue
        outcome = result.outcome
        add_warnings(result, pending.warnings, strict=pending.strict)
        vars(report)["cueline_results"] = msgspec.json.encode([result]).decode()
        attach_warnings(report, pending.warnings)
        if result.outcome is not outcome:
            errors.append(report.nodeid)
    return errors
