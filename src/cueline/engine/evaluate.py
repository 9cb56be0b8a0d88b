"""Evaluates one check, so that whatever goes wrong on the way is an `error` and never a pass."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import product

from cueline.checks.base import as_check
from cueline.checks.prohibitions import prohibitions_of_whole_texts, warnings_for_pass
from cueline.model.check import Check, Context, Turn
from cueline.model.judging.asked import asked_of
from cueline.model.judging.judge import Judge, Question
from cueline.model.judging.labels import NO_LABELS, Labels
from cueline.model.results import Asked, Judging
from cueline.model.verdict import Outcome, Verdict
from cueline.support.calling.faults import as_fault
from cueline.support.plain import clean_text


async def evaluate(check: Check, context: Context) -> Verdict:
    """The check's verdict on the latest reply. It raises only to stop the run."""
    try:
        verdict = await (check := as_check(check))(context.reply, context)
    except BaseException as error:
        return Verdict(Outcome.ERROR, f"the check could not be evaluated: {as_fault(error).message}")
    if verdict.outcome is Outcome.SKIPPED:
        # A skipped run exits with 0, so a check must not be able to excuse itself.
        return Verdict(Outcome.ERROR, f"the check gave no verdict: {verdict.reason or 'skipped'}")
    if verdict.passed and ((more := warnings_for_pass(check, context)) or verdict.warnings):
        verdict = replace(verdict, warnings=tuple(clean_text(each) for each in (*verdict.warnings, *more)))
    return verdict if verdict.reason.isascii() else replace(verdict, reason=clean_text(verdict.reason))


async def evaluate_on_long_turn(check: Check, context: Context, turns: Sequence[Turn]) -> Verdict:
    """`turns` are those that `context` has joined. A prohibition of a whole reply cannot find one in their text."""
    verdict = await evaluate(check, context)
    if verdict.passed and len(turns) > 1:
        for part, turn in product(prohibitions_of_whole_texts(as_check(check), context.reply), turns):
            if turn.reply.text is None:
                continue
            if (alone := await evaluate(part, replace(context, turns=(turn,)))).outcome is Outcome.FAILED:
                warning = f"it sees all the replies as one text, but one of them would fail it: {alone.reason}."
                return replace(verdict, warnings=(*verdict.warnings, f"{warning} Put it in 'always'."))
    return verdict


@dataclass(frozen=True, slots=True)
class GuardedJudge:
    """The judge as checks see it: it never raises, and it applies the settings `labels` and `unsure`."""

    judge: Judge
    takes_guess: bool
    labels: Labels = NO_LABELS
    tally: Judging = field(default_factory=Judging)
    asked: list[Asked] = field(default_factory=list)
    """The questions since this list was last cleared."""

    async def __call__(self, question: Question) -> Verdict:
        label = self.labels.verdict(question)
        self.tally.labelled += label is not None
        verdict = await self._judged(question) if label is None else label
        self.asked.append(asked_of(question, verdict, labelled=label is not None))
        if self.takes_guess and verdict.outcome is Outcome.UNSURE and verdict.guess is not None:
            outcome = Outcome.PASSED if verdict.guess else Outcome.FAILED
            return replace(verdict, outcome=outcome, reason=f"best guess: {verdict.reason}")
        return verdict

    async def _judged(self, question: Question) -> Verdict:
        try:
            verdict = await self.judge(question)
        except BaseException as error:
            return Verdict(Outcome.ERROR, f"the judge failed: {as_fault(error).message}")
        self._count(verdict)
        return verdict

    def _count(self, verdict: Verdict) -> None:
        self.tally.verdicts += 1
        self.tally.cached += verdict.cached
        if verdict.escalated is not None:
            self.tally.escalated = (self.tally.escalated or 0) + verdict.escalated
        if verdict.usage:
            self.tally.input_tokens += verdict.usage.input_tokens
            self.tally.output_tokens += verdict.usage.output_tokens
