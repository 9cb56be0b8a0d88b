"""How well a judge's verdicts agree with labels. `--json` writes a `Calibration`, so this is a stored format."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from cueline.formats.cases import Case
from cueline.model.results import ScenarioResult
from cueline.model.verdict import Outcome
from cueline.support.intervals import wilson

FORMAT = 1


class JudgedCase(Struct, frozen=True, kw_only=True):
    id: str
    line: int
    category: str
    reply: str
    criterion: str
    label: bool
    outcome: Outcome
    guess: bool | None
    score: float | None
    reason: str

    @property
    def false_pass(self) -> bool:
        return self.outcome is Outcome.PASSED and not self.label

    @property
    def false_fail(self) -> bool:
        return self.outcome is Outcome.FAILED and self.label


class Share(Struct, frozen=True):
    count: int
    total: int
    interval: tuple[float, float]
    """The 95% Wilson interval."""


class Figures(Struct, frozen=True):
    accuracy: Share
    """Of all cases, so that an error is never right."""
    false_passes: Share
    """Of the false cases that got a verdict: counting errors here would make a broken judge look safe."""
    false_fails: Share
    """Of the true cases that got a verdict."""
    unsure: Share
    """Of the cases that got a verdict."""
    errors: int


class Band(Struct, frozen=True):
    low: float
    high: float
    figures: Figures
    """What the same verdicts come to under this band."""


class Advice(Struct, frozen=True, kw_only=True):
    false_pass_rate: float
    scored: int
    """The verdicts that a band can move."""
    false_cases_needed: int
    """The fewest whose interval, with no false pass among them, ends at or below the rate."""
    band: Band | None


class Calibration(Struct, kw_only=True):
    format: int = FORMAT
    judge: str
    file: str
    overall: Figures
    categories: dict[str, Figures]
    advice: Advice | None = None
    cases: list[JudgedCase]

    @property
    def exit_code(self) -> int:
        return 3 if self.overall.errors else 0

    @property
    def misses(self) -> list[JudgedCase]:
        """False passes, then false fails, each with the most confident first."""
        wrong = [case for case in self.cases if case.false_pass or case.false_fail]
        return sorted(wrong, key=lambda case: (case.label, -_confidence(case)))


def _confidence(case: JudgedCase) -> float:
    # A verdict with no score admits no doubt, and no band will catch it.
    if case.score is None:
        return 1.0
    return case.score if case.guess else 1 - case.score


def judged(case: Case, result: ScenarioResult) -> JudgedCase:
    turns = [turn for run in result.runs for turn in run.turns]
    check = next((check for turn in turns for check in turn.checks if check.outcome is result.outcome), None)
    faults = [result.reason, *(run.reason for run in result.runs), *(turn.error for turn in turns)]
    guesses = {Outcome.PASSED: True, Outcome.FAILED: False, Outcome.UNSURE: check.guess if check else None}
    return JudgedCase(
        id=case.id,
        line=case.source.line,
        category=case.category,
        reply=case.reply,
        criterion=case.check.detail or case.check.name,
        label=case.label,
        outcome=result.outcome,
        guess=guesses.get(result.outcome),
        score=check.score if check and result.outcome is not Outcome.ERROR else None,
        reason=check.reason if check else next(filter(None, faults), ""),
    )


def figures(cases: Sequence[JudgedCase]) -> Figures:
    answered = [case for case in cases if case.outcome is not Outcome.ERROR]
    return Figures(
        accuracy=_share(cases, lambda case: case.guess is case.label),
        false_passes=_share([case for case in answered if not case.label], lambda case: case.false_pass),
        false_fails=_share([case for case in answered if case.label], lambda case: case.false_fail),
        unsure=_share(answered, lambda case: case.outcome is Outcome.UNSURE),
        errors=len(cases) - len(answered),
    )


def by_category(cases: Sequence[JudgedCase]) -> dict[str, Figures]:
    """Empty if no case has a category. Otherwise those without one are under ""."""
    names = sorted({case.category for case in cases})
    return {name: figures([case for case in cases if case.category == name]) for name in names if any(names)}


def _share(cases: Sequence[JudgedCase], counts: Callable[[JudgedCase], bool]) -> Share:
    count = sum(map(counts, cases))
    return Share(count, len(cases), wilson(count, len(cases)))
