"""Compares two sets of results. `--json` writes a `Comparison` as it stands, so these fields are a stored format."""

from collections import Counter
from collections.abc import Sequence
from math import ceil, isclose
from statistics import fmean
from typing import Literal

from msgspec import Struct

from cueline.analysis.compare.pairs import edits, lacks_inputs, pairs
from cueline.analysis.compare.significance import (
    Table,
    Tails,
    change_interval,
    exact_test,
    holm,
    pass_rates,
    runs_to_tell,
)
from cueline.model.results import Report, ScenarioResult
from cueline.model.verdict import Outcome
from cueline.support.errors import UsageError

LEVEL = 0.025
"""For the suite's test, and again for the scenarios' tests together, so that false alarms stay within 5%."""
SMALL_DROP = 0.1
"""What the suite's `runs_needed` looks for if the pass rate did not move."""

Finding = Literal["regressed", "improved", "no evidence"]
Status = Literal["compared", "untested", "edited", "skipped", "added", "removed"]


class Side(Struct, kw_only=True):
    """One result, with its runs counted by outcome."""

    target: str
    outcome: Outcome
    passed: int
    failed: int
    error: int
    unsure: int
    skipped: int
    interrupted: bool
    unreadable: bool
    replayed: bool
    stop_early: bool
    latency: float | None
    """Mean seconds a reply. A failed run stops early, so a figure for each run would reward failing."""
    tokens: float | None

    @property
    def decided(self) -> int:
        """The number of runs that passed or failed."""
        return self.passed + self.failed

    @property
    def played(self) -> int:
        return self.decided + self.error + self.unsure

    @property
    def untested(self) -> bool:
        """No run passed or failed, and not by choice."""
        return not self.decided and bool(self.error or self.unsure or self.outcome is not Outcome.SKIPPED)


class Change(Struct, kw_only=True):
    """How a pass rate changed, and whether that is more than chance."""

    verdict: Finding
    old_rate: float
    new_rate: float
    p_worse: float
    p_better: float
    p: float
    """What decides: one-sided in the direction of the change, and for a scenario corrected for their number."""
    runs_needed: int | None = None
    """With no evidence: the runs of each scenario, on each side, that would tell."""

    @property
    def moved(self) -> bool:
        return not isclose(self.old_rate, self.new_rate, abs_tol=1e-9)


class SuiteChange(Change, kw_only=True):
    """The change over all compared scenarios. `latency` and `tokens` hold the old and the new mean."""

    interval: tuple[float, float]
    """95%, for the new rate less the old."""
    latency: tuple[float, float] | None
    tokens: tuple[float, float] | None


class Pair(Struct, kw_only=True):
    """One scenario's old and new results. It has a `change` only if its status is `compared`."""

    id: str
    shares_id: bool = False
    """Another pair has this id, for another target."""
    status: Status
    edits: tuple[str, ...] = ()
    old: Side | None
    new: Side | None
    change: Change | None = None
    errors_rose: bool = False
    """Significantly more of its runs ended in an error."""


class Comparison(Struct, kw_only=True):
    """The outcome of `cueline compare`."""

    format: int = 1
    verdict: Finding | None
    """`None`, like `suite`, if no scenario could be compared."""
    suite: SuiteChange | None
    errors_rose: bool = False
    """Significantly more runs ended in an error, in the suite or in one of its scenarios."""
    inputs_known: bool
    """If not, some edits could not be seen."""
    scenarios: list[Pair]

    def having(self, *statuses: Status) -> list[Pair]:
        """The pairs that have one of these statuses."""
        return [pair for pair in self.scenarios if pair.status in statuses]

    @property
    def exit_code(self) -> int:
        """1 for a regression, 3 if errors rose or a scenario is untested, 2 if nothing was compared, or else 0."""
        if self.verdict == "regressed":
            return 1
        if self.errors_rose or self.having("untested"):
            return 3
        return 2 if self.suite is None else 0


def compare(old: Report, new: Report) -> Comparison:
    """Tests whether pass rates changed. Raises `UsageError` if the reports have no scenario in common."""
    scenarios = [_pair(*each) for each in pairs(old.scenarios, new.scenarios)]
    if all(pair.status in ("added", "removed") for pair in scenarios):
        raise UsageError(
            f"the results have no scenario in common: the old have {_sample(old)}, and the new have {_sample(new)}. "
            "Results pair by id, and by target too where a file has an id more than once. Compare runs of one suite."
        )
    ids = Counter(pair.id for pair in scenarios)
    for pair in scenarios:
        pair.shares_id = ids[pair.id] > 1
    compared = [pair for pair in scenarios if pair.status == "compared"]
    sides = [(pair.old, pair.new) for pair in compared if pair.old and pair.new]
    tables = [Table(before.passed, before.decided, after.passed, after.decided) for before, after in sides]
    changes = _scenario_changes(tables)
    # Pass rates leave errors out, so an agent that mostly crashes would otherwise look unchanged.
    error_tables = [_error_table(before, after) for before, after in sides]
    error_ps = holm([exact_test([table]).worse for table in error_tables])
    for pair, change, error_p in zip(compared, changes, error_ps, strict=True):
        pair.change, pair.errors_rose = change, error_p <= LEVEL
    suite = _suite_change(tables, sides) if tables else None
    found = {change.verdict for change in (*changes, suite) if change}
    order: tuple[Finding, ...] = ("regressed", "improved", "no evidence")
    return Comparison(
        verdict=next((each for each in order if each in found), None),
        suite=suite,
        errors_rose=min([exact_test(error_tables).worse, *error_ps]) <= LEVEL,
        inputs_known=not any(map(lacks_inputs, (*old.scenarios, *new.scenarios))),
        scenarios=scenarios,
    )


