"""Gathers the results of scenario items into the same report files that the command writes."""

from collections import Counter
from itertools import chain
from time import perf_counter

import pytest

from cueline.core.errors import UsageError
from cueline.core.results import Report, ScenarioResult
from cueline.core.verdict import worst
from cueline.pytest_plugin.flags import REPORT_FLAGS, flag
from cueline.pytest_plugin.results import attached
from cueline.reports.files import require_writable, write_report


class ReportWriter:
    def __init__(self, config: pytest.Config) -> None:
        folder = config.invocation_params.dir
        self._paths = {name: folder / flag(config, name) for name in REPORT_FLAGS if flag(config, name)}
        self._results: dict[str, list[ScenarioResult]] = {}
        self._started = perf_counter()
        try:
            for path in self._paths.values():
                require_writable(path)
        except UsageError as error:
            raise pytest.UsageError(str(error)) from None

    def pytest_runtest_logreport(self, report: pytest.TestReport | pytest.CollectReport) -> None:
        results = attached(report)
        if results and report.when == "teardown" and (played := self._results.get(report.nodeid)):
            played[0].outcome, played[0].reason = worst([played[0].outcome, results[0].outcome]), results[0].reason
        elif results:
            self._results[report.nodeid] = results

    pytest_collectreport = pytest_runtest_logreport

    def pytest_sessionfinish(self) -> None:
        results = sorted(chain(*self._results.values()), key=lambda result: (result.file.split("/"), result.line))
        # Python tests can play one scenario several times, but a report knows each result by its id and target.
        seen: Counter[tuple[str, str]] = Counter()
        for result in results:
            seen[key := (result.id, result.target)] += 1
            result.id += f" #{seen[key]}" if seen[key] > 1 else ""
        report = Report.of(results, perf_counter() - self._started)
        for name, path in self._paths.items():
            write_report(report, name, path)
