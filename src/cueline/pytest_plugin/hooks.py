"""The plugin's hooks and fixtures. Every pytest run imports this file, so it imports the rest only when needed."""

import os
import sys
from collections.abc import Generator
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import pytest

from cueline import running_test
from cueline.pytest_plugin.flags import (
    ITEMS_CHANNEL,
    SETTINGS,
    add_flags,
    config_file,
    flag,
    given_settings,
    has_expected_items,
    named_reports,
    profile_name,
    target_warning,
)

PYTHON_RESULTS = pytest.StashKey[list[Any]]()
_USES_CUELINE = pytest.StashKey[bool]()
_LATE_ERRORS = pytest.StashKey[list[str]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    add_flags(parser)


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Marks earlier reports as unfinished, since a `conftest.py` may end the process before the session starts."""
    options = early_config.known_args_namespace
    only_prints = any(getattr(options, name, None) for name in ("help", "version", "markers"))
    if (named := named_reports(options)) and not only_prints and "PYTEST_XDIST_WORKER" not in os.environ:
        from cueline.pytest_plugin.reporting import start_reports

        start_reports(early_config, named, create=False)


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> None:
    """Leaves `--cueline-last-failed` to pytest's own memory, which has the tests that are written in Python too."""
    if flag(config, "last_failed"):
        if not hasattr(config.option, "lf"):
            raise pytest.UsageError("--cueline-last-failed needs pytest's cache. Leave out '-p no:cacheprovider'.")
        config.option.lf, config.option.last_failed_no_failures = True, "none"


def pytest_report_header(config: pytest.Config) -> list[str]:
    return [f"cueline profile: {name}"] if (name := profile_name(config)) else []


def pytest_configure(config: pytest.Config) -> None:
    """Reads the flags, and registers only the parts of the plugin that they need."""
    config.addinivalue_line("markers", "cueline: a scenario from a cueline file")
    config.stash[SETTINGS] = given_settings(config)
    outer, running_test.other_warnings = running_test.other_warnings, []
    config.add_cleanup(lambda: setattr(running_test, "other_warnings", outer))
    # Under xdist, only the controller sees every result.
    wanted = "GITHUB_ACTIONS" in os.environ or named_reports(config.option)
    if wanted and not hasattr(config, "workerinput"):
        from cueline.pytest_plugin.reporting import ReportWriter

        config.pluginmanager.register(ReportWriter(config), "cueline-reports")
    if (shard := flag(config, "shard")) is not None:
        from cueline.pytest_plugin.collection import Sharder

        config.pluginmanager.register(Sharder(shard), "cueline-shard")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_finish(session: pytest.Session) -> None:
    # An xdist controller collects nothing, and a worker that crashes cannot tell it afterwards.
    channel = getattr(session.config, "workerinput", {}).pop(ITEMS_CHANNEL, None)
    if channel is not None and has_expected_items(session.config):
        from msgspec.json import encode

        from cueline.pytest_plugin.running.expected_items import ExpectedItems

        channel.send(encode(ExpectedItems.of(session)))


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    """Collects the files whose names match `cueline_files`."""
    if not any(fnmatch(file_path.name.lower(), each.lower()) for each in parent.config.getini("cueline_files")):
        return None
    from cueline.pytest_plugin.collection import ScenarioFile

    return ScenarioFile.from_parent(parent, path=file_path)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, object, object]:
    """Gathers the results that a Python test produces, and fails the test if it left one unchecked."""
    __tracebackhide__ = True
    test = running_test.RunningTest(
        item.path,
        item.nodeid.partition("::")[2],
        item.config.stash[SETTINGS],
        config_file(item.config),
        flag(item.config, "profile"),
    )
    outer, running_test.current = running_test.current, test
    try:
        result = yield
    finally:
        running_test.current = outer
        if test.results:
            item.stash[PYTHON_RESULTS] = test.results
    if test.unasserted or test.unchecked:
        from cueline.pytest_plugin.unfinished import review

        failure = review(test, item)
        item.stash[PYTHON_RESULTS] = test.results
        if failure:
            pytest.fail(failure, pytrace=False)
    return result


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """Masks secrets in a test's report, and attaches its results and warnings."""
    errors = sys.modules.get("cueline.support.errors")
    if errors and call.excinfo and call.excinfo.errisinstance((errors.CuelineError, errors.CheckFailed)):
        from cueline.pytest_plugin.masking import hide_our_frames

        hide_our_frames(call.excinfo)
        item.stash[_USES_CUELINE] = True
    report = yield
    if PYTHON_RESULTS in item.stash:
        item.stash[_USES_CUELINE] = True
    if (report.sections or report.failed) and (_USES_CUELINE in item.stash or item.get_closest_marker("cueline")):
        from cueline.pytest_plugin.masking import mask

        mask(report)
    if PYTHON_RESULTS in item.stash:
        from cueline.pytest_plugin.results import attach

        attach(report, *item.stash[PYTHON_RESULTS])
        del item.stash[PYTHON_RESULTS]
    if running_test.other_warnings:
        from cueline.pytest_plugin.results import attach_warnings

        attach_warnings(report, running_test.other_warnings)
        running_test.other_warnings.clear()
    return report


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    if report.failed and hasattr(report, "cueline_results"):
        from cueline.pytest_plugin.masking import make_printable

        make_printable(report)


