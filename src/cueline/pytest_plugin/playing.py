"""Plays scenario items, and turns their results into pytest's."""

from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from cueline.api.config import find_config, valid_settings
from cueline.api.loop import block_on
from cueline.api.runner import Runner
from cueline.api.specs import name_of
from cueline.api.suite import is_selected
from cueline.core.errors import CuelineError
from cueline.core.results import ScenarioResult
from cueline.core.scenario import Scenario
from cueline.core.secrets import protect_environment, redact
from cueline.core.verdict import Outcome
from cueline.engine.plan import Plan, result_of
from cueline.engine.schedule import play_all
from cueline.pytest_plugin.flags import SETTINGS, flag
from cueline.pytest_plugin.results import attach
from cueline.reports.failures import explain

SCENARIO = pytest.StashKey[Scenario]()
RESULT = pytest.StashKey[ScenarioResult]()
_NAME = "cueline-player"


def player_of(config: pytest.Config) -> "Player":
    if not config.pluginmanager.has_plugin(_NAME):
        config.pluginmanager.register(Player(config), _NAME)
    return config.pluginmanager.get_plugin(_NAME)  # type: ignore[return-value]


class Player:
    def __init__(self, config: pytest.Config) -> None:
        self._flags = config.stash[SETTINGS]
        folder = config.invocation_params.dir
        paths = [folder / argument.partition("::")[0] for argument in config.args]
        explicit = flag(config, "config")
        self.runner = Runner(find_config(paths, explicit and Path(folder, explicit)), valid_settings(self._flags))

    def configured(self, setting: str) -> Any:
        return self._flags.get(setting) or self.runner.config.settings.get(setting)

    def play(self, item: pytest.Item, target: Any, judge: Any) -> None:
        scenario = item.stash[SCENARIO]
        defaults = {"target": target, "judge": judge, "jobs": self.runner.config.settings.get("jobs", 1)}
        defaults = {name: each for name, each in defaults.items() if each is not None}
        variant = callspec.id if (callspec := getattr(item, "callspec", None)) else ""
        try:
            result = block_on(self._play(scenario, defaults, variant))
        except CuelineError as error:
            result = result_of(scenario, name_of(target), Outcome.ERROR, redact(str(error)))
        if variant:
            # Results are known by id and target, and two parameters may well give functions of one name.
            result.target = f"{result.target}[{variant}]"
        item.stash[RESULT] = result
        if result.outcome is Outcome.SKIPPED:
            (pytest.skip if scenario.xfail is None else pytest.xfail)(result.reason)
        if result.outcome is not Outcome.PASSED:
            pytest.fail(explain(result), pytrace=False)

    async def _play(self, scenario: Scenario, defaults: dict[str, Any], variant: str) -> ScenarioResult:
        results: list[ScenarioResult] = []
        protect_environment()
        try:
            plan = self.runner.plan(scenario, defaults, variant)
            if not isinstance(plan, Plan):
                return plan
            await self.runner.open([plan])
            await play_all([plan], lambda _, result: results.append(result))
        finally:
            for value in defaults.values():
                await self.runner.release(value)
        return results[0]

    def pytest_collection_modifyitems(self, config: pytest.Config, items: list[pytest.Item]) -> None:
        tags, exclude_tags = flag(config, "tag"), flag(config, "exclude_tag")
        scenario_items = (item for item in items if SCENARIO in item.stash)
        if left_out := {
            item for item in scenario_items if not is_selected(item.stash[SCENARIO], None, tags, exclude_tags)
        }:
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
        report = yield
        if SCENARIO not in item.stash:
            return report
        scenario = item.stash[SCENARIO]
        if report.when == "call" and RESULT in item.stash:
            result = item.stash[RESULT]
            del item.stash[RESULT]
            _point_at_scenario(report, item.path, result)
        elif report.passed:
            return report
        else:
            # pytest ended the item itself: a skip mark, a broken fixture, a timeout.
            outcome = Outcome.SKIPPED if report.skipped else Outcome.ERROR
            reason = scenario.skip or redact(report.longreprtext)
            result = result_of(scenario, name_of(self.configured("target")), outcome, reason)
        if isinstance(report.longrepr, tuple):
            report.longrepr = (str(item.path), scenario.source.line, report.longrepr[2])
        attach(report, result)
        return report

    def pytest_sessionfinish(self) -> None:
        block_on(self.runner.close())


def _point_at_scenario(report: pytest.TestReport, path: Path, result: ScenarioResult) -> None:
    """Editors, `--tb=line` and the short summary all read the place of the crash."""
    if (crash := getattr(report.longrepr, "reprcrash", None)) is None:
        return
    line, reason = _first_problem(result)
    crash.path, crash.lineno, crash.message = str(path), line, f"{result.outcome}: {reason}"


def _first_problem(result: ScenarioResult) -> tuple[int, str]:
    for run in result.runs:
        for turn in run.turns:
            if turn.error is not None:
                return turn.line, turn.error
            for check in turn.checks:
                if check.outcome is result.outcome:
                    return (turn.line if check.file else check.line), f"{check.name}: {check.reason}"
        if run.reason:
            return result.line, run.reason
    return result.line, result.reason
