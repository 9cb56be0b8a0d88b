"""Attaches results and warnings to pytest's reports, in forms that xdist can pass from a worker to the controller."""

from collections.abc import Iterable
from warnings import WarningMessage

import msgspec
import pytest

from cueline.model.results import ScenarioResult
from cueline.model.scenario import Scenario
from cueline.project.matrix import MatrixTarget
from cueline.project.specs import name_of
from cueline.reports.findings import with_several_targets
from cueline.reports.text import defused, one_line
from cueline.support.errors import Problem

SCENARIO = pytest.StashKey[Scenario]()
MATRIX_TARGET = pytest.StashKey[MatrixTarget]()
AnyReport = pytest.TestReport | pytest.CollectReport


def target_name_of(item: pytest.Item, target: object) -> str:
    """What results call the item's target. That is `target`, unless the item is one of a matrix."""
    return item.stash[MATRIX_TARGET].name if MATRIX_TARGET in item.stash else name_of(target)


def attach(report: AnyReport, *results: ScenarioResult, target: MatrixTarget | None = None) -> None:
    """Puts results on a report as JSON text, together with their warnings. `target` is an item's in a matrix."""
    if target or with_several_targets(results):
        vars(report)["cueline_matrix_place"] = target.place if target else 0
    replayed = [result.target for result in results if result.replayed]
    vars(report).update(cueline_results=msgspec.json.encode(results).decode(), cueline_replayed=replayed)
    attach_warnings(report, [warning for result in results for warning in result.warnings])


def attached(report: AnyReport) -> list[ScenarioResult]:
    """The results that `attach` put on a report."""
    return msgspec.json.decode(getattr(report, "cueline_results", "[]"), type=list[ScenarioResult])


class CuelineWarning(UserWarning):
    """The label that pytest shows. It is never raised."""


def attach_warnings(report: pytest.TestReport | pytest.CollectReport, warnings: Iterable[Problem]) -> None:
    """Puts warnings on a report as plain lists."""
    if added := [[each.file, each.line, each.message] for each in warnings]:
        vars(report).setdefault("cueline_warnings", []).extend(added)


def record_warnings(config: pytest.Config, reports: Iterable[pytest.TestReport]) -> None:
    """Shows each warning once. It bypasses Python's filters, so that only `strict` can make one fail a test."""
    first_tests: dict[tuple[str, int, str], str] = {}
    for report in sorted(reports, key=lambda report: report.nodeid):
        for file, line, message in vars(report)["cueline_warnings"]:
            first_tests.setdefault((file, line, message), report.nodeid)
    for (file, line, message), nodeid in sorted(first_tests.items()):
        warning = CuelineWarning(defused(one_line(message)))
        # An empty `line` keeps pytest from quoting the file, in which secrets are not masked.
        recorded = WarningMessage(warning, CuelineWarning, defused(one_line(file)), line, line="")
        config.hook.pytest_warning_recorded.call_historic(
            kwargs={"warning_message": recorded, "when": "runtest", "nodeid": nodeid, "location": None}
        )
