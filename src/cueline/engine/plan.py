"""A scenario with everything that it needs to be played."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from cueline.engine.connections.named_target import NamedTarget
from cueline.engine.storage.journal import Journal
from cueline.engine.storage.recordings import ScenarioRecording
from cueline.model.judging.judge import Judge
from cueline.model.judging.labels import NO_LABELS, Labels
from cueline.model.results import RunKey, RunResult, ScenarioResult
from cueline.model.scenario import Scenario
from cueline.model.settings import Settings
from cueline.model.target import Target
from cueline.model.verdict import Outcome
from cueline.support.errors import Problem
from cueline.support.secrets import redact

if TYPE_CHECKING:
    from cueline.model.results import Simulating
    from cueline.users.simulated import UserModel


@dataclass(frozen=True, slots=True, eq=False)
class Plan:
    """Plans are compared by identity, so that each can be the key to its own result."""

    scenario: Scenario
    settings: Settings
    connect: Callable[[], Awaitable[tuple[Target | None, Any]]]
    """Gives the open target and `around`. A replay never calls it, so it needs neither their code nor a key."""
    target_name: str
    judge: Judge
    recording: ScenarioRecording | None = None
    journal: Journal | None = None
    digest: str = ""
    """With a journal: a hash of all that shapes the runs, so that a changed scenario is played again."""
    named: NamedTarget | None = None
    """Set if there is both a target and an `around`."""
    user: "Callable[[Simulating], UserModel] | None" = None
    """Gives the simulated user's model for one run, which counts its calls there. `None` if no model is set."""
    labels: Labels = NO_LABELS
    late_spans: list[Problem] = field(default_factory=list)
    """The warnings of spans that came after their turn was checked. More may come when the runs are over."""

    def key(self, number: int | None = None) -> RunKey:
        """Names one of its runs, or all of them."""
        return RunKey(self.scenario.id, self.target_name, number)


def result_of(
    scenario: Scenario, target_name: str, outcome: Outcome, reason: str = "", runs: list[RunResult] | None = None
) -> ScenarioResult:
    """A result for the scenario, with the warnings from reading its file."""
    return ScenarioResult(
        id=scenario.id,
        target=target_name,
        name=scenario.name,
        file=scenario.source.file,
        line=scenario.source.line,
        outcome=outcome,
        reason=reason,
        description=redact(scenario.description),
        tags=scenario.tags,
        warnings=scenario.warnings if scenario.skip is None else (),
        runs=runs or [],
    )


def result_without_playing(scenario: Scenario, target_name: str, settings: Settings) -> ScenarioResult | None:
    """The result of a scenario that needs no target, if it is one."""
    if scenario.skip is not None:
        return result_of(scenario, target_name, Outcome.SKIPPED, scenario.skip)
    if (reason := scenario.why_untestable(has_end_checks=bool(settings.at_end))) is not None:
        return result_of(scenario, target_name, Outcome.ERROR, reason)
    return None
