"""Histories for `cueline trend`. Run as a module with `unchanged` or `changed`, it prints the docs' figures."""

import sys
from functools import cache
from random import Random

from msgspec.structs import replace

from cueline.analysis.trend.findings import trend
from cueline.analysis.trend.tracks import Entry
from cueline.model.results import Report, RunKey
from cueline.reports import json_report
from tests.support.compared import result

NIGHTS = 30


def written(folder, name, results, day=None, shard=None, time="02:00:00.000Z", **fields):
    """Writes a results file, and gives its path."""
    report = Report.of(results, started=day and f"2026-03-{day:02}T{time}", **fields)
    report.shard = shard
    (path := folder / f"{name}.json").write_text(json_report.render(report), encoding="utf-8")
    return path


def nightly(folder, **histories):
    """A file for each night. A history has a word of outcomes for each, and `-` where the scenario is absent."""
    nights = zip(*(history.split() for history in histories.values()), strict=True)
    return [
        written(
            folder, f"n{day}", [result(runs, id) for id, runs in zip(histories, night, strict=True) if runs != "-"], day
        )
        for day, night in enumerate(nights, 1)
    ]


@cache
def _entry(passed, runs):
    entry = Entry.of(result("p" * passed + "f" * (runs - passed)))
    return entry._replace(outline=replace(entry.outline, runs=[]))


def simulated(count, runs, rates, changed=(), nights=0, then=0):
    """Seeded trends. The first scenarios have the rates `changed` for `nights` reports, and `then` more follow."""
    random, keys = Random(21), [RunKey(f"s{number}", "shop") for number in range(len(rates))]
    during = [*changed, *rates[len(changed) :]]
    plan = [rates] * (NIGHTS - nights - then) + [during] * nights + [rates] * then
    for _ in range(count):
        passes = ([sum(random.random() < rate for _ in range(runs)) for rate in night] for night in plan)
        yield trend(
            [], [{key: _entry(passed, runs) for key, passed in zip(keys, night, strict=True)} for night in passes]
        )


MIXED = [1.0] * 15 + [0.9] * 5
UNCHANGED = {
    "1 at 70%, 10 runs": (1000, 10, [0.7]),
    "1 at 70%, 1 run": (1000, 1, [0.7]),
    "10 at 50%, 1 run": (500, 1, [0.5] * 10),
    "mixed, 10 runs": (500, 10, MIXED),
    "mixed, 1 run": (500, 1, MIXED),
}
CHANGED = {
    "one to 50% for 1 report": (200, 10, MIXED, [0.5], 1),
    "one to 70% for 5": (200, 10, MIXED, [0.7], 5),
    "a flaky one to 60% for 5": (200, 10, MIXED[::-1], [0.6], 5),
    "one to 0% for 5, then mended for 1": (200, 10, MIXED, [0.0], 5, 1),
    "one to 0% for 2, 1 run": (200, 1, MIXED, [0.0], 2),
    "one to 0% for 3, 1 run": (200, 1, MIXED, [0.0], 3),
    "five to 0% for 1, 1 run": (200, 1, MIXED, [0.0] * 5, 1),
}

if __name__ == "__main__":
    for name, case in {"unchanged": UNCHANGED, "changed": CHANGED}[sys.argv[1]].items():
        found = [(each.verdict, each.scenarios[0]) for each in simulated(*case)]
        since = [first.drop.since for _, first in found if first.status == "worse"]
        right = f", right report {since.count(NIGHTS - case[4]) / len(since):.0%}" if since and case[3:] else ""
        print(f"{name}: exit 1 {sum(verdict == 'worse' for verdict, _ in found) / len(found):.1%}{right}", flush=True)
