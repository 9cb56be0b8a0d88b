"""Adds the table of a matrix's targets to pytest's summary."""

from collections.abc import Iterable
from typing import Any

import pytest

from cueline.model.results import Report
from cueline.pytest_plugin.results import attached
from cueline.pytest_plugin.running.item_runner import item_runner_of
from cueline.reports.lines import plain_text
from cueline.reports.terminal.summary import target_lines
from cueline.support.errors import UsageError


def write_table(terminal: Any, reports: Iterable[pytest.TestReport]) -> None:
    """`reports` are those with results of a matrix, in any order."""
    try:
        runner = item_runner_of(terminal.config).runner
    except UsageError:
        return
    # Python tests that bring their own targets have no matrix in common.
    if not runner.has_matrix:
        return
    ordered = sorted(reports, key=lambda report: vars(report)["cueline_matrix_place"])
    # A report on a teardown has no runs, and an attempt that another plugin repeats does not count.
    played = (each for each in ordered if each.when != "teardown" and str(each.outcome) != "rerun")
    report = Report.of((result for each in played for result in attached(each)), prices=runner.project.prices)
    if table := plain_text(target_lines(report)):
        terminal.write_sep("=", "cueline targets")
        terminal.write_line(table)
