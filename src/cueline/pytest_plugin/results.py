"""Carries results on pytest's reports. They go as text, which xdist passes from a worker to the controller."""

import msgspec
import pytest

from cueline.model.results import ScenarioResult
from cueline.model.scenario import Scenario
from cueline.pytest_plugin.warnings import attach_warnings

SCENARIO = pytest.StashKey[Scenario]()
AnyReport = pytest.TestReport | pytest.CollectReport


def attach(report: AnyReport, *results: ScenarioResult) -> None:
    replayed = sum(result.replayed for result in results)
    vars(report).update(cueline_results=msgspec.json.encode(results).decode(), cueline_replayed=replayed)
    attach_warnings(report, [warning for result in results for warning in result.warnings])


def attached(report: AnyReport) -> list[ScenarioResult]:
    return msgspec.json.decode(getattr(report, "cueline_results", "[]"), type=list[ScenarioResult])
