"""Warns where no prohibited call could show: `tool_calls` never found its key, or no trace had an agent's span."""

from collections.abc import Iterable, Iterator, Sequence

from cueline.checks.base import BaseCheck
from cueline.engine.plan import Plan
from cueline.engine.warnings import add_warnings, results_of
from cueline.model.messages import Reply
from cueline.model.results import ScenarioResult
from cueline.model.tracing import NO_AGENT_SPANS
from cueline.model.verdict import Outcome
from cueline.support.errors import Problem
from cueline.support.secrets import redact


def warn_of_assumed_calls(played: Sequence[tuple[Plan, ScenarioResult]]) -> None:
    """`played` is a whole suite."""
    revealing = targets_that_revealed_calls(result for _, result in played)
    for plan, result in played:
        if result.target not in revealing and (warnings := list(warnings_of_assumed_calls(plan, result))):
            add_warnings(result, warnings, strict=plan.settings.strict)


def targets_that_revealed_calls(results: Iterable[ScenarioResult]) -> set[str]:
    """One response with the key shows that the expression is right for its target."""
    return {
        result.target
        for result in results
        if any(reply.tool_calls is not None and reply.calls_assumed is None for reply in _replies(result))
    }


def _replies(result: ScenarioResult) -> Iterator[Reply]:
    return (turn.reply for run in result.runs for turn in run.turns if turn.reply is not None)


def warnings_of_assumed_calls(plan: Plan, result: ScenarioResult) -> Iterator[Problem]:
    """Those that the result gets if its target revealed no calls in the whole suite."""
    if not (expression := next((reply.calls_assumed for reply in _replies(result) if reply.calls_assumed), None)):
        return
    message = redact(
        f"no response in this whole run had what 'tool_calls' ({expression}) looks for, so this check could not "
        "have seen a call. Check the key's spelling, or add a scenario in which the agent calls a tool."
    )
    if expression == NO_AGENT_SPANS:
        message = (
            "no trace in this whole run had a span of an agent, a model or a tool, so this check could not have seen "
            "a call. Instrument the agent's framework, or add a scenario in which the agent calls a tool."
        )
    expects = (*plan.scenario.expects(), *plan.settings.shared_checks)
    forbidding = [each for each in expects if isinstance(each.check, BaseCheck) and each.check.forbids_calls]
    for expect, checked in results_of(forbidding, result.runs):
        if checked.outcome is Outcome.PASSED:
            yield Problem(expect.location.file, expect.location.line, message)
