"""Reviews a Python test that would pass, though it left checks unrun or a failed report unread."""

import pytest

from cueline.api.unchecked import left_unchecked
from cueline.model.results import ScenarioResult
from cueline.model.verdict import Outcome
from cueline.reports.text import defused, visible
from cueline.running_test import RunningTest


def review(test: RunningTest, item: pytest.Item) -> str:
    """Adds what the test left to its results. Gives the reason to fail it, which is empty if there is none."""
    left = left_unchecked(test)
    for each in left:
        if each.result:
            each.result.warnings += (each.warning,)
    unawaited = [each for each in left if each.result is None]
    if test.unasserted or unawaited:
        is_error = bool(test.unasserted) or any(each.strict for each in unawaited)
        reason = "\n".join(test.unasserted.values()) or "a run was never awaited"
        entry = _never_played(item, Outcome.ERROR if is_error else Outcome.SKIPPED, reason)
        entry.warnings = tuple(dict.fromkeys(each.warning for each in unawaited))
        test.results.append(entry)
    strict = [defused(visible(str(each.warning))) for each in left if each.strict]
    heading = ["This test has a warning, and 'strict' is set."] if strict else []
    return "\n".join([*test.unasserted.values(), *heading, *strict])


def _never_played(item: pytest.Item, outcome: Outcome, reason: str) -> ScenarioResult:
    """Without an entry, the report files would be all green."""
    file, _, name = item.nodeid.partition("::")
    line = (item.location[1] or 0) + 1
    return ScenarioResult(
        id=item.nodeid, target="", name=name, file=file, line=line, outcome=outcome, reason=reason, runs=[]
    )
