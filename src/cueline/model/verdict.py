"""Outcomes, and the logic that combines verdicts without ever turning "could not tell" into a pass."""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from enum import StrEnum
from typing import Any

from cueline.model.messages import Usage


class Outcome(StrEnum):
    """How a check, a run or a scenario ended, worst first."""

    FAILED = "failed"
    ERROR = "error"
    UNSURE = "unsure"
    SKIPPED = "skipped"
    PASSED = "passed"

    @property
    def rank(self) -> int:
        return _RANKS[self]


_SWAPPED = {Outcome.PASSED: Outcome.FAILED, Outcome.FAILED: Outcome.PASSED}
_RANKS = {outcome: rank for rank, outcome in enumerate(Outcome)}


def worst(outcomes: Iterable[Outcome]) -> Outcome:
    return min(outcomes, key=_RANKS.__getitem__)


@dataclass(frozen=True, slots=True)
class Difference:
    """Two JSON values that should have been equal."""

    expected: Any
    actual: Any
    field: str | None = None
    """Where in the reply. `None` is its whole text."""


@dataclass(frozen=True, slots=True)
class Verdict:
    """What a check or a judge decided."""

    outcome: Outcome
    reason: str = ""
    _: KW_ONLY
    score: float | None = None
    """The judge's probability that the claim holds, where it has one."""
    guess: bool | None = None
    """Which way the judge leans. It matters when the outcome is unsure."""
    negatable: bool = True
    """False for a failure that comes of having nothing to look at, such as no text: `Not` leaves it failed."""
    usage: Usage | None = None
    """The tokens that a model judge spent on it."""
    cached: bool = False
    escalated: bool | None = None
    """In a cascade: whether the second judge was needed."""
    differences: tuple[Difference, ...] = ()
    """For a failed comparison: what reports show as a diff."""
    warnings: tuple[str, ...] = ()
    """Reasons to think that the author would call it the other way, such as a near miss. A pass shows them."""

    def __post_init__(self) -> None:
        if type(self.outcome) is not Outcome:
            object.__setattr__(self, "outcome", Outcome(self.outcome))

    @property
    def passed(self) -> bool:
        """Whether the outcome is `passed`."""
        return self.outcome is Outcome.PASSED

    @property
    def leaning(self) -> bool | None:
        """The verdict, or else the best guess."""
        return {Outcome.PASSED: True, Outcome.FAILED: False, Outcome.UNSURE: self.guess}.get(self.outcome)

    def __bool__(self) -> bool:
        return self.passed


def holds(condition: bool, if_so: str, if_not: str) -> Verdict:
    """A pass has a reason too, since under `Not` it explains the failure."""
    return Verdict(Outcome.PASSED, if_so) if condition else Verdict(Outcome.FAILED, if_not)


def nothing_to_check(reason: str) -> Verdict:
    """A failure that `Not` does not turn into a pass."""
    return Verdict(Outcome.FAILED, reason, negatable=False)


def opposite(verdict: Verdict) -> Verdict:
    """Swaps passed and failed. Any other outcome stays."""
    if not verdict.negatable:
        return verdict
    return Verdict(
        _SWAPPED.get(verdict.outcome, verdict.outcome),
        verdict.reason,
        score=None if verdict.score is None else 1 - verdict.score,
        guess=None if verdict.guess is None else not verdict.guess,
        usage=verdict.usage,
        cached=verdict.cached,
        escalated=verdict.escalated,
        warnings=verdict.warnings,
    )


def all_of(verdicts: Sequence[Verdict]) -> Verdict:
    """Passes if all do. One failure decides, even beside an error."""
    if len(verdicts) == 1:
        return verdicts[0]
    outcome = worst(verdict.outcome for verdict in verdicts)
    deciding = [verdict for verdict in verdicts if verdict.outcome is outcome]
    shown = [verdict for verdict in verdicts if not verdict.passed] or verdicts
    leanings, scores = {verdict.leaning for verdict in verdicts}, [verdict.score for verdict in verdicts]
    return Verdict(
        outcome,
        _reasons(shown),
        score=None if None in scores else min(score for score in scores if score is not None),
        guess=False if False in leanings else None if None in leanings else True,
        negatable=any(verdict.negatable for verdict in deciding),
        differences=tuple(each for verdict in deciding for each in verdict.differences),
        # One plain failure decides, however nearly the others passed.
        warnings=warnings_of(deciding) if outcome is Outcome.PASSED or all(v.warnings for v in deciding) else (),
    )


def any_of(verdicts: Sequence[Verdict]) -> Verdict:
    """Passes if one does. It fails only if all do."""
    if passes := [verdict for verdict in verdicts if verdict.passed]:
        return min(passes, key=lambda verdict: bool(verdict.warnings))
    undecided = [verdict.outcome for verdict in verdicts if verdict.outcome is not Outcome.FAILED]
    outcome = worst(undecided) if undecided else Outcome.FAILED
    leanings = {verdict.leaning for verdict in verdicts}
    guess = True if True in leanings else None if None in leanings else False
    negatable = all(verdict.negatable for verdict in verdicts)
    return Verdict(outcome, _reasons(verdicts), guess=guess, negatable=negatable, warnings=warnings_of(verdicts))


def warnings_of(verdicts: Iterable[Verdict]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(warning for verdict in verdicts for warning in verdict.warnings))


def _reasons(verdicts: Iterable[Verdict]) -> str:
    return "; ".join(dict.fromkeys(verdict.reason for verdict in verdicts if verdict.reason))
