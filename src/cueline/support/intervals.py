"""The confidence interval of a pass rate."""

from math import sqrt

_Z = 1.959963984540054


def wilson(count: int, total: int) -> tuple[float, float]:
    """The 95% Wilson score interval, which stays accurate for few runs and for shares near 0 or 1."""
    if total == 0:
        return 0.0, 1.0
    centre = (count + _Z**2 / 2) / (total + _Z**2)
    half = _Z * sqrt(count * (total - count) / total + _Z**2 / 4) / (total + _Z**2)
    return 0.0 if count == 0 else centre - half, 1.0 if count == total else centre + half
