"""Plays scenario items, and turns their results into pytest's."""

from collections.abc import Generator
from functools import partial
from pathlib import Path
from typing import Any

import pytest

from cueline.api.runner import Runner
from cueline.engine.plan import result_of
from cueline.model.results import ScenarioResult
from cueline.model.verdict import Outcome
from cueline.project.config import find_project
from cueline.project.suite import is_selected
from cueline.pytest_plugin.flags import PLAYER, SETTINGS, config_file, flag, report_on_sigterm
from cueline.pytest_plugin.internals import crash_of, fixtures_of, loop_fixture, variant_of
from cueline.pytest_plugin.results import MATRIX_TARGET, SCENARIO, attach, target_name_of
from cueline.pytest_plugin.running.assumed_calls import attach_pending
from cueline.pytest_plugin.running.lookahead import OverlapGroup
from cueline.pytest_plugin.running.scheduler import Scheduler
from cueline.reports.findings import findings
from cueline.reports.terminal.failures import explain
from cueline.support.errors import CuelineError
from cueline.support.secrets import redact

RESULT = pytest.StashKey[ScenarioResult]()


def item_runner_of(config: pytest.Config) -> "ItemRunner":
    """The session's one `ItemRunner`, which is registered as a plugin on first use."""
    if not config.pluginmanager.has_plugin(PLAYER):
        config.pluginmanager.register(ItemRunner(config), PLAYER)
    return config.pluginmanager.get_plugin(PLAYER)  # type: ignore[return-value]


