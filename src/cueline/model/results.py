"""What happened, as plain values. `--json` writes a `Report` as it stands, so these fields are a stored format."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, TypedDict, Unpack

from msgspec import Struct

from cueline.model.messages import Input, Message, Reply, ToolCall
from cueline.model.verdict import Difference, Outcome
from cueline.support.errors import Problem

FORMAT = 1
SIMULATION_ENDING = "Simulate"
"""The name of the entry among a turn's checks that says why a simulation ended."""


class Asked(Struct, kw_only=True, omit_defaults=True):
    """One question that a check put to the judge, and the answer before any `Not` or best guess."""

    kind: str = "condition"
    outcome: Outcome
    labelled: bool = False
    """A label answered it, and the judge was not asked."""
    guess: bool | None = None
    field: str | None = None
    criterion: str | None = None
    """This and the fields below are `None` where the check and the turns say the same. See `model/judging/asked.py`."""
    reply: str | None = None
    prompt: str | None = None
    tool_calls: tuple[ToolCall, ...] | None = None
    reason: str | None = None
    """Kept only if the judge was unsure."""


class CheckResult(Struct, kw_only=True, omit_defaults=True):
    """The outcome of one check on one reply."""

    name: str
    line: int
    outcome: Outcome
    reason: str
    detail: str = ""
    score: float | None = None
    guess: bool | None = None
    """Which way the judge leans, if it is unsure."""
    file: str | None = None
    """Set if the check stands in another file than its scenario, such as the config."""
    differences: tuple[Difference, ...] = ()
    questions: tuple[Asked, ...] = ()


class TurnResult(Struct, kw_only=True, omit_defaults=True):
    """One input, its reply, and the checks on that reply."""

    line: int
    before: tuple[Message, ...] = ()
    """The scripted messages between the previous turn and this input."""
    input: Input
    written: str | None = None
    reply: Reply | None
    """`None` if the turn was not run, or if it ended in an error."""
    error: str | None = None
    traceback: str | None = None
    simulated: bool = False
    speaker: str | None = None
    """For a simulated turn, where its input came from: `say`, `answer 2` or `model`."""
    checks: list[CheckResult]
    """On a simulation's last turn, the one named `Simulate` says why it ended. The checks on all its turns follow."""
    outcome: Outcome


def part_key(turn: TurnResult) -> int:
    """For `groupby`: the turns of one simulation share a key, and every other turn has its own."""
    return turn.line if turn.simulated else -id(turn)


class Judging(Struct, omit_defaults=True):
    """What the judge did in one run. Its tokens are counted apart from the agent's."""

    verdicts: int = 0
    cached: int = 0
    escalated: int | None = None
    """With a cascade: the verdicts that needed the second judge."""
    input_tokens: int = 0
    output_tokens: int = 0
    labelled: int = 0
    """The questions that a label answered. They are not among `verdicts`."""


class Simulating(Struct, omit_defaults=True):
    """What the simulated user's model did in one run. Its tokens are counted apart from the agent's."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0


class RunResult(Struct, kw_only=True, omit_defaults=True):
    """One play of a scenario."""

    number: int
    outcome: Outcome
    reason: str = ""
    """What went wrong outside any turn, or why the run was skipped."""
    traceback: str | None = None
    duration: float = 0.0
    replayed: bool = False
    """The replies came from a recording, so this says nothing of today's agent."""
    logged: bool = False
    """The conversation came from a log."""
    checks: tuple[CheckResult, ...] = ()
    """If the turns of a passed conversation were left out: each check that held, once."""
    judging: Judging | None = None
    simulating: Simulating | None = None
    first_state: Any = None
    """The state before the first turn, if a check needed it."""
    warnings: tuple[Problem, ...] = ()
    turns: list[TurnResult]


class Repeats(Struct, frozen=True):
    """How many runs passed, and how many had to."""

    passed: int
    played: int
    needed: int
    interval: tuple[float, float]
    """The 95% Wilson interval of the pass rate."""
    stop_early: bool = False


class ScenarioResult(Struct, kw_only=True, omit_defaults=True):
    """All the runs of one scenario against one target, and their outcome."""

    id: str
    target: str
    name: str
    file: str
    line: int
    outcome: Outcome
    reason: str = ""
    """What the runs do not say: a reason to skip, a known failure, the problems of an unreadable file."""
    description: str = ""
    tags: tuple[str, ...] = ()
    unreadable: bool = False
    """This entry stands for a file that could not be read."""
    interrupted: bool = False
    """The suite was stopped before this scenario finished."""
    repeats: Repeats | None = None
    """Set if more than one run was asked for."""
    warnings: tuple[Problem, ...] = ()
    """Reasons to think that a pass does not mean what its author meant: those of the file, and of all the runs."""
    runs: list[RunResult]

    @property
    def replayed(self) -> bool:
        return any(run.replayed for run in self.runs)

    @property
    def duration(self) -> float:
        return sum(run.duration for run in self.runs)


