"""Finds the checks of later turns that a changed reply could fail, so that the audit need not try them all."""

from collections.abc import Sequence

from cueline.analysis.audit import traits
from cueline.analysis.audit.evaluator import AuditedCheck, Evaluator, Replies
from cueline.checks.tools.order import FunctionBefore
from cueline.model.messages import Reply


class LaterChecks:
    """The trusted checks that look at earlier turns. A check in `always` is one group with an entry for each turn."""

    def __init__(self, evaluator: Evaluator, good: Sequence[Reply | None]) -> None:
        self._evaluator, self._good = evaluator, good
        self._groups: dict[int, list[AuditedCheck]] = {}
        self._first_turns: dict[int, int | None] = {}
        for each in (each for turn in evaluator.checks for each in turn):
            if each.trusted and (each.at_end or traits.may_look_back(each.check)):
                self._groups.setdefault(id(each.check), []).append(each)

    def drop_those_that_failed(self) -> None:
        """Keeps only the checks that are not yet known to be able to fail."""
        groups = {key: [each for each in group if not each.can_fail] for key, group in self._groups.items()}
        self._groups = {key: group for key, group in groups.items() if group}

    async def affected_by(self, replies: Replies) -> list[AuditedCheck]:
        """The checks after the changed turn whose verdicts may change, in the order of their turns."""
        found = [
            each
            for group in self._groups.values()
            if group[-1].turn > replies.at and not await self._still_passes(group[0], replies)
            for each in group
            if each.turn > replies.at
        ]
        return sorted(found, key=lambda each: (each.turn, self._evaluator.checks[each.turn].index(each)))

    async def _still_passes(self, audited: AuditedCheck, replies: Replies) -> bool:
        check, good = audited.check, self._good[replies.at]
        if check.uses_judge or not traits.ignores_text(check) or not good or not replies.changed:
            return False
        if good.tool_calls == replies.changed.tool_calls:
            return True
        # Later calls depend only on the turn in which the required tool is first called.
        if not isinstance(check, FunctionBefore) or await self._first_turn(check) == replies.at:
            return False
        return (await self._evaluator.verdict(AuditedCheck(replies.at, audited.expect, check), replies)).passed

    async def _first_turn(self, check: FunctionBefore) -> int | None:
        if id(check) not in self._first_turns:
            context = self._evaluator.context(0, Replies(self._good)).with_literal(check.literal)
            calls = ((at, call) for at, reply in enumerate(self._good) if reply for call in reply.tool_calls or ())
            turns = [at for at, call in calls if (await check.first.matches(call, context)).passed]
            self._first_turns[id(check)] = min(turns, default=None)
        return self._first_turns[id(check)]
