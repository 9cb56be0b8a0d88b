"""Carries results on pytest's reports. They go as text, which xdist passes from a worker to the controller."""

import msgspec
import pytest

from cueline.core.results import ScenarioResult
from cueline.core.scenario import Scenario
from cueline.core.verdict import Outcome

SCENARIO = pytest.StashKey[Scenario]()
AnyReport = pytest.TestReport | pytest.CollectReport


def attach(report: AnyReport, *results: ScenarioResult) -> None:
    replayed = sum(result.replayed for result in results)
    vars(report).update(cueline_results=msgspec.json.encode(results).decode(), cueline_replayed=replayed)


def attached(report: AnyReport) -> list[ScenarioResult]:
    return msgspec.json.decode(getattr(report, "cueline_results", "[]"), type=list[ScenarioResult])


def never_played(item: pytest.Item, reason: str) -> ScenarioResult:
    """For a test that left checks unrun. Without an entry, the report files would be all green."""
    file, _, name = item.nodeid.partition("::")
    line = (item.location[1] or 0) + 1
    return ScenarioResult(
        id=item.nodeid, target="", name=name, file=file, line=line, outcome=Outcome.ERROR, reason=reason, runs=[]
    )
