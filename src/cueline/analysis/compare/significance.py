"""Whether a change in pass counts is more than chance. The tests are exact, so they hold for any number of runs."""

from collections import Counter, deque
from collections.abc import Sequence
from functools import lru_cache
from math import acos, ceil, copysign, cos, pi, sqrt
from operator import mul
from statistics import NormalDist
from typing import NamedTuple

POWER = 0.8
_NEGLIGIBLE = 1e-60
_quantile = NormalDist().inv_cdf


class Table(NamedTuple):
    """One scenario's runs that passed or failed. Each side has at least one."""

    old_passed: int
    old_runs: int
    new_passed: int
    new_runs: int

    @property
    def weight(self) -> float:
        """The Mantel-Haenszel weight. With it, the mean change has the same sign as what `exact_test` measures."""
        return self.old_runs * self.new_runs / (self.old_runs + self.new_runs)


class Tails(NamedTuple):
    """One-sided p-values."""

    worse: float
    better: float


def exact_test(tables: Sequence[Table]) -> Tails:
    """How likely so few, or so many, new passes are if each scenario's runs were split between the sides at random.

    For one table this is Fisher's test, and for one run a side it is the sign test.
    """
    chances, place = [1.0], 0
    for table in tables:
        fewest, own = _hypergeometric(table.old_passed + table.new_passed, table.old_runs, table.new_runs)
        if len(own) == 1:
            continue
        # This is the convolution of the two lists. `sum` and `map` keep the inner loop out of Python.
        padded = [0.0] * (len(own) - 1) + chances[::-1]
        summed = [sum(map(mul, own, padded[at : at + len(own)])) for at in reversed(range(len(padded)))]
        # Without its far tails, the list grows with the square root of the suite's size.
        kept = [index for index, chance in enumerate(summed) if chance > _NEGLIGIBLE]
        chances = summed[kept[0] : kept[-1] + 1]
        place += table.new_passed - fewest - kept[0]
    return Tails(min(1.0, sum(chances[: max(0, place + 1)], 0.0)), min(1.0, sum(chances[max(0, place) :], 0.0)))


@lru_cache(maxsize=1024)
def _hypergeometric(passed: int, old_runs: int, new_runs: int) -> tuple[int, tuple[float, ...]]:
    """The lowest count of new passes that is not negligible, and the probability of each count from there up."""
    # Each weight follows from its neighbour. Integers of fixed size lose no digit of a float, and take constant time.
    count = low = (passed + 1) * (new_runs + 1) // (old_runs + new_runs + 2)
    spare, weights = old_runs - passed, deque([2**400])
    while (weight := weights[-1] * (new_runs - count) * (passed - count) // ((count + 1) * (spare + count + 1))) >> 150:
        weights.append(weight)
        count += 1
    while (weight := weights[0] * low * (spare + low) // ((new_runs - low + 1) * (passed - low + 1))) >> 150:
        weights.appendleft(weight)
        low -= 1
    total = sum(weights)
    return low, tuple(weight / total for weight in weights)


def holm(p_values: Sequence[float]) -> list[float]:
    """The p-values corrected for their number, in the order given."""
    corrected, floor = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        corrected[index] = floor = max(floor, min(1.0, p_values[index] * (len(p_values) - rank)))
    return corrected


def pass_rates(tables: Sequence[Table]) -> tuple[float, float]:
    """Old and new. A scenario weighs the same on both sides, so uneven run counts cannot fake a change."""
    total = sum(table.weight for table in tables)
    return (
        sum(table.weight * (table.old_passed / table.old_runs) for table in tables) / total,
        sum(table.weight * (table.new_passed / table.new_runs) for table in tables) / total,
    )


def change_interval(tables: Sequence[Table]) -> tuple[float, float]:
    """Miettinen and Nurminen's stratified 95% score interval, which keeps its width when every run passed."""
    old, new = pass_rates(tables)
    kinds = [(table, count, table.weight) for table, count in Counter(tables).items()]
    total, z = sum(table.weight for table in tables), _quantile(0.975)

    def limit(outside: float) -> float:
        inside = new - old
        while abs(outside - inside) > 1e-6:
            change = (inside + outside) / 2
            variance = sum(count * weight**2 * _variance(table, change) for table, count, weight in kinds)
            if (total * (new - old - change)) ** 2 <= z**2 * variance:
                inside = change
            else:
                outside = change
        return outside

    return limit(-1.0), limit(1.0)


def _variance(table: Table, change: float) -> float:
    """Of the observed change, at the likeliest two rates that differ by `change`. They solve a cubic."""
    old, new = table.old_passed / table.old_runs, table.new_passed / table.new_runs
    ratio = table.old_runs / table.new_runs
    a = 1 + ratio
    b = -(a + new + ratio * old + change * (ratio + 2)) / a
    c = (change**2 + change * (2 * new + a) + new + ratio * old) / a
    d = -new * change * (1 + change) / a
    v = b**3 / 27 - b * c / 6 + d / 2
    u = copysign(sqrt(max(0.0, b**2 / 9 - c / 3)), v)
    new = 2 * u * cos((pi + acos(min(1.0, v / u**3))) / 3) - b / 3 if u else -b / 3
    old, runs = new - change, table.old_runs + table.new_runs
    return max(0.0, old * (1 - old) / table.old_runs + new * (1 - new) / table.new_runs) * runs / (runs - 1)


def runs_to_tell(old: float, new: float, level: float) -> int:
    """About how many runs a side give a one-sided exact test `POWER` to tell two rates apart.

    This is Fleiss's formula, which errs high for rates near 0 or 1.
    """
    gap, mean = abs(new - old), (old + new) / 2
    unchanged, changed = sqrt(2 * mean * (1 - mean)), sqrt(old * (1 - old) + new * (1 - new))
    runs = ((_quantile(1 - level) * unchanged + _quantile(POWER) * changed) / gap) ** 2
    return ceil(runs / 4 * (1 + sqrt(1 + 4 / (runs * gap))) ** 2)
