"""The correction for trying every report is exact, false alarms are rare, and real drops are found."""

from itertools import combinations, pairwise
from math import comb

import pytest

from cueline.analysis.compare.significance import Table, exact_test
from cueline.analysis.trend.change_points import _log_likelihood, course
from tests.support.trends import NIGHTS, simulated


def test_two_reports_get_the_test_of_compare():
    assert course([{0: (10, 10), 1: (2, 10)}], 1).now.p == exact_test([Table(10, 10, 2, 10)]).worse


@pytest.mark.parametrize("counts", [[(3, 3), (2, 2), (1, 4), (1, 3)], [(2, 2), (4, 5), (1, 1), (1, 3), (0, 2)]])
def test_the_p_value_is_the_share_of_all_arrangements_with_so_strong_a_drop(counts):
    ends = [sum(runs for _, runs in counts[:at]) for at in range(len(counts) + 1)]
    total = ends[-1]

    def strength(failures):
        splits = [(sum(at < end for at in failures), end) for end in ends[1:-1]]
        return max(
            (
                _log_likelihood(early, end) + _log_likelihood(len(failures) - early, total - end)
                for early, end in splits
                if early * total < len(failures) * end
            ),
            default=-1e9,
        )

    seen = [
        at
        for (passed, _), (start, end) in zip(counts, pairwise(ends), strict=True)
        for at in range(start + passed, end)
    ]
    strong = sum(strength(each) >= strength(seen) - 1e-9 for each in combinations(range(total), len(seen)))
    assert course([dict(enumerate(counts))], 1).now.p == pytest.approx(strong / comb(total, len(seen)))


@pytest.mark.parametrize(("runs", "rates"), [(10, [0.7]), (1, [0.5] * 5), (3, [0.9] * 5)])
def test_an_unchanged_agent_rarely_raises_an_alarm(runs, rates):
    assert sum(each.verdict == "worse" for each in simulated(200, runs, rates)) <= 10


def test_a_drop_among_flaky_scenarios_is_found_and_dated():
    found = [each.scenarios[0] for each in simulated(50, 10, [0.9] * 10, [0.5], 5)]
    assert sum(each.status == "worse" and abs(each.drop.since - (NIGHTS - 5)) <= 1 for each in found) >= 42
