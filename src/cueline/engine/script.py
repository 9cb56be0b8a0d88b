"""Groups a scenario's flat steps into turns, and adds the checks that apply to every turn."""

from dataclasses import dataclass
from typing import Any

from cueline.checks.base import BaseCheck
from cueline.core.checking import Context
from cueline.core.messages import Message
from cueline.core.results import CheckResult, TurnResult
from cueline.core.scenario import Ask, Expect, Say, Scenario
from cueline.core.settings import Settings
from cueline.core.verdict import Outcome, Verdict, holds

_NOT_RUN = Verdict(Outcome.SKIPPED, "not run")


class _Replies(BaseCheck):
    """The check of a smoke test."""

    async def __call__(self, value: Any, context: Context) -> Verdict:
        reply = context.reply
        return holds(bool((reply.text or "").strip() or reply.tool_calls), "there is a reply", "the reply is empty")


@dataclass(frozen=True, slots=True)
class TurnScript:
    before: tuple[Message, ...]
    ask: Ask
    expects: list[Expect]

    def result_of(self, expect: Expect, verdict: Verdict) -> CheckResult:
        return CheckResult(
            name=expect.name,
            line=expect.location.line,
            outcome=verdict.outcome,
            reason=verdict.reason,
            detail=expect.detail,
            score=verdict.score,
            file=None if expect.location.file == self.ask.location.file else expect.location.file,
        )

    def not_run(self) -> TurnResult:
        return TurnResult(
            line=self.ask.location.line,
            before=self.before,
            input=self.ask.input,
            written=None if self.ask.written is None else self.ask.written.text,
            reply=None,
            checks=[self.result_of(expect, _NOT_RUN) for expect in self.expects],
            outcome=Outcome.SKIPPED,
        )


def script_of(scenario: Scenario, settings: Settings) -> list[TurnScript]:
    turns: list[TurnScript] = []
    said = list(settings.initial_messages)
    for step in scenario.steps:
        if isinstance(step, Say):
            said.append(step.message)
        elif isinstance(step, Ask):
            turns.append(TurnScript(tuple(said), step, []))
            said.clear()
        else:
            turns[-1].expects.append(step)
    for turn in turns:
        if scenario.smoke:
            turn.expects.insert(0, Expect(_Replies(), "Replies", "", turn.ask.location))
        turn.expects.extend(settings.always)
    return turns
