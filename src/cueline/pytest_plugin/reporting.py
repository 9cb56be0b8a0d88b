"""Gathers the results of scenario items into the same reports that the command makes.

On GitHub Actions every pytest run loads this, so it imports the rest only once there is something to report.
"""

import sys
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any

import pytest

from cueline.pytest_plugin.flags import (
    ITEMS_CHANNEL,
    SETTINGS,
    flag,
    has_expected_items,
    named_reports,
    report_on_sigterm,
)

if TYPE_CHECKING:
    from cueline.model.results import Report
    from cueline.project.config import Project
    from cueline.pytest_plugin.running.expected_items import ExpectedItems

_CRASH = "???"
"""The phase that xdist gives the report on a worker's death."""


class ReportWriter:
    """Writes the report files and GitHub's annotations when the session ends."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._paths: dict[str, Path] = {}
        self._interrupted = False
        self._collection_failed = False
        self._reports: list[pytest.TestReport | pytest.CollectReport] = []
        self._sent_items: bytes | None = None
        self._started = perf_counter()
        self._started_at = datetime.now(UTC)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        self._paths = start_reports(self._config, named_reports(self._config.option))
        if self._paths:
            report_on_sigterm(self._config)

    def pytest_keyboard_interrupt(self) -> None:
        self._interrupted = True

    def pytest_runtest_logreport(self, report: pytest.TestReport | pytest.CollectReport) -> None:
        if hasattr(report, "cueline_results") or report.when == _CRASH:
            self._reports.append(report)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self._collection_failed |= report.failed
        self.pytest_runtest_logreport(report)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[ITEMS_CHANNEL] = channel = node.gateway.newchannel()
        channel.setcallback(self._keep_items)

    def _keep_items(self, sent: bytes) -> None:
        self._sent_items = self._sent_items or sent

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        # First, since xdist waits here for its workers, and SIGKILL may soon follow a SIGTERM.
        if not (self._paths or self._reports or self._sent_items or has_expected_items(self._config)):
            return
        from msgspec.json import decode

        from cueline.pytest_plugin.running.expected_items import ExpectedItems
        from cueline.reports.files import on_github, write_reports
        from cueline.reports.findings import went_wrong

        expected = decode(self._sent_items, type=ExpectedItems) if self._sent_items else ExpectedItems.of(session)
        project = self._project()
        if self._paths:
            report = self._report(project, expected)
            # A CI server takes a report with no test, or with only skipped ones, for a pass too.
            if self._stopped_early(session) and not any(map(went_wrong, report.scenarios)):
                report = _with_unfinished_entry(report)
            for problem in write_reports(report, self._paths, flag(self._config, "junit_style")):
                print(f"\ncueline: {problem}", file=sys.stderr)
                session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
        if on_github() and (report := self._report(project, expected, expected_failures=False)).scenarios:
            from cueline.reports import github
            from cueline.reports.terminal.screen import Screen

            screen = Screen(sys.stdout)
            # A command must start its line, and pytest's line of dots is still open.
            screen.verbatim(["", *github.annotations(report, project.root)])
            screen.show(github.append_summary(report))

    def _stopped_early(self, session: pytest.Session) -> bool:
        """If so, Python tests may be missing from the report, since their scenarios are known only once they run."""
        broke = session.exitstatus in (pytest.ExitCode.INTERNAL_ERROR, pytest.ExitCode.USAGE_ERROR)
        broke |= self._collection_failed
        crashed = any(each.when == _CRASH for each in self._reports)
        return self._interrupted or broke or crashed or bool(session.shouldfail or session.shouldstop)

    def _project(self) -> "Project":
        from cueline.project.config import Project
        from cueline.pytest_plugin.running.item_runner import item_runner_of
        from cueline.support.errors import UsageError

        # A broken config has failed the scenarios that need it, but their reports must still be written.
        with suppress(UsageError):
            return item_runner_of(self._config).runner.project
        return Project(self._config.rootpath)

    def _report(self, project: "Project", expected: "ExpectedItems", *, expected_failures: bool = True) -> "Report":
        """A Python test may fail a scenario on purpose, and pass. `expected_failures` keeps such results."""
        from msgspec.structs import replace

        from cueline.api.unchecked import was_unread
        from cueline.model.results import Report, RunKey, ScenarioResult
        from cueline.model.verdict import Outcome, worst
        from cueline.project.origin import origin_of
        from cueline.pytest_plugin.results import attached
        from cueline.reports.findings import went_wrong

        # With `--dist each`, every worker plays every test, and one's pass must not hide another's failure.
        apart = self._config.getoption("dist", None) == "each"
        by_test: dict[tuple[str, object], list[ScenarioResult]] = {}
        for sent in self._reports:
            test = (sent.nodeid, getattr(sent, "node", None) if apart else None)
            own = attached(sent)
            if not (expected_failures or sent.failed):
                own = [each for each in own if not went_wrong(each) or was_unread(each)]
            if sent.when == _CRASH:
                known = by_test.get(test) or filter(None, [expected.unplayed.get(sent.nodeid)])
                crashed = {"reason": sent.longreprtext, "interrupted": False}
                by_test[test] = [
                    replace(each, outcome=worst([each.outcome, Outcome.ERROR]), **crashed) for each in known
                ]
            elif own and sent.when == "teardown" and (played := by_test.get(test)):
                played[0].outcome, played[0].reason = worst([played[0].outcome, own[0].outcome]), own[0].reason
            else:
                by_test[test] = own
        reported = {nodeid for nodeid, _ in by_test}
        by_test |= {
            (nodeid, None): [replace(each)] for nodeid, each in expected.unplayed.items() if nodeid not in reported
        }
        # xdist reports in the order of finishing, but the first target of a matrix must stay the first.
        places = {nodeid: place for place, nodeid in enumerate(expected.unplayed)}
        tests = sorted(by_test, key=lambda test: places.get(test[0], len(places)))
        results = sorted(
            chain(*(by_test[test] for test in tests)), key=lambda result: (result.file.split("/"), result.line)
        )
        # Python tests can play one scenario several times, but a report knows each result by its id and target.
        seen: Counter[RunKey] = Counter()
        for result in results:
            seen[key := RunKey.of(result)] += 1
            result.id += f" #{seen[key]}" if seen[key] > 1 else ""
        origin = origin_of(project, self._config.stash[SETTINGS], started=self._started_at)
        report = Report.of(results, perf_counter() - self._started, project.prices, **origin)
        report.shard = expected.shard
        return report


def _with_unfinished_entry(report: "Report") -> "Report":
    from msgspec.structs import replace

    from cueline.reports.unfinished import unfinished_report

    entry = replace(
        unfinished_report().scenarios[0], reason="unfinished: pytest did not run all tests. See its output."
    )
    results = [*report.scenarios, entry]
    return replace(report, scenarios=results, summary=report.of(results).summary)


def start_reports(config: pytest.Config, named: dict[str, str], *, create: bool = True) -> dict[str, Path]:
    """The path of each named report. Its file now says "unfinished"."""
    if not named:
        return {}
    from cueline.reports.files import report_files
    from cueline.support.errors import UsageError

    try:
        paths = {name: config.invocation_params.dir / path for name, path in named.items()}
        return report_files(paths, prefix="--cueline-", create=create)
    except UsageError as error:
        raise pytest.UsageError(str(error)) from None
