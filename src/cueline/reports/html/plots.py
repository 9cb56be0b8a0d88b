"""Histograms, worked out here so that the template only places their bars."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from cueline.reports.usage import percentile

_BINS = 24


@dataclass(frozen=True)
class Bar:
    position: int
    share: float
    """Of the tallest bar."""
    label: str


@dataclass(frozen=True)
class Histogram:
    """The bars of a plot, with its labels as text."""

    count: int
    median: str
    p95: str
    low: str
    high: str
    bars: list[Bar]
    bins: int = _BINS


def histogram(values: Sequence[float], spell: Callable[[float], str]) -> Histogram | None:
    """`None` if there are no values. `spell` writes one value as text."""
    if not values:
        return None
    ordered = sorted(values)
    width = ordered[-1] / _BINS or 1
    counts = Counter(min(int(value / width), _BINS - 1) for value in ordered)
    tallest = max(counts.values())
    bars = [
        Bar(at, count / tallest, f"{spell(at * width)} to {spell((at + 1) * width)}: {count:,} of {len(ordered):,}")
        for at, count in counts.items()
    ]
    median, p95 = (spell(percentile(ordered, percent)) for percent in (50, 95))
    return Histogram(len(ordered), median, p95, "0", spell(width * _BINS), bars)
