"""Warns where no prohibited call could show: `tool_calls` never found its key, or no trace had an agent's span."""

from collections.abc import Iterator, Sequence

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
    """`played` is a whole suite: one response with the key shows that the expression is right for its target."""
    with_key = {
        result.target
        for _, result in played
        if any(reply.tool_calls is not None and reply.calls_assumed is None for reply in _replies(result))
    }
    for plan, result in played:
        if result.target in with_key:
            continue
        if expression := next((reply.calls_assumed for reply in _replies(result) if reply.calls_assumed), None):
            add_warnings(result, _warnings(plan, result, expression), strict=plan.settings.strict)


def _replies(result: ScenarioResult) -> Iterator[Reply]:
    return (turn.reply for run in result.runs for turn in run.turns if turn.reply is not None)


def _warnings(plan: Plan, result: ScenarioResult, expression: str) -> Iterator[Problem]:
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
