"""`cueline.run` and `cueline.assert_passes`."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from cueline.api.config import Config, find_config, valid_settings
from cueline.api.loop import block_on
from cueline.api.runner import Runner
from cueline.core.errors import CheckFailed, NotChecked
from cueline.core.results import Report
from cueline.core.scenario import Scenario
from cueline.core.verdict import Outcome
from cueline.reports.failures import explain
from cueline.reports.transcript import Transcript

Scenarios = Scenario | Iterable[Scenario]
Log = Callable[[str], object]


async def run_async(scenarios: Scenarios, target: Any = None, *, log: Log | None = None, **settings: Any) -> Report:
    """Play scenarios against `target`: a function, an agent object, a spec, or `None` for the config's.

    `log`, such as `print`, gets the transcript line by line.
    """
    config = find_config()
    layer = valid_settings({**settings, "target": target})
    return await run_with(config, _with_unique_ids(scenarios), [layer], log)


async def run_with(
    config: Config, scenarios: Sequence[Scenario], layers: Sequence[Mapping[str, Any]], log: Log | None = None
) -> Report:
    return await Runner(config, *layers).run(scenarios, narrator=None if log is None else Transcript(log))


def run(scenarios: Scenarios, target: Any = None, *, log: Log | None = None, **settings: Any) -> Report:
    """The blocking form of `run_async`."""
    __tracebackhide__ = True
    return block_on(run_async(scenarios, target, log=log, **settings))


async def assert_passes_async(
    scenarios: Scenarios, target: Any = None, *, log: Log | None = None, **settings: Any
) -> Report:
    """Like `run_async`, but raises `CheckFailed` if the agent was wrong, and `NotChecked` if that is not known."""
    __tracebackhide__ = True
    return require_pass(await run_async(scenarios, target, log=log, **settings))


def assert_passes(scenarios: Scenarios, target: Any = None, *, log: Log | None = None, **settings: Any) -> Report:
    """The blocking form of `assert_passes_async`."""
    __tracebackhide__ = True
    return require_pass(run(scenarios, target, log=log, **settings))


def require_pass(report: Report) -> Report:
    __tracebackhide__ = True
    if report.passed:
        return report
    problems = [explain(result) for result in report.scenarios if result.outcome.rank < Outcome.SKIPPED.rank]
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
