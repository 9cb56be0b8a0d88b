"""Finds the unsure band that holds false passes to a given rate."""

from bisect import bisect_left
from collections.abc import Sequence

from msgspec.structs import replace

from cueline.analysis.calibrate.calibration import Advice, Band, JudgedCase, figures
from cueline.model.verdict import Outcome
from cueline.support.intervals import wilson

# Round numbers, so that the line to paste is exactly what was measured. Scores crowd at the ends, so steps shrink.
_USUAL_LOW = 0.2
_EDGES = (0.0, 0.0001, 0.0002, 0.0005, 0.001, 0.002, 0.005, *(step / 100 for step in range(1, 50)))
_HIGHS = (0.5, *(round(1 - edge, 4) for edge in reversed(_EDGES)))


def advise(cases: Sequence[JudgedCase], rate: float) -> Advice:
    scored = sum(case.score is not None for case in cases)
    measurable = scored and figures(cases).false_passes.total
    return Advice(
        false_pass_rate=rate,
        scored=scored,
        false_cases_needed=bisect_left(range(2**31), True, key=lambda total: wilson(0, total)[1] <= rate),
        band=_band(cases, rate) if measurable else None,
    )


def _band(cases: Sequence[JudgedCase], rate: float) -> Band | None:
    """The lowest high end that meets the rate. The low end has no bearing on it, so what fails now goes on failing."""
    failing = max((case.score or 0.0 for case in cases if case.outcome is Outcome.FAILED), default=None)
    if failing is None:
        # Labels from a review are of unsure cases only. A low end of 0 would turn every other failure into unsure.
        lowest = min((case.score for case in cases if case.score is not None), default=1.0)
        failing = min(_USUAL_LOW, round(lowest - 0.01, 2))
    low = next((edge for edge in _EDGES if edge >= failing), _EDGES[-1])
    for high in _HIGHS:
        result = figures([_under(case, low, high) for case in cases])
        if result.false_passes.count / result.false_passes.total <= rate:
            return Band(low, high, result)
    return None


def _under(case: JudgedCase, low: float, high: float) -> JudgedCase:
    if case.score is None:
        return case
    if case.score >= high:
        return replace(case, outcome=Outcome.PASSED, guess=True)
    if case.score <= low:
        return replace(case, outcome=Outcome.FAILED, guess=False)
    return replace(case, outcome=Outcome.UNSURE)