@pytest.hookimpl(wrapper=True)
def pytest_sessionfinish(session: pytest.Session) -> Generator[None, None, None]:
    """Adds the warnings of all tests to pytest's summary. As a wrapper, it does so before the reports are written."""
    terminal = session.config.pluginmanager.get_plugin("terminalreporter")
    if terminal is not None and not hasattr(session.config, "workerinput"):
        _add_warnings(session, [report for group in terminal.stats.values() for report in group])
    return (yield)


def _add_warnings(session: pytest.Session, reports: list[Any]) -> None:
    if any(hasattr(each, "cueline_pending") for each in reports):
        from cueline.pytest_plugin.running.assumed_calls import add_pending

        if errors := add_pending(reports):
            session.config.stash[_LATE_ERRORS] = errors
            session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
    if warned := [each for each in reports if hasattr(each, "cueline_warnings")]:
        from cueline.pytest_plugin.results import record_warnings

        record_warnings(session.config, warned)


def pytest_terminal_summary(terminalreporter: Any) -> None:
    reports = [report for group in terminalreporter.stats.values() for report in group]
    for nodeid in terminalreporter.config.stash.get(_LATE_ERRORS, ()):
        terminalreporter.write_line(f"cueline: error: {nodeid} has a warning, and 'strict' is set", red=True)
    if warning := target_warning(terminalreporter.config):
        terminalreporter.write_line(f"cueline: warning: {warning}", yellow=True)
    if compared := [report for report in reports if hasattr(report, "cueline_matrix_place")]:
        from cueline.pytest_plugin.matrix import write_table

        write_table(terminalreporter, compared)
    if replayed := [target for report in reports for target in getattr(report, "cueline_replayed", ())]:
        from cueline.reports.terminal.summary import replay_notice

        terminalreporter.write_line(f"cueline: {replay_notice(len(replayed), replayed)}", yellow=True)


def _configured(config: pytest.Config, setting: str) -> Any:
    from cueline.pytest_plugin.running.item_runner import item_runner_of

    return item_runner_of(config).configured(setting)


@pytest.fixture(scope="session")
def cueline_target(pytestconfig: pytest.Config) -> Any:
    """What scenario files are played against. Override it to return your agent, or a spec."""
    return _configured(pytestconfig, "target")


@pytest.fixture(scope="session")
def cueline_judge(pytestconfig: pytest.Config) -> Any:
    """What decides the semantic checks of scenario files. Override it to return a judge, a model or a spec."""
    return _configured(pytestconfig, "judge")
