"""The one model that every format compiles to."""

from collections.abc import Mapping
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


Step = Say | Ask | Expect | Sleep | Skip | Breakpoint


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

    def why_untestable(self) -> str | None:
        """Set if playing this scenario would prove nothing."""
        if self.skip is not None:
            return None
        if not any(isinstance(step, Ask) for step in self.steps):
            return "this scenario sends nothing to the agent. Add a message and a check on the reply."
        if not self.smoke and not any(isinstance(step, Expect | Skip) for step in self.steps):
            return "this scenario has no check. Add one, or set 'smoke: true' if any reply will do."
        return None
