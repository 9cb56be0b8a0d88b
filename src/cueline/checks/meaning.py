"""Checks about meaning, which the judge decides."""

import re
from copy import copy
from dataclasses import replace
from typing import Any, ClassVar, Literal

from cueline.checks.base import BaseCheck, uses_judge
from cueline.checks.placeholders import Filled
from cueline.checks.tools.calls import HIDDEN_CALLS
from cueline.checks.values import described, incomplete_trace, no_text, searched_text, subject
from cueline.model.check import Check, Context
from cueline.model.judging.judge import Question
from cueline.model.judging.labels import Labels
from cueline.model.verdict import Outcome, Verdict, all_of, any_of, nothing_to_check

_BULLET = re.compile(r"^\s*(?:[-*+•]|\d{1,2}[.)])(?:\s+|$)")


def _lines(text: str) -> list[str]:
    return [criterion for line in text.splitlines() if (criterion := _BULLET.sub("", line).strip())]


class _Judged(BaseCheck):
    kind: Literal["condition", "similar", "grounded"]

    def __init__(self, text: str) -> None:
        if not isinstance(text, str):
            raise TypeError(f"{self.name} takes a sentence, not {text!r}.")
        self.detail = text.strip()
        self.items = [text]
        self.criteria = self._criteria(text)
        self._combine = all_of
        if not any(self.criteria):
            raise ValueError(f"{self.name} has nothing to judge. Write a sentence for it.")

    def _criteria(self, text: str) -> list[str]:
        return [text.strip()]

    @property
    def uses_judge(self) -> bool:
        return True

    def for_prohibition(self) -> BaseCheck:
        any_line = copy(self)
        any_line._combine = any_of
        return any_line

    async def __call__(self, value: Any, context: Context) -> Verdict:
        if (text := searched_text(value, context)) is None:
            return no_text(context)
        if not text.strip():
            # Silence would meet every "does not mention".
            return nothing_to_check(f"{subject(context)} is empty")
        verdicts = []
        for criterion in self.criteria:
            calls = tuple(context.reply.tool_calls or ())
            question = Question(
                self.kind, criterion, text, history=context.history, tool_calls=calls, field=context.field
            )
            verdict = await self._ask(question, context)
            if len(self.criteria) > 1:
                verdict = replace(verdict, reason=f'"{criterion}": {verdict.reason or verdict.outcome}')
            verdicts.append(verdict)
        verdict = self._combine(verdicts)
        if context.field is None:
            return verdict
        return replace(verdict, reason=f"{described(value, context)}: {verdict.reason or verdict.outcome}")

    async def _ask(self, question: Question, context: Context) -> Verdict:
        return await context.judge(question)


def needs_judge(check: Check, labels: Labels) -> bool:
    """Whether the check has a question for the judge that these labels do not answer for any reply."""
    if not uses_judge(check):
        return False
    if isinstance(check, _Judged):
        criteria = [""] if check.kind == "grounded" else check.criteria
        return any((check.kind, criterion) not in labels.criteria for criterion in criteria)
    if labels.by_key and isinstance(check, BaseCheck) and check.parts:
        return any(needs_judge(part, labels) for part in check.parts)
    return True


class SemanticCondition(_Judged):
    """The judge says that the text meets the condition on each line. Under `Not`, it meets none."""

    names = ("SemanticCondition", "Condition")
    example: ClassVar[str] = "It apologises.\nIt confirms a refund."
    kind = "condition"

    def _criteria(self, text: str) -> list[str]:
        if not isinstance(text, Filled):
            return _lines(text)
        criteria = [" ".join(line.split()) for line in text.pieces(_lines)]
        if not all(criteria):
            raise ValueError(f"a blank cell leaves a line of {self.name} with nothing to judge. Fill the cell in.")
        return criteria


class SemanticSimilar(_Judged):
    """The judge says that the text says what this one says."""

    names = ("SemanticSimilar", "Similar")
    example: ClassVar[str] = "Your refund is on its way."
    kind = "similar"


class Grounded(_Judged):
    """The judge says that the reply claims nothing that the tool results of this turn and earlier ones do not support.

    What the user said may be repeated. Courtesy, offers and questions need no support. If this turn's calls or results
    are hidden, it is an `error`.
    """

    names = ("Grounded",)
    body = "none"
    kind = "grounded"
    example = ""
    trace_scope = "conversation"

    def __init__(self) -> None:
        super().__init__("The reply claims nothing that the tool results do not support.")
        self.detail = ""

    def for_prohibition(self) -> BaseCheck:
        return self

    async def __call__(self, value: Any, context: Context) -> Verdict:
        if (calls := context.reply.tool_calls) is None:
            return HIDDEN_CALLS
        if gap := incomplete_trace("conversation", context):
            return Verdict(Outcome.ERROR, gap)
        if missing := [call.name for call in calls if not call.has_result]:
            return Verdict(Outcome.ERROR, f"the target does not reveal the result of {missing[0]}.")
        return await super().__call__(value, context)

    async def _ask(self, question: Question, context: Context) -> Verdict:
        # The history may hold the written replies, which have no calls, so the calls are taken from the turns.
        earlier = [call for turn in context.turns[:-1] for call in turn.reply.tool_calls or () if call.has_result]
        verdict = await context.judge(replace(question, tool_calls=(*earlier, *question.tool_calls)))
        if verdict.outcome is not Outcome.ERROR or not earlier:
            return verdict
        # Older recordings hold a verdict on this turn's calls alone. With less evidence a failure may be wrong, so
        # `Not` must not turn it into a pass.
        narrower = await context.judge(question)
        return verdict if narrower.outcome is Outcome.ERROR else replace(narrower, negatable=narrower.passed)
