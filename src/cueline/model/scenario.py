"""The one model that every format compiles to."""

from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from msgspec import Struct

from cueline.model.check import Check
from cueline.model.messages import Input, Message
from cueline.model.tools import CannedTool
from cueline.support.errors import Problem


class Location(Struct, frozen=True, gc=False):
    """A line in a file."""

    file: str
    """In POSIX form, from the project's root."""
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Say(Struct, frozen=True):
    """Adds a message to the history without asking the target."""

    message: Message
    location: Location


class Ask(Struct, frozen=True):
    """Sends an input and starts a turn."""

    input: Input
    location: Location
    written: Message | None = None
    """The reply that the author wrote: a guide, and what later turns see as history."""


class Expect(Struct, frozen=True):
    """Checks the reply of the latest turn."""

    check: Check
    name: str
    """The check's canonical name, such as `Not ContainsAll IgnoreCase`."""
    detail: str
    """What it checks for, as the author wrote it."""
    location: Location
    within: float | None = None
    """Seconds to wait for late replies until the check holds."""


class Sleep(Struct, frozen=True):
    """Waits, and takes in late replies."""

    seconds: float
    location: Location


class Skip(Struct, frozen=True):
    """Ends the run as skipped, unless an earlier step went wrong."""

    reason: str
    location: Location


class Breakpoint(Struct, frozen=True):
    """Opens the debugger, on a terminal only."""

    location: Location


class Answer(Struct, frozen=True):
    """What a simulated user says to a reply for which `when` holds."""

    when: Expect
    say: str = ""
    stop: bool = False


class Simulate(Struct, frozen=True):
    """Lets a simulated user take as many turns as it needs. The checks after it see those turns as one."""

    location: Location
    say: str | None = None
    answers: tuple[Answer, ...] = ()
    goal: str | None = None
    facts: Any = None
    until: Expect | None = None
    max_turns: int = 20

    @property
    def conditions(self) -> list[Expect]:
        """Each `when`, and `until`."""
        return [*(answer.when for answer in self.answers), *filter(None, [self.until])]

    @property
    def can_end_by_rule(self) -> bool:
        """Whether it can end without a model's `done`."""
        return self.until is not None or any(answer.stop for answer in self.answers)


Step = Say | Ask | Simulate | Expect | Sleep | Skip | Breakpoint


@dataclass(frozen=True, slots=True)
class Scenario:
    """A named conversation with checks."""

    id: str
    name: str
    steps: tuple[Step, ...]
    source: Location
    _: KW_ONLY
    description: str = ""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Only those that the scenario sets itself, already validated."""
    tools: tuple[CannedTool, ...] = ()
    tags: tuple[str, ...] = ()
    smoke: bool = False
    skip: str | None = None
    xfail: str | None = None
    warnings: tuple[Problem, ...] = ()
    """What is legal but doubtful."""

    def expects(self) -> Iterator[Expect]:
        """Its own checks, and the conditions of its simulations."""
        for step in self.steps:
            if isinstance(step, Expect):
                yield step
            elif isinstance(step, Simulate):
                yield from step.conditions

    def needing_model(self) -> Iterator[Simulate]:
        """The simulations that rules alone cannot play."""
        has_reply = False
        for step in self.steps:
            if isinstance(step, Simulate):
                cannot_begin = step.say is None and not has_reply
                leaves_it_to_model = bool(step.goal or step.facts or step.say is None) and not step.answers
                if cannot_begin or leaves_it_to_model or not step.can_end_by_rule:
                    yield step
            has_reply = has_reply or isinstance(step, Ask | Simulate)

    def why_untestable(self, *, has_end_checks: bool = False) -> str | None:
        """Set if playing this scenario would prove nothing. The checks of `at_end` count as its own."""
        if self.skip is not None:
            return None
        if not any(isinstance(step, Ask | Simulate) for step in self.steps):
            return "this scenario sends nothing to the agent. Add a message and a check on the reply."
        if not self.smoke and not has_end_checks and not any(map(is_check, self.steps)):
            return "this scenario has no check. Add one, or set 'smoke: true' if any reply will do."
        return None


def is_check(step: Step) -> bool:
    """Whether the step keeps a run from passing on just any reply."""
    return isinstance(step, Expect | Skip) or (isinstance(step, Simulate) and step.until is not None)