class ItemRunner:
    """Runs scenario items. It starts later ones early where their fixtures allow it."""

    def __init__(self, config: pytest.Config) -> None:
        self._flags = config.stash[SETTINGS]
        folder = config.invocation_params.dir
        paths = [folder / argument.partition("::")[0] for argument in config.args]
        project = find_project(paths, config_file(config), flag(config, "profile"))
        self._given = project.valid_settings(self._flags)
        self.runner = Runner(project, self._given)
        self._schedulers: dict[object, Scheduler] = {None: Scheduler(self.runner)}
        self._group: OverlapGroup | None = None
        self._places: dict[pytest.Item, int] = {}
        self._durations: dict[pytest.Item, float] = {}
        self._to_release: set[tuple[Scheduler, object]] = set()
        self._serial_fixtures: dict[str, str] = {}
        # Items cannot start early in an xdist worker, which is not told its later items, or in a forked process.
        # In a debugger, a pause would count toward the other scenarios' timeouts.
        alone = any(config.getoption(name, False) for name in ("usepdb", "trace", "forked"))
        self._looks_ahead = not alone and not hasattr(config, "workerinput")
        self.unreported: dict[pytest.Item, ScenarioResult] = {}
        """After an interruption, the results of the items that had finished early."""
        if not hasattr(config, "workerinput"):
            report_on_sigterm(config)

    def configured(self, setting: str) -> Any:
        """A setting's value from the flags, or else from the config."""
        return self._flags.get(setting) or self.runner.project.settings.get(setting)

    def unplayed(self, item: pytest.Item, outcome: Outcome, reason: str) -> ScenarioResult:
        """The result of an item that did not run."""
        scenario = item.stash[SCENARIO]
        target = self._flags.get("target") or scenario.settings.get("target") or self.configured("target")
        return _with_variant(result_of(scenario, target_name_of(item, target), outcome, reason), item)

    def play(self, request: pytest.FixtureRequest, target: Any, judge: Any) -> None:
        """The body of a scenario's test function. It fails or skips the test unless the scenario passes."""
        item = request.node
        scenario = item.stash[SCENARIO]
        defaults = {"target": target, "judge": judge, "jobs": self.runner.project.settings.get("jobs", 1)}
        defaults = {name: each for name, each in defaults.items() if each is not None}
        try:
            result = self._result(item, self._scheduler_for(request, defaults), defaults)
        except CuelineError as error:
            result = result_of(scenario, target_name_of(item, target), Outcome.ERROR, redact(str(error)))
        item.stash[RESULT] = _with_variant(result, item)
        if result.outcome is Outcome.SKIPPED:
            (pytest.skip if scenario.xfail is None else pytest.xfail)(result.reason)
        if result.outcome is not Outcome.PASSED:
            pytest.fail(explain(result), pytrace=False)

    def _scheduler_for(self, request: pytest.FixtureRequest, defaults: dict[str, Any]) -> Scheduler:
        # A fixture's finalizers run last in, first out, so these come before its own teardown.
        holder = loop_fixture(request)
        if holder is not None and holder not in self._schedulers:
            runner = Runner(self.runner.project, self._given)
            self._schedulers[holder] = Scheduler(runner, request.getfixturevalue(holder.argname))
            holder.addfinalizer(lambda: self._schedulers.pop(holder).close())
        scheduler = self._schedulers[holder]
        for setting in ("target", "judge"):
            fixture = fixtures_of(request.node)[f"cueline_{setting}"][-1]
            if not isinstance(value := defaults.get(setting, ""), str) and (scheduler, fixture) not in self._to_release:
                self._to_release.add((scheduler, fixture))
                fixture.addfinalizer(partial(self._release, scheduler, fixture, value))
        return scheduler

    def _release(self, scheduler: Scheduler, fixture: object, value: object) -> None:
        self._to_release.remove((scheduler, fixture))
        if scheduler in self._schedulers.values():
            scheduler.release(value)

    def _result(self, item: pytest.Item, scheduler: Scheduler, defaults: dict[str, Any]) -> ScenarioResult:
        if self._group is None or item not in self._group:
            self._end_group()
            self._group = self._group_from(item)
        ahead = scheduler.has_started(item)
        try:
            if not ahead:
                # With -x the session may end at any item, so at most `jobs` items are started.
                most = self._jobs(item) - 1 if item.config.getoption("maxfail") else None
                others = self._group.take_with(item, most)
                ahead = bool(others)
                scheduler.start([item, *others], defaults)
            result = scheduler.result_of(item)
        except BaseException:
            # Ctrl-C, or another plugin's timeout. If pytest goes on, what was cut short starts again.
            for other in scheduler.cancel():
                self._group.put_back(other)
            raise
        if ahead:
            self._durations[item] = result.duration
        return result

    def _jobs(self, item: pytest.Item) -> int:
        layers = (self._given, item.stash[SCENARIO].settings, self.runner.project.settings)
        return next((int(layer["jobs"]) for layer in layers if "jobs" in layer), 1)

    def _group_from(self, item: pytest.Item) -> OverlapGroup:
        group = OverlapGroup(item)
        if self._looks_ahead and (jobs := self._jobs(item)) > 1:
            items = item.session.items
            self._places = self._places or {each: place for place, each in enumerate(items)}
            start = self._places.get(item, len(items)) + 1
            self._serial_fixtures |= group.extend(
                items, start, lambda other: SCENARIO in other.stash and self._jobs(other) == jobs
            )
        return group

    def _end_group(self) -> None:
        self._group = None
        for scheduler in self._schedulers.values():
            scheduler.clear()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self, item: pytest.Item, nextitem: pytest.Item | None) -> None:
        """Stops the scenarios that were started early, before their fixtures are torn down."""
        if self._group is None:
            return
        self._group.discard(item)
        if nextitem not in self._group:
            self._end_group()

    def pytest_keyboard_interrupt(self) -> None:
        for scheduler in self._schedulers.values():
            self.unreported |= {item: _with_variant(each, item) for item, each in scheduler.finished().items()}

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._serial_fixtures:
            listed = ", ".join(f"'{name}' ({scope} scope)" for name, scope in sorted(self._serial_fixtures.items()))
            terminalreporter.write_line(
                f"cueline: scenarios waited for one another because these fixtures are set up anew: {listed}. "
                'Give them scope="session" to let the scenarios overlap.',
                yellow=True,
            )

    def pytest_collection_modifyitems(self, config: pytest.Config, items: list[pytest.Item]) -> None:
        """Applies `--cueline-tag` and `--cueline-exclude-tag`."""
        tags, exclude_tags = flag(config, "tag"), flag(config, "exclude_tag")
        scenarios = {item: item.stash[SCENARIO] for item in items if SCENARIO in item.stash}
        if left_out := {item for item, each in scenarios.items() if not is_selected(each, None, tags, exclude_tags)}:
            config.hook.pytest_deselected(items=list(left_out))
            items[:] = [item for item in items if item not in left_out]

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        report = yield
        if RESULT in collector.stash:
            attach(report, collector.stash[RESULT])
        return report

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        """Attaches the scenario's result, and points the report at the scenario's file."""
        report = yield
        if SCENARIO not in item.stash:
            return report
        scenario = item.stash[SCENARIO]
        if report.when == "call" and RESULT in item.stash:
            result = item.stash[RESULT]
            del item.stash[RESULT]
            report.duration = self._durations.pop(item, report.duration)
            _point_at_scenario(report, item.path, result)
            attach_pending(report, item)
        elif report.passed:
            return report
        else:
            # pytest ended the item itself: a skip mark, a broken fixture, a timeout.
            outcome = Outcome.SKIPPED if report.skipped else Outcome.ERROR
            reason = scenario.skip or redact(report.longreprtext)
            result = self.unplayed(item, outcome, reason)
        if isinstance(report.longrepr, tuple):
            report.longrepr = (str(item.path), scenario.source.line, report.longrepr[2])
        attach(report, result, target=item.stash.get(MATRIX_TARGET, None))
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        # First, since after Ctrl-C this is where pytest tears the fixtures down.
        self._end_group()
        self._schedulers[None].close()


def _with_variant(result: ScenarioResult, item: pytest.Item) -> ScenarioResult:
    if variant := variant_of(item):
        # Results are known by id and target, and two parameters may well give functions of one name.
        result.target = f"{result.target}[{variant}]"
    return result


def _point_at_scenario(report: pytest.TestReport, path: Path, result: ScenarioResult) -> None:
    """Editors, `--tb=line` and the short summary all read the place of the crash."""
    if (crash := crash_of(report)) is None:
        return
    finding = findings(result)[0]
    # A check of the setting `always` may stand in the config, but pytest shows one file for an item.
    line = finding.line if finding.file == result.file else result.line
    crash.path, crash.lineno, crash.message = str(path), line, f"{result.outcome}: {finding.message}"
