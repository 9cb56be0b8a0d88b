"""What `cueline trend` finds. `--json` writes a `Trend` as it stands, so these fields are a stored format."""

from typing import Literal

from msgspec import Struct

Status = Literal["worse", "suspected", "untested", "flaky", "recovered", "failing", "passing", "skipped", "absent"]


class Counts(Struct, kw_only=True):
    """Runs by outcome."""

    passed: int = 0
    failed: int = 0
    error: int = 0
    unsure: int = 0
    skipped: int = 0

    @property
    def decided(self) -> int:
        """The number of runs that passed or failed."""
        return self.passed + self.failed


class Figures(Counts, kw_only=True):
    """One target in one report. What is not known is `None`."""

    pass_rate: float | None
    """Among the runs that passed or failed."""
    interval: tuple[float, float] | None
    latency: float | None
    """The median seconds a reply."""
    tokens: int | None
    cost: float | None


class Point(Struct, kw_only=True):
    """One report, or all the shards of one run."""

    files: list[str]
    started: str | None
    commit: str | None
    label: str | None
    duration: float
    cost: float | None
    """Of the targets, the judge and the simulated user."""
    cost_is_partial: bool
    missing_shards: int
    targets: dict[str, Figures]


class Drop(Struct, kw_only=True):
    """A fall in a pass rate. `since` and `until` are positions in `Trend.reports`, from 0."""

    since: int
    until: int | None
    """The report in which it recovered."""
    old_rate: float
    new_rate: float
    old_runs: int
    new_runs: int
    p: float
    """Corrected for the number of reports, and of scenarios or targets."""


class ScenarioTrend(Struct, kw_only=True):
    """One scenario against one target."""

    id: str
    target: str
    status: Status
    drop: Drop | None = None
    """Set if it is `worse` or `suspected`, or if it was worse when last played."""
    past_drops: list[Drop] = []
    errors_since: int | None = None
    """Since this report, significantly more of its runs end in an error."""
    edited: int | None = None
    """The report with its latest edit. Earlier ones are left out of the tests."""
    history: list[Counts | None]
    """For each report. `None` where it is absent."""


class TargetTrend(Struct, kw_only=True):
    """The scenarios of one target, taken together."""

    target: str
    drop: Drop | None
    """Set only if it is significant, and not over."""
    errors_since: int | None


class Trend(Struct, kw_only=True):
    """The outcome of `cueline trend`."""

    format: int = 1
    verdict: Literal["worse", "no evidence"] | None
    """`None` if no current scenario has results in two reports."""
    warnings: list[str]
    reports: list[Point]
    suites: list[TargetTrend]
    scenarios: list[ScenarioTrend]

    def having(self, *statuses: Status) -> list[ScenarioTrend]:
        """The scenarios that have one of these statuses."""
        return [each for each in self.scenarios if each.status in statuses]

    @property
    def errors_rose(self) -> bool:
        return any(each.errors_since is not None for group in (self.suites, self.scenarios) for each in group)

    @property
    def exit_code(self) -> int:
        """As for `compare`, but a first report passes, since every history begins with one."""
        if self.verdict == "worse":
            return 1
        if self.errors_rose or self.having("untested") or self.reports[-1].missing_shards:
            return 3
        is_first = len(self.reports) == 1 and self.having("passing", "failing", "flaky")
        return 0 if self.verdict or is_first else 2
