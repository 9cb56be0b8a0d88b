"""Judges made of other judges."""

from contextlib import AsyncExitStack
from dataclasses import replace
from typing import Any, Self

from cueline.model.judge import Judge, Question
from cueline.model.verdict import Outcome, Verdict
from cueline.targets.lifetime import Wrapper


class BandedJudge(Wrapper):
    """Decides anew by the score: a pass from `high` up, a failure from `low` down, and unsure between."""

    def __init__(self, judge: Judge, low: float, high: float) -> None:
        super().__init__(judge)
        self._judge, self._low, self._high = judge, low, high

    async def __call__(self, question: Question) -> Verdict:
        verdict = await self._judge(question)
        if (score := verdict.score) is None or verdict.outcome is Outcome.ERROR:
            return verdict
        outcome = Outcome.PASSED if score >= self._high else Outcome.FAILED if score <= self._low else Outcome.UNSURE
        if outcome is verdict.outcome:
            return verdict
        reason = f"{verdict.reason} With a score of {score:.3f}, 'unsure_band' makes it {outcome}."
        return replace(verdict, outcome=outcome, reason=reason.strip(), guess=verdict.leaning)


class Cascade:
    """Asks `second` only what `first` is unsure of."""

    def __init__(self, first: Judge, second: Judge) -> None:
        self._first, self._second = first, second
        self._stack = AsyncExitStack()

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            # The second goes first, so that a missing key is named before a model is downloaded.
            for judge in (self._second, self._first):
                await stack.enter_async_context(Wrapper(judge))
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, *exception: Any) -> None:
        await self._stack.aclose()

    async def __call__(self, question: Question) -> Verdict:
        first = await self._first(question)
        if first.outcome is not Outcome.UNSURE:
            return replace(first, escalated=False)
        second = await self._second(question)
        return replace(second, escalated=True, guess=first.guess if second.guess is None else second.guess)
