"""Evaluates a scenario's checks on replies that no agent gave."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from cueline.analysis.audit.damage import Damage
from cueline.checks.base import BaseCheck, as_check
from cueline.checks.meaning import SemanticCondition
from cueline.engine.evaluate import GuardedJudge, evaluate
from cueline.engine.plan import Plan
from cueline.engine.script import script_of
from cueline.model.check import Context, Turn
from cueline.model.judge import Question, question_key
from cueline.model.messages import Message, Reply, in_history
from cueline.model.scenario import Expect
from cueline.model.verdict import Outcome, Verdict, all_of

Replies = Sequence[Reply | None]
"""One for each turn. `None` where it is not known."""


@dataclass(slots=True, eq=False)
class Probed:
    """One check of one turn, and what is known of it so far."""

    turn: int
    expect: Expect
    check: BaseCheck
    trusted: bool = False
    """It passes the good reply. Otherwise, its failing a damaged one shows nothing."""
    can_fail: bool = False
    passed: list[Damage] = field(default_factory=list)


class Evaluator:
    def __init__(self, plan: Plan) -> None:
        self.script = script_of(plan.scenario, plan.settings)
        self.checks = [
            [Probed(at, expect, as_check(expect.check)) for expect in turn.expects]
            for at, turn in enumerate(self.script)
        ]
        self.judge_fault: str | None = None
        self._keeps_written = plan.settings.history == "written"
        self._judge = GuardedJudge(plan.judge, takes_guess=plan.settings.unsure == "guess")
        self._verdicts: dict[str, Verdict] = {}

    async def verdict(self, probed: Probed, replies: Replies) -> Verdict:
        context = self._context(probed.turn, replies)
        if not isinstance(probed.check, SemanticCondition):
            return await evaluate(probed.check, context)
        # Line by line, since the first that fails saves the judge the rest.
        verdicts = []
        for criterion in probed.check.criteria:
            verdicts.append(await evaluate(SemanticCondition(criterion), context))
            if verdicts[-1].outcome is Outcome.FAILED:
                break
        return all_of(verdicts)

    async def _ask(self, question: Question) -> Verdict:
        if (key := question_key(question)) not in self._verdicts:
            verdict = self._verdicts[key] = await self._judge(question)
            if verdict.outcome is Outcome.ERROR:
                self.judge_fault = verdict.reason or "the judge failed"
        return self._verdicts[key]

    def _context(self, last: int, replies: Replies) -> Context:
        turns: list[Turn] = []
        history: list[Message] = []
        for at, script in enumerate(self.script[: last + 1]):
            reply = replies[at] or Reply(None)
            turns.append(Turn(script.ask.input, reply))
            history += [*script.before, in_history(script.ask.input)]
            if at == last:
                break
            history += script.remembered(reply, as_written=self._keeps_written)
        return Context(tuple(turns), tuple(history), self._ask)
