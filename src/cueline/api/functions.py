"""`cueline.run` and `cueline.assert_passes`."""

from collections import Counter
from collections.abc import Callable, Container, Coroutine, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

from cueline import running_test
from cueline.api import unchecked
from cueline.api.loop import block_on
from cueline.api.runner import Runner
from cueline.api.warnings import show_warnings
from cueline.formats.paths import name_in_project
from cueline.model.messages import Message
from cueline.model.results import Report
from cueline.model.scenario import Ask, Say, Scenario, Simulate
from cueline.model.settings import SETTING_NAMES
from cueline.project.config import Project, project_for_python
from cueline.project.last_failed import LastFailed
from cueline.project.matrix import Pairing
from cueline.reports.findings import distinct_warnings, titled, went_wrong
from cueline.reports.terminal.failures import explain
from cueline.reports.transcript import Transcript
from cueline.running_test import RunningTest
from cueline.support.errors import CheckFailed, NotChecked
from cueline.support.plain import json_text, plain

Scenarios = Scenario | Iterable[Scenario]
Log = Callable[[str], object]


@unchecked.must_be_awaited
async def run_async(scenarios: Scenarios, target: Any = None, *, log: Log | None = None, **settings: Any) -> Report:
    """The async form of `run`. `log`, such as `print`, gets the transcript line by line."""
    project, last_failed = project_for_python(settings.pop("profile", None)), settings.pop("last_failed", False)
    layer = project.valid_settings({**settings, "target": target})
    # Under pytest a call is only one test of a run, and pytest remembers which tests failed.
    remembers = last_failed or not running_test.current.file
    memory = LastFailed(project) if remembers else None
    return await run_with(project, _with_unique_ids(scenarios), [layer], log, memory=memory, last_failed=last_failed)


async def run_with(
    project: Project,
    scenarios: Sequence[Scenario],
    layers: Sequence[Mapping[str, Any]],
    log: Log | None = None,
    borrow: Container[str] = SETTING_NAMES,
    *,
    memory: LastFailed | None = None,
    last_failed: bool = False,
) -> Report:
    """Play scenarios with validated layers of settings. `borrow` names those to take from pytest's flags too."""
    test = running_test.current
    flags = {name: value for name, value in test.settings.items() if name in borrow}
    runner = Runner(project, project.valid_settings(flags), *layers)
    named = [_with_lasting_id(scenario, runner) for scenario in scenarios]
    entries = memory.select(runner.paired(named)) if memory and last_failed else runner.paired(named)
    report = await runner.run(entries, narrator=None if log is None else Transcript(log))
    if memory:
        memory.keep(report.scenarios)
    played = [entry.scenario if isinstance(entry, Pairing) else entry for entry in entries]
    return hand_over(report, lambda at: runner.settings_for(cast(Scenario, played[at])).strict, test)


def hand_over(report: Report, is_strict: Callable[[int], bool], test: RunningTest) -> Report:
    """Add a report to the results of a pytest test, or else show its warnings. `is_strict` gets a result's index."""
    if test.file:
        test.results += report.scenarios
        if failures := [at for at, result in enumerate(report.scenarios) if went_wrong(result)]:
            strict = any(map(is_strict, failures))
            return unchecked.must_be_read(report, report.scenarios[failures[0]], test, strict=strict)
    else:
        show_warnings(distinct_warnings(report.scenarios))
    return report


def _with_lasting_id(scenario: Scenario, runner: Runner) -> Scenario:
    """Name a scenario that is written in Python after its test. Further scenarios of that test get a number."""
    if not scenario.source.file.startswith("<") and not scenario.source.file.endswith(".py"):
        return scenario
    test, settings = running_test.current, runner.settings_for(scenario)
    id = f"{name_in_project(test.file, runner.project.root)}::{test.name}" if test.file else scenario.id
    said = [
        step.input if isinstance(step, Ask) else step.message for step in scenario.steps if isinstance(step, Ask | Say)
    ]
    said += [
        Message("user", f"{step.say} {step.goal} {step.facts}") for step in scenario.steps if isinstance(step, Simulate)
    ]
    key = json_text(plain([scenario.id, said, settings.context, settings.options]))
    numbers = test.conversations.setdefault(id, {})
    number = numbers.setdefault(key, len(numbers) + 1)
    return replace(scenario, id=id if number == 1 else f"{id} ~{number}")


def run(scenarios: Scenarios, target: Any = None, *, log: Log | None = None, **settings: Any) -> Report:
    """Play scenarios against `target`, and return the report. A failed check raises nothing: see `assert_passes`.

    `target` is a function, an agent object, a spec, or `None` for the config's. Other keywords are settings,
    except `profile`, which names one in the config, and `last_failed`, which plays only what did not pass last time.
    """
    __tracebackhide__ = True
    return block_on(run_async(scenarios, target, log=log, **settings))


def assert_passes_async(
    scenarios: Scenarios, target: Any = None, *, log: Log | None = None, **settings: Any
) -> Coroutine[Any, Any, Report]:
    """The async form of `assert_passes`."""

    async def play() -> Report:
        __tracebackhide__ = True
        return require_pass(await run_async(scenarios, target, log=log, **settings))

    return unchecked.until_awaited(play, "assert_passes_async")


def assert_passes(scenarios: Scenarios, target: Any = None, *, log: Log | None = None, **settings: Any) -> Report:
    """Like `run`, but raises `CheckFailed` if the agent was wrong, and `NotChecked` if that is not known."""
    __tracebackhide__ = True
    return require_pass(run(scenarios, target, log=log, **settings))


def require_pass(report: Report) -> Report:
    """Return the report if it passed. Otherwise raise `CheckFailed` or `NotChecked`."""
    __tracebackhide__ = True
    if report.passed:
        return report
    problems = [explain(result) for result in titled(report.scenarios) if went_wrong(result)]
    if not problems:
        cause = "every scenario was skipped" if report.scenarios else "there is no scenario"
        raise NotChecked(f"nothing was checked: {cause}.", report)
    raise (CheckFailed if report.summary.failed else NotChecked)("\n\n".join(problems), report)


def _with_unique_ids(scenarios: Scenarios) -> list[Scenario]:
    """Scenarios from several calls of `parse` can arrive with one id."""
    given = [scenarios] if isinstance(scenarios, Scenario) or not isinstance(scenarios, Iterable) else list(scenarios)
    seen: Counter[str] = Counter()
    unique = []
    for scenario in given:
        if not isinstance(scenario, Scenario):
            raise TypeError("expected scenarios. Read them with cueline.load(path) or cueline.parse(text).")
        seen[scenario.id] += 1
        count = seen[scenario.id]
        unique.append(scenario if count == 1 else replace(scenario, id=f"{scenario.id} ~{count}"))
    return unique