def title_of(name: str, target: str) -> str:
    """What a reader is shown as the name of a scenario that has several targets."""
    return f"{name} ({target})"


class RunKey(Struct, frozen=True):
    """Names a run in results, recordings, journals and comparisons."""

    scenario: str
    """The scenario's id."""
    target: str
    repeat: int | None = None
    """The run's number. `None` stands for all the runs of this scenario against this target."""

    @classmethod
    def of(cls, result: ScenarioResult) -> "RunKey":
        """The key for all the runs of a result."""
        return cls(result.id, result.target)


class Summary(Struct, frozen=True):
    """The number of scenarios with each outcome."""

    passed: int
    failed: int
    error: int
    unsure: int
    skipped: int


class Shard(Struct, frozen=True):
    """Which part of a suite a report covers."""

    index: int
    """From 1."""
    count: int
    suite: str
    """A hash of the ids in all the shards, which shows whether two parts belong together."""


class Price(Struct, frozen=True):
    """For a million tokens, in the user's currency."""

    input: float
    output: float

    def of(self, input_tokens: int, output_tokens: int) -> float:
        return (input_tokens * self.input + output_tokens * self.output) / 1_000_000


class Origin(TypedDict, total=False):
    """The fields of a `Report` that tell it from other reports on the same suite."""

    started: str | None
    commit: str | None
    label: str | None


class Report(Struct, kw_only=True):
    """The results of a suite, in file order."""

    format: int = FORMAT
    started: str | None = None
    """The UTC time, such as `2026-03-01T02:30:00.125Z`. Older results have none."""
    commit: str | None = None
    """The hash of the commit that the project had checked out."""
    label: str | None = None
    """The user's own name for this report."""
    summary: Summary
    duration: float = 0.0
    shard: Shard | None = None
    prices: dict[str, Price] = {}
    """By the target's name, under `judge` for the judge, and under `user` for the simulated user."""
    pass_k: list[float] = []
    """With repeats: from k = 1, the chance that k runs of a scenario all pass, averaged over scenarios."""
    scenarios: list[ScenarioResult]

    @classmethod
    def of(
        cls,
        results: Iterable[ScenarioResult],
        duration: float = 0.0,
        prices: Mapping[str, Price] | None = None,
        **origin: Unpack[Origin],
    ) -> "Report":
        """Makes a report, and counts its summary."""
        scenarios = list(results)
        counts = Counter(result.outcome for result in scenarios)
        summary = Summary(**{outcome.value: counts[outcome] for outcome in Outcome})
        prices, chances = dict(prices or {}), pass_k(scenarios)
        return cls(summary=summary, duration=duration, prices=prices, pass_k=chances, scenarios=scenarios, **origin)

    @property
    def exit_code(self) -> int:
        """The command's exit code: 0 passed, 1 failed, 2 nothing to test or an unreadable file, 3 error or unsure."""
        if any(result.unreadable for result in self.scenarios):
            return 2
        if self.summary.failed:
            return 1
        if self.summary.error or self.summary.unsure:
            return 3
        return 0 if self.summary.passed else 2

    @property
    def passed(self) -> bool:
        """At least one scenario passed, and all the others passed or were skipped."""
        return self.exit_code == 0

    def __bool__(self) -> bool:
        # Otherwise `assert cueline.run(...)` would always hold.
        return self.passed


def pass_k(results: Iterable[ScenarioResult]) -> list[float]:
    """From k = 1, the chance that k runs of a scenario all pass, averaged over the scenarios with repeats.

    With c passes in n runs, C(c, k) / C(n, k) is an unbiased estimate, but only if n was fixed beforehand.
    """
    counts = Counter(
        (each.repeats.passed, each.repeats.played)
        for each in results
        if each.repeats and not each.repeats.stop_early and each.outcome is not Outcome.SKIPPED
    )
    sums = [0.0] * min((played for _, played in counts), default=0)
    for (passed, played), scenarios in counts.items():
        chance = 1.0
        for at in range(min(len(sums), passed)):
            chance *= (passed - at) / (played - at)
            sums[at] += scenarios * chance
    return [each / counts.total() for each in sums]
