"""The figures that the terminal and the page both show."""

from collections.abc import Sequence
from math import ceil


def percentile(ordered: Sequence[float], percent: int) -> float:
    """By nearest rank, so that it is a value that was really measured."""
    return ordered[ceil(len(ordered) * percent / 100) - 1]


def seconds(value: float) -> str:
    if value < 0.9995:
        return f"{value * 1000:.{0 if value >= 0.01 else 1}f} ms"
    return f"{value:.2f} s" if value < 60 else f"{round(value) // 60} min {round(value) % 60} s"