def _sample(report: Report) -> str:
    return next((f"ids such as '{each.id}' (target '{each.target}')" for each in report.scenarios), "none")


def _pair(old: ScenarioResult | None, new: ScenarioResult | None) -> Pair:
    before, after = side_of(old) if old else None, side_of(new) if new else None
    edited = edits(old, new) if old and new else ()
    status: Status
    # The scenarios of an unreadable file would otherwise pass for added or removed ones.
    if any(side and side.unreadable for side in (before, after)):
        status = "untested"
    elif before is None or after is None:
        status = "removed" if before else "added"
    elif before.untested or after.untested:
        status = "untested"
    elif edited:
        status = "edited"
    else:
        status = "compared" if before.decided and after.decided else "skipped"
    return Pair(id=next(each.id for each in (new, old) if each), status=status, edits=edited, old=before, new=after)


def side_of(result: ScenarioResult) -> Side:
    """Counts the runs of a result."""
    counts = Counter(run.outcome for run in result.runs)
    replies = [turn.reply for run in result.runs for turn in run.turns if turn.reply]
    latencies = [reply.latency for reply in replies if reply.latency is not None]
    tokens = [reply.usage.total_tokens for reply in replies if reply.usage]
    return Side(
        target=result.target,
        outcome=result.outcome,
        passed=counts[Outcome.PASSED],
        failed=counts[Outcome.FAILED],
        error=counts[Outcome.ERROR],
        unsure=counts[Outcome.UNSURE],
        skipped=counts[Outcome.SKIPPED],
        interrupted=result.interrupted,
        unreadable=result.unreadable,
        replayed=result.replayed,
        stop_early=result.repeats is not None and result.repeats.stop_early,
        latency=fmean(latencies) if latencies else None,
        tokens=fmean(tokens) if tokens else None,
    )


def _error_table(old: Side, new: Side) -> Table:
    """Counts a run as passed if it had no error."""
    return Table(old.played - old.error, old.played, new.played - new.error, new.played)


def _scenario_changes(tables: Sequence[Table]) -> list[Change]:
    tails = [exact_test([table]) for table in tables]
    corrected = map(Tails, holm([each.worse for each in tails]), holm([each.better for each in tails]))
    changes = []
    for table, raw, fair in zip(tables, tails, corrected, strict=True):
        old, new = table.old_passed / table.old_runs, table.new_passed / table.new_runs
        p = fair.worse if new <= old else fair.better
        change = Change(
            verdict=_finding(old, new, p), old_rate=old, new_rate=new, p_worse=raw.worse, p_better=raw.better, p=p
        )
        if change.verdict == "no evidence" and change.moved:
            change.runs_needed = _more_than_played(runs_to_tell(old, new, LEVEL / len(tables)), [table])
        changes.append(change)
    return changes


def _suite_change(tables: Sequence[Table], sides: Sequence[tuple[Side, Side]]) -> SuiteChange:
    old, new = pass_rates(tables)
    tails = exact_test(tables)
    p = tails.worse if new <= old else tails.better
    change = SuiteChange(
        verdict=_finding(old, new, p),
        old_rate=old,
        new_rate=new,
        p_worse=tails.worse,
        p_better=tails.better,
        p=p,
        interval=change_interval(tables),
        latency=_means([(before.latency, after.latency) for before, after in sides]),
        tokens=_means([(before.tokens, after.tokens) for before, after in sides]),
    )
    if change.verdict == "no evidence":
        rates = (old, new) if change.moved else (max(old, SMALL_DROP), max(old, SMALL_DROP) - SMALL_DROP)
        runs = ceil(runs_to_tell(*rates, LEVEL) / len(tables))
        change.runs_needed = _more_than_played(runs, tables) if change.moved else runs
    return change


def _finding(old: float, new: float, p: float) -> Finding:
    if p > LEVEL:
        return "no evidence"
    return "regressed" if new < old else "improved"


def _more_than_played(runs: int, tables: Sequence[Table]) -> int:
    """The estimate is rough, and must not advise the very number that just failed to tell."""
    return max(runs, 1 + min(min(table.old_runs, table.new_runs) for table in tables))


def _means(figures: Sequence[tuple[float | None, float | None]]) -> tuple[float, float] | None:
    both = [(old, new) for old, new in figures if old is not None and new is not None]
    return (fmean(old for old, _ in both), fmean(new for _, new in both)) if both else None
