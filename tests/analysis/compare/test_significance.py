from itertools import product
from random import Random

import numpy as np
import pytest
from scipy import optimize, stats

from cueline.analysis.compare.comparison import compare
from cueline.analysis.compare.significance import Table, change_interval, exact_test, holm, pass_rates, runs_to_tell
from tests.support.compared import simulated

pytestmark = pytest.mark.extras


def random_table(random, most):
    old, new = random.randint(1, most), random.randint(1, most)
    return Table(random.randint(0, old), old, random.randint(0, new), new)


def test_one_scenario_is_fishers_test():
    random = Random(1)
    for table in [*(random_table(random, 40) for _ in range(100)), Table(1900, 2000, 1850, 2000)]:
        cells = [
            [table.new_passed, table.new_runs - table.new_passed],
            [table.old_passed, table.old_runs - table.old_passed],
        ]
        expected = [stats.fisher_exact(cells, alternative=side).pvalue for side in ("less", "greater")]
        assert exact_test([table]) == pytest.approx(expected, rel=1e-9, abs=1e-50)


@pytest.mark.parametrize(("broke", "mended"), [(1, 0), (6, 0), (9, 3), (2, 7), (560, 440)])
def test_one_run_a_side_is_the_sign_test(broke, mended):
    tables = [Table(1, 1, 0, 1)] * broke + [Table(0, 1, 1, 1)] * mended + [Table(1, 1, 1, 1), Table(0, 1, 0, 1)] * 5
    expected = [stats.binomtest(mended, broke + mended, alternative=side).pvalue for side in ("less", "greater")]
    assert exact_test(tables) == pytest.approx(expected, rel=1e-9)


def test_a_suite_is_a_sum_of_hypergeometric_counts():
    random = Random(2)
    for _ in range(10):
        tables, chances = [random_table(random, 12) for _ in range(20)], [1.0]
        for old, old_runs, new, new_runs in tables:
            own = stats.hypergeom.pmf(range(new_runs + 1), old_runs + new_runs, old + new, new_runs)
            chances = np.convolve(chances, own)
        seen = sum(table.new_passed for table in tables)
        assert exact_test(tables) == pytest.approx((chances[: seen + 1].sum(), chances[seen:].sum()), rel=1e-9)


def test_a_change_beyond_the_kept_tails():
    assert exact_test([Table(10, 10, 0, 10)] * 100) == pytest.approx((0, 1))
    assert exact_test([Table(0, 10, 10, 10)] * 100) == pytest.approx((1, 0))


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.005, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.025, 0.9])


def test_the_intervals_ends_are_where_the_score_is_significant():
    random = Random(3)

    def variance(table, change):
        def cost(old):
            cells = [
                table.old_passed,
                table.old_runs - table.old_passed,
                table.new_passed,
                table.new_runs - table.new_passed,
            ]
            return -np.dot(cells, np.log([old, 1 - old, old + change, 1 - old - change]))

        bounds = max(0, -change), min(1, 1 - change)
        old = optimize.minimize_scalar(cost, bounds=bounds, method="bounded", options={"xatol": 1e-9}).x
        new, runs = old + change, table.old_runs + table.new_runs
        return (old * (1 - old) / table.old_runs + new * (1 - new) / table.new_runs) * runs / (runs - 1)

    for tables in [[Table(1, 1, 1, 1)] * 3, *([random_table(random, 8) for _ in range(4)] for _ in range(10))]:
        old, new = pass_rates(tables)
        for end, z in zip(change_interval(tables), (1.96, -1.96), strict=True):
            spread = sum(table.weight**2 * variance(table, end) for table in tables) ** 0.5
            assert (new - old - end) * sum(table.weight for table in tables) / spread == pytest.approx(z, abs=0.001)


def test_the_interval_holds_the_change_for_every_small_table():
    for old_runs, new_runs in product(range(1, 5), repeat=2):
        for old, new in product(range(old_runs + 1), range(new_runs + 1)):
            low, high = change_interval([Table(old, old_runs, new, new_runs)])
            assert -1 <= low <= new / new_runs - old / old_runs <= high <= 1
            assert high - low > 0.3


@pytest.mark.parametrize(("old", "new", "level"), [(1, 0, 0.025), (0.9, 0.5, 0.025), (1, 0.6, 0.0005)])
def test_the_advised_runs_are_enough_and_not_far_too_many(old, new, level):
    def power(runs):
        before, after = (stats.binom.pmf(range(runs + 1), runs, rate) for rate in (old, new))
        counts = product(range(runs + 1), repeat=2)
        return sum(before[a] * after[b] for a, b in counts if exact_test([Table(a, runs, b, runs)]).worse <= level)

    advised = runs_to_tell(old, new, level)
    assert power(advised * 3 // 4) < 0.8 <= power(advised)


def alarms(old_rates, new_rates, runs, pairs=1000):
    random = Random(7)
    made = (compare(simulated(random, old_rates, runs), simulated(random, new_rates, runs)) for _ in range(pairs))
    return sum(comparison.exit_code == 1 for comparison in made)


@pytest.mark.parametrize(("rates", "runs"), [([0.9] * 50, 10), ([0.5] * 20, 1), ([0.5], 30)])
def test_false_alarms_in_1000_unchanged_pairs(rates, runs):
    assert alarms(rates, rates, runs) <= 50


def test_a_drop_from_90_to_80_percent_is_caught():
    assert alarms([0.9] * 50, [0.8] * 50, 10) >= 900
