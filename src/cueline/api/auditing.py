"""Gets passing replies for a suite, and audits each scenario with them."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from cueline.analysis.audit.auditor import Auditor, blank_audit, good_replies, why_exempt
from cueline.analysis.audit.results import Audit, NotProbed, ScenarioAudit, Source
from cueline.analysis.audit.simulations import with_long_turns
from cueline.api.loop import block_on
from cueline.api.runner import Runner
from cueline.checks.base import as_check
from cueline.engine.plan import Plan
from cueline.model.results import RunResult
from cueline.model.scenario import Expect, Scenario
from cueline.model.target import Hooks, Run, capabilities_of
from cueline.model.tools import CannedFunctions
from cueline.model.verdict import Outcome
from cueline.project.config import Project
from cueline.project.matrix import with_first_target
from cueline.project.suite import Suite
from cueline.support.calling.calls import CallLimits, call_limits
from cueline.support.secrets import redacted

_MOST_OTHERS = 50


def audit(suite: Suite, project: Project, settings: Mapping[str, Any], *, min_score: float | None = None) -> Audit:
    """`settings` are validated flags. The agent is called only if they name a target or `around`."""
    # An audit must not write over a suite's recordings.
    kept = {key: value for key, value in project.settings.items() if key not in ("record", "record_missing")}
    project = replace(project, settings=with_first_target(kept))
    source: Source = "written"
    if "replay" in settings or "replay" in kept:
        source = "replay"
    elif "target" in settings or "around" in settings:
        source = "target"
    audits = block_on(_audit_all(suite.scenarios, project, settings, source))
    caught, probed = sum(each.caught for each in audits), sum(each.probed for each in audits)
    counts: dict[str, Any] = {"score": caught / probed if probed else None, "caught": caught, "probed": probed}
    result = Audit(replies=source, min_score=min_score, scenarios=audits, unreadable=list(suite.unreadable), **counts)
    return redacted(result)


async def _audit_all(
    scenarios: Sequence[Scenario], project: Project, settings: Mapping[str, Any], source: Source
) -> list[ScenarioAudit]:
    wanted = [each for each in scenarios if why_exempt(each) is None]
    runs = {} if source == "written" else await _best_runs(wanted, project, settings)
    texts = [(each.source, reply.text) for each in wanted for reply in good_replies(each, runs.get(each.id)) if reply]
    runner = Runner(project, settings)
    jobs = min((runner.settings_for(each).jobs for each in wanted), default=1)
    slots, under_way = asyncio.Semaphore(jobs), asyncio.Semaphore(jobs)

    async def audit_one(scenario: Scenario) -> ScenarioAudit:
        if reason := why_exempt(scenario):
            return _left_out(scenario, reason)
        # As a smoke test, one with no check gets a plan too.
        plan = runner.plan(replace(scenario, smoke=True))
        if not isinstance(plan, Plan):
            result = _left_out(scenario, "it sends nothing to the agent")
            result.error = scenario.why_untestable()
            return result
        call_limits.set(CallLimits(slots, plan.settings.timeout, plan.settings.retries))
        # The rows of one table share a source, and their replies may well suit each other.
        others = list(islice((text for place, text in texts if text and place != scenario.source), _MOST_OTHERS))
        run = runs.get(scenario.id)
        async with under_way:
            tools = await _target_tools(plan, run) if run and run.outcome is Outcome.PASSED else None
            if named := plan.settings.known_tools:
                tools = frozenset((*named, *(tools or ())))
            result = await Auditor(replace(plan, scenario=scenario), run, others, tools).audit()
        if run is not None and run.outcome is not Outcome.PASSED:
            result.error = result.error or f"the scenario does not pass as it is ({run.outcome})"
        return result

    try:
        return await asyncio.gather(*map(audit_one, scenarios))
    finally:
        await runner.close()


async def _target_tools(plan: Plan, run: RunResult) -> frozenset[str] | None:
    """The names of the target's tools, if a prohibition needs them and they can be known without another run."""
    checks = (
        as_check(step.check)
        for step in (*plan.scenario.steps, *plan.settings.shared_checks)
        if isinstance(step, Expect)
    )
    if not any(part.forbidden and part.check.is_about_calls for check in checks for part in check.all_parts):
        return None
    if plan.recording:
        recorded = plan.recording.run(run.number).tools
        return None if recorded is None else frozenset(recorded)
    # `around` may yield another target, and it must not be entered outside a run.
    if plan.settings.around is not None:
        return None
    target, _ = await plan.connect()
    return capabilities_of(target, Run(_hooks=Hooks(CannedFunctions(plan.scenario.tools)))).tools


async def _best_runs(
    scenarios: Sequence[Scenario], project: Project, settings: Mapping[str, Any]
) -> dict[str, RunResult]:
    report = await Runner(project, settings, {"required": 1, "stop_early": True}).run(scenarios)
    # `strict` changes only a scenario's outcome and not its runs', so a scenario with a warning is still audited.
    return {each.id: with_long_turns(max(each.runs, key=_turns_passed)) for each in report.scenarios if each.runs}


def _turns_passed(run: RunResult) -> tuple[bool, int]:
    return run.outcome is Outcome.PASSED, sum(turn.outcome is Outcome.PASSED for turn in run.turns)


def _left_out(scenario: Scenario, reason: str) -> ScenarioAudit:
    result = blank_audit(scenario)
    result.not_probed.append(NotProbed(result.file, result.line, "this scenario", reason))
    return result
