"""Evaluates a scenario's checks on replies that no agent gave."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from sys import maxsize
from typing import Any, NamedTuple

from cueline.analysis.audit.mutations import Mutation
from cueline.analysis.audit.simulations import checks_of
from cueline.checks.base import BaseCheck, as_check
from cueline.checks.meaning import SemanticCondition
from cueline.engine.evaluate import GuardedJudge, evaluate
from cueline.engine.plan import Plan
from cueline.engine.script import script_of
from cueline.model.check import Context
from cueline.model.conversation import Conversation
from cueline.model.judging.judge import Question, question_key
from cueline.model.messages import Reply, as_history
from cueline.model.scenario import Expect
from cueline.model.verdict import Outcome, Verdict, all_of


class Replies(NamedTuple):
    """The replies of a whole conversation: those of `base`, but `changed` in the turn `at`."""

    base: Sequence[Reply | None]
    """One for each turn. `None` where it is not known."""
    at: int = maxsize
    changed: Reply | None = None


@dataclass(slots=True, eq=False)
class AuditedCheck:
    """One check of one turn, and what is known of it so far."""

    turn: int
    expect: Expect
    check: BaseCheck
    at_end: bool = False
    """It sees all the turns as one."""
    trusted: bool = False
    """It passes the good reply. If it does not, a failure on a mutated reply shows nothing."""
    can_fail: bool = False
    passed: list[Mutation] = field(default_factory=list)


class Evaluator:
    """Keeps one conversation and rewinds it as little as it can, so callers should go through the turns in order."""

    def __init__(self, plan: Plan, tools: frozenset[str] | None, first_state: Any = None) -> None:
        self.script = script_of(plan.scenario, plan.settings)
        self.checks = [
            [AuditedCheck(at, expect, as_check(expect.check)) for expect in checks_of(turn, has_model=bool(plan.user))]
            for at, turn in enumerate(self.script)
        ]
        if self.checks:
            last = len(self.checks) - 1
            self.checks[last] += [AuditedCheck(last, each, as_check(each.check), True) for each in plan.settings.at_end]
        self.judge_fault: str | None = None
        self._tools = tools
        self._as_written = plan.settings.history == "written"
        self._conversation = Conversation(as_written=self._as_written)
        self._conversation.first_state = first_state
        # `undo` keeps the scripted messages before an input, so each turn adds those that follow it.
        self._conversation.add_messages(self.script[0].before if self.script else ())
        self._replies = Replies(())
        self._judge = GuardedJudge(plan.judge, takes_guess=plan.settings.unsure == "guess", labels=plan.labels)
        self._verdicts: dict[tuple[int, str], Verdict] = {}
        # Equal histories get the same number, so that finding an earlier verdict does not hash the whole history.
        self._history_numbers: dict[tuple[int, str], int] = {}
        self._history_before_turn = [-1]

    async def verdict(self, audited: AuditedCheck, replies: Replies) -> Verdict:
        """The check's verdict in a conversation with these replies. The judge is never asked the same thing twice."""
        context = self.context(audited.turn, replies, since=0 if audited.at_end else None)
        if not isinstance(audited.check, SemanticCondition):
            return await evaluate(audited.check, context)
        # Once one criterion fails, the judge need not be asked about the others.
        verdicts = []
        for criterion in audited.check.criteria:
            verdicts.append(await evaluate(SemanticCondition(criterion), context))
            if verdicts[-1].outcome is Outcome.FAILED:
                break
        return all_of(verdicts)

    def context(self, last: int, replies: Replies, *, since: int | None = None) -> Context:
        """What the checks of the turn `last` see in a conversation with these replies."""
        conversation, before, numbers = self._conversation, self._replies, self._history_before_turn
        kept = last + 1 if replies.base is before.base else 0
        if replies.at != before.at or replies.changed is not before.changed:
            kept = min(kept, replies.at, before.at)
        self._replies = replies
        while len(conversation.turns) > kept:
            conversation.undo()
            numbers.pop()
        for at in range(len(conversation.turns), last + 1):
            turn = self.script[at]
            reply = (replies.changed if at == replies.at else replies.base[at]) or Reply(None)
            conversation.add_turn(turn.ask.input, reply, turn.ask.written)
            if at + 1 < len(self.script):
                conversation.add_messages(self.script[at + 1].before)
            answer = "" if self._as_written and turn.ask.written else repr(as_history(reply))
            numbers.append(self._history_numbers.setdefault((numbers[-1], answer), len(self._history_numbers)))
        return conversation.context(self._ask, self._tools, since=since)

    async def _ask(self, question: Question) -> Verdict:
        key = (self._history_before_turn[-2], question_key(replace(question, history=question.history[-1:])))
        if key not in self._verdicts:
            verdict = self._verdicts[key] = await self._judge(question)
            if verdict.outcome is Outcome.ERROR:
                self.judge_fault = verdict.reason or "the judge failed"
        return self._verdicts[key]
