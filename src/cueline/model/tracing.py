"""How the engine, the targets and the receiver of the `traces` key reach each other, without importing each other."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from contextvars import ContextVar
from typing import Protocol

from cueline.model.messages import Reply

NO_AGENT_SPANS = "<traces>"
"""`Reply.calls_assumed` for a trace with no span of an agent, a model or a tool."""


class TurnTrace(Protocol):
    """The OpenTelemetry trace of one turn."""

    def for_request(self) -> str:
        """A `traceparent` header for one attempt at a request."""

    def accepted(self, traceparent: str) -> None:
        """Says that the agent took on that request, so the trace is not complete without a span for it."""

    def for_message(self) -> str:
        """A `traceparent` that travels inside the input. The turn's requests then have it as their header too."""

    async def wait(self) -> None:
        """Waits until the trace is complete, or its time is up. Later spans do not change the reply."""

    def added_to(self, reply: Reply) -> Reply:
        """`reply` with the tool calls and tokens that the trace had after `wait`."""


class Tracer(Protocol):
    """What a target with `traces` offers the engine."""

    def turn(self, on_late_span: Callable[[str], None] | None) -> AbstractContextManager[TurnTrace]:
        """Makes a new trace the current one. Without `on_late_span`, no check needs it, and its spans are dropped."""


current_trace: ContextVar[TurnTrace | None] = ContextVar("cueline_trace", default=None)
"""Set while a target with `traces` is being asked."""
