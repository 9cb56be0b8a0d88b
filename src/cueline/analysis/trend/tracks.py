"""Which results, in which reports, belong to the same scenario and target."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from cueline.analysis.compare.comparison import Side, side_of
from cueline.analysis.compare.pairs import edits
from cueline.model.results import RunKey, ScenarioResult


class Entry(NamedTuple):
    """What a trend needs of one result. Months of whole conversations would not fit in memory."""

    side: Side
    outline: ScenarioResult
    """The result with one run and no replies, which is enough to see an edit."""

    @classmethod
    def of(cls, result: ScenarioResult) -> "Entry":
        run = next((run for run in result.runs if run.turns), None)
        runs = [replace(run, turns=[replace(turn, reply=None) for turn in run.turns])] if run else []
        return cls(side_of(result), replace(result, runs=runs))


Entries = dict[RunKey, Entry]
"""The results of one report."""


@dataclass
class Track:
    """One scenario against one target, through the reports."""

    id: str
    target: str
    sides: dict[int, Side] = field(default_factory=dict)
    """By the position of the report."""
    edited: int | None = None
    current: bool = True
    """It is in the latest report that could be expected to have it."""
    _outline: ScenarioResult | None = None

    def add(self, at: int, entry: Entry) -> None:
        self.sides[at], self.target = entry.side, entry.side.target
        # As in `compare`, a result that could not be tested is not taken as evidence of an edit.
        if entry.side.decided and entry.outline.runs:
            if self._outline and edits(self._outline, entry.outline):
                self.edited = at
            self._outline = entry.outline

    @property
    def latest(self) -> Side:
        return self.sides[max(self.sides)]

    @property
    def comparable(self) -> dict[int, Side]:
        """The results since the latest edit."""
        return {at: side for at, side in self.sides.items() if at >= (self.edited or 0)}


def tracks(reports: Sequence[Entries]) -> list[Track]:
    """The tracks, with those of the latest report first and in its order."""
    by_id: dict[str, dict[int, dict[str, Entry]]] = defaultdict(lambda: defaultdict(dict))
    for at, entries in enumerate(reports):
        for key, entry in entries.items():
            by_id[key.scenario][at][key.target] = entry
    order = dict.fromkeys(key.scenario for entries in reversed(reports) for key in entries)
    found = [track for id in order for track in _tracks_of(id, by_id[id])]
    expected = _expected_in(reports)
    for track in found:
        track.current = max(track.sides) >= expected[track.target]
    # An entry for a file that could not be read is of no interest once the file is mended.
    return [track for track in found if track.current or not track.latest.unreadable]


def _tracks_of(id: str, reports: dict[int, dict[str, Entry]]) -> list[Track]:
    last = {target: at for at, targets in reports.items() for target in targets}
    found: dict[str, Track] = {}
    previous: list[str] = []
    for at, targets in reports.items():
        for target, entry in targets.items():
            if target not in found:
                # A lone target that gives way to another for good is a change of model, which is a thing to test.
                replaces = len(previous) == len(targets) == 1 and last[previous[0]] < at
                found[target] = found.pop(previous[0]) if replaces else Track(id, target)
            found[target].add(at, entry)
        previous = list(targets)
    return list(found.values())


def _expected_in(reports: Sequence[Entries]) -> dict[str, int]:
    """For each target, the latest report with it, or with a target that it was last played beside or replaced by.

    So targets that each have their own files stay current, and one that was taken out of a matrix does not.
    """
    targets = [{key.target for key in entries} for entries in reports]
    last = {target: at for at, names in enumerate(targets) for target in names}
    first = {target: at for at, names in reversed(list(enumerate(targets))) for target in names}
    expected = {}
    for target, at in last.items():
        successors = {name for name, since in first.items() if since == at + 1}
        expected[target] = max(last[name] for name in targets[at] | successors)
    return expected
