"""What an audit found. `--json` writes an `Audit` as it stands, so these fields are a stored format."""

from typing import Literal

from msgspec import Struct

from cueline.model.messages import Reply
from cueline.model.results import ScenarioResult

Kind = Literal["broken_scenario", "broken_turn", "no_check", "cannot_fail", "dressed_up", "rejects_written", "missed"]
Source = Literal["written", "target", "replay"]


class Finding(Struct):
    """A weakness of a scenario, with an example and a way to fix it."""

    kind: Kind
    file: str
    line: int
    message: str
    damage: list[str]
    reply: Reply
    """The damaged reply that got through, or the written one that did not."""
    suggestion: str


class NotProbed(Struct, frozen=True):
    """Something that the audit could not try, and why."""

    file: str
    line: int
    what: str
    reason: str


class ScenarioAudit(Struct, kw_only=True):
    """The audit of one scenario. Its checks caught `caught` of `probed` mutated replies."""

    id: str
    name: str
    file: str
    line: int
    caught: int = 0
    probed: int = 0
    error: str | None = None
    """Set if the agent, the recording or the judge broke, so that the audit is incomplete."""
    findings: list[Finding] = []
    missed: list[Finding] = []
    """Finer damage that got through. It lowers the score, and is no finding: no test pins down a whole reply."""
    not_probed: list[NotProbed] = []

    @property
    def passes_when_broken(self) -> bool:
        return any(finding.kind == "broken_scenario" for finding in self.findings)


class Audit(Struct, kw_only=True):
    """The audit of a suite. `score` is the share of mutated replies that were caught."""

    format: int = 1
    replies: Source
    score: float | None
    min_score: float | None
    caught: int
    probed: int
    scenarios: list[ScenarioAudit]
    unreadable: list[ScenarioResult]

    @property
    def below_min_score(self) -> bool:
        return self.score is not None and self.min_score is not None and self.score < self.min_score

    @property
    def exit_code(self) -> int:
        """1 for weak checks, 2 if the suite could not be read, 3 if the audit is incomplete, and otherwise 0."""
        if self.unreadable or not self.scenarios:
            return 2
        if self.below_min_score or any(each.passes_when_broken for each in self.scenarios):
            return 1
        return 3 if not self.probed or any(each.error for each in self.scenarios) else 0
