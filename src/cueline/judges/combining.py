"""Judges made of other judges."""

from dataclasses import replace

from cueline.model.judging.judge import Judge, Question
from cueline.model.verdict import Outcome, Verdict
from cueline.targets.lifetime import Wrapper


class BandedJudge(Wrapper):
    """Decides by the score: at least `high` passes, at most `low` fails, and anything between is unsure."""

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


class Cascade(Wrapper):
    """Asks `first`, and then asks `second` only if `first` is unsure."""

    def __init__(self, first: Judge, second: Judge) -> None:
        # The second opens first, so that a missing key is reported before a model is downloaded.
        super().__init__(second, first)
        self._first, self._second = first, second

    async def __call__(self, question: Question) -> Verdict:
        first = await self._first(question)
        if first.outcome is not Outcome.UNSURE:
            return replace(first, escalated=False)
        second = await self._second(question)
        return replace(second, escalated=True, guess=first.guess if second.guess is None else second.guess)
