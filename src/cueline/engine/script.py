"""Groups a scenario's flat steps into turns, and adds the checks that apply to every turn."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from msgspec import Struct

from cueline.checks.base import BaseCheck, as_check
from cueline.model.check import Context
from cueline.model.messages import Message
from cueline.model.results import SIMULATION_ENDING, CheckResult, TurnResult
from cueline.model.scenario import Ask, Breakpoint, Expect, Say, Scenario, Simulate, Skip, Sleep
from cueline.model.settings import Settings
from cueline.model.verdict import Difference, Outcome, Verdict, holds
from cueline.support.plain import clean_text, plain

_NOT_RUN = Verdict(Outcome.SKIPPED, "not run")


@lru_cache(maxsize=256)
def _shared(text: str) -> str:
    return text


def _plain_difference(difference: Difference) -> Difference:
    return Difference(plain(difference.expected), plain(difference.actual), plain(difference.field))


class _Replies(BaseCheck):
    """The check of a smoke test."""

    async def __call__(self, value: Any, context: Context) -> Verdict:
        reply = context.reply
        calls = [
            each for each in reply.tool_calls or () if not (isinstance(each.result, dict) and "error" in each.result)
        ]
        cards = any(activity.get("attachments") for activity in reply.activities or ())
        something = (reply.text or "").strip() or calls or cards or (reply.response or {}).get("body")
        return holds(bool(something), "there is a reply", "the reply is empty")


class TurnScript(Struct, frozen=True):
    """One input, the scripted messages before it, and the steps after its reply."""

    before: tuple[Message, ...]
    ask: Ask
    steps: list[Expect | Sleep | Skip | Breakpoint]
    opening: tuple[Sleep | Skip | Breakpoint, ...] = ()
    """What comes before the scenario's first input."""
    simulation: Simulate | None = None
    """If set, `ask` only holds its place, and `steps` follow the last of its turns."""
    each_turn: Sequence[Expect] = ()
    """With a simulation: the checks for each of its turns."""
    speaker: str | None = None
    """Set for one turn of a simulation."""

    @property
    def expects(self) -> list[Expect]:
        return [step for step in self.steps if isinstance(step, Expect)]

    @property
    def expects_status(self) -> bool:
        return any(as_check(expect.check).expects_status for expect in self.expects)

    def result_of(self, expect: Expect, verdict: Verdict) -> CheckResult:
        """Holds only built-in types. An operand may be a subclass of `str`, which msgspec refuses to write."""
        outcome, location = verdict.outcome, expect.location
        return CheckResult(
            name=clean_text(expect.name),
            line=location.line,
            outcome=outcome,
            # Most reasons recur throughout a suite, and all results stay in memory.
            reason=_shared(clean_text(verdict.reason)),
            detail=clean_text(expect.detail),
            score=None if verdict.score is None else plain(verdict.score),
            guess=plain(verdict.guess) if outcome is Outcome.UNSURE else None,
            file=None if location.file == self.ask.location.file else location.file,
            differences=tuple(map(_plain_difference, verdict.differences)) if outcome is Outcome.FAILED else (),
        )

    def ending_of(self, verdict: Verdict) -> CheckResult:
        """The entry that says why a simulation ended."""
        until = self.simulation.until if self.simulation else None
        detail = clean_text(f"until {until.name} {until.detail}".strip()) if until else ""
        line, reason = self.ask.location.line, clean_text(verdict.reason)
        return CheckResult(name=SIMULATION_ENDING, line=line, outcome=verdict.outcome, reason=reason, detail=detail)

    def started(self) -> TurnResult:
        """The turn's result before its input is sent."""
        ask = self.ask
        written = None if ask.written is None else ask.written.text
        return TurnResult(
            line=ask.location.line,
            before=self.before,
            input=ask.input,
            written=written,
            reply=None,
            simulated=bool(self.speaker or self.simulation),
            speaker=self.speaker,
            checks=[],
            outcome=Outcome.SKIPPED,
        )

    def add_unchecked(self, result: TurnResult, others: int = 0) -> TurnResult:
        """Lists the checks that did not run in the result too. It starts with `others` that are not from `steps`."""
        if (done := len(result.checks) - others) < len(self.steps):
            result.checks += self.unchecked(self.expects[done:])
        return result

    def unchecked(self, expects: Sequence[Expect]) -> list[CheckResult]:
        """The entries for checks that did not run."""
        return [self.result_of(expect, _NOT_RUN) for expect in expects]

    def not_run(self) -> TurnResult:
        """The result of a turn whose input was never sent."""
        result = self.started()
        if self.simulation:
            result.checks = [*(self.result_of(each, _NOT_RUN) for each in self.each_turn), self.ending_of(_NOT_RUN)]
        return self.add_unchecked(result, len(result.checks))


def script_of(scenario: Scenario, settings: Settings) -> list[TurnScript]:
    """The scenario's turns. Each ends with the checks of `always`."""
    turns: list[TurnScript] = []
    said = list(settings.initial_messages)
    opening: list[Sleep | Skip | Breakpoint] = []
    for step in scenario.steps:
        if isinstance(step, Say):
            said.append(step.message)
        elif isinstance(step, Ask):
            turns.append(TurnScript(tuple(said), step, [], () if turns else tuple(opening)))
            said.clear()
        elif isinstance(step, Simulate):
            ask = Ask(Message("user", step.say or ""), step.location)
            each_turn = [*_smoke_check(scenario, ask), *settings.always]
            turns.append(TurnScript(tuple(said), ask, [], () if turns else tuple(opening), step, each_turn))
            said.clear()
        elif turns or isinstance(step, Expect):
            turns[-1].steps.append(step)
        else:
            opening.append(step)
    for turn in turns:
        if turn.simulation is None:
            turn.steps.extend((*_smoke_check(scenario, turn.ask), *settings.always))
    return turns


def _smoke_check(scenario: Scenario, ask: Ask) -> tuple[Expect, ...]:
    return (Expect(_Replies(), "Replies", "", ask.location),) if scenario.smoke else ()
