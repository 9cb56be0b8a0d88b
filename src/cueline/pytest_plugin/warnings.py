"""Puts cueline's warnings into pytest's summary of warnings, once each."""

from collections.abc import Iterable
from warnings import WarningMessage

import pytest

from cueline.reports.text import defused, one_line
from cueline.support.errors import Problem


class CuelineWarning(UserWarning):
    """The label that pytest shows. It is never raised."""


def attach_warnings(report: pytest.TestReport | pytest.CollectReport, warnings: Iterable[Problem]) -> None:
    """As plain lists, which xdist passes from a worker to the controller."""
    if added := [[each.file, each.line, each.message] for each in warnings]:
        vars(report).setdefault("cueline_warnings", []).extend(added)


def record_warnings(config: pytest.Config, reports: Iterable[pytest.TestReport]) -> None:
    """Bypasses Python's warning filters, so that `strict` alone decides whether a warning fails a test."""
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
