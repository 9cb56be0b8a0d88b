"""Collects the spans of one turn, and decides when its trace is complete.

OTLP has no message that ends a trace, and silence proves nothing. But a parent normally ends after its children. So a
trace is complete once the agent's top span is there for each request, and so is the parent of every span.
"""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from secrets import token_hex
from typing import TYPE_CHECKING

from cueline.model.messages import Reply
from cueline.model.tracing import NO_AGENT_SPANS
from cueline.support.secrets import clipped
from cueline.targets.traces.reading import calls_of, descendants, merged, usage_of
from cueline.targets.traces.spans import Span

if TYPE_CHECKING:
    from cueline.targets.traces.receiver import Receiver

MOST_SPANS = 50_000

_SLOW_EXPORT = "If the export is only slow, set OTEL_BSP_SCHEDULE_DELAY=100 for the agent, or raise 'traces.timeout'."
_STRAY_CALL = (
    "during this turn, a tool call was exported with no parent span, so no turn's checks saw it. "
    "Have the agent pass OpenTelemetry's context to the thread or process that runs the tool."
)


class Trace:
    """The trace of one turn: a `TurnTrace` for the engine, and a `Subscriber` for the receiver."""

    def __init__(self, receiver: "Receiver", timeout: float, on_late_span: Callable[[str], None] | None) -> None:
        self.id = token_hex(16)
        self.flush: Callable[[], None] | None = None
        """Asks an agent in this process to export now."""
        self._receiver, self._timeout = receiver, timeout
        self._dropped_before, self._strays_before = receiver.dropped, receiver.stray_calls
        self._parents: set[str] = set()
        self._expected: set[str] = set()
        """Those of `_parents` that must get a top span."""
        self._in_message: str | None = None
        self._spans: dict[str, Span] = {}
        self._loss: str | None = None
        self._changed = asyncio.Event()
        self._found = Reply(None)
        self._late = _LateSpans(on_late_span) if on_late_span else None
        if self._late:
            receiver.subscribe(self.id, self)

    def for_request(self) -> str:
        # Each attempt has its own id, so that the span of a refused one cannot pass for that of the retry.
        if self._in_message:
            return self._in_message
        self._parents.add(parent := token_hex(8))
        return f"00-{self.id}-{parent}-01"

    def accepted(self, traceparent: str) -> None:
        self._expected.add(traceparent.split("-")[2])

    def for_message(self) -> str:
        self._in_message = self.for_request()
        self.accepted(self._in_message)
        return self._in_message

    def add(self, spans: Sequence[Span]) -> None:
        for span in spans:
            if len(self._spans) < MOST_SPANS:
                self._spans.setdefault(span.id, span)  # An exporter that retries sends a span twice.
            else:
                self.note_loss(f"it has over {MOST_SPANS:,} spans. Export fewer.")
        self._changed.set()

    def note_loss(self, reason: str) -> None:
        self._loss = self._loss or reason

    async def wait(self) -> None:
        if self.flush:
            self.flush()
        with suppress(TimeoutError):
            async with asyncio.timeout(self._timeout):
                while self._missing():
                    self._changed.clear()
                    await self._changed.wait()
        gap = self._loss or self._missing()
        self._found = Reply(
            None,
            tool_calls=calls_of(self._spans),
            usage=usage_of(descendants(self._parents, self._spans)),
            calls_assumed=None if any(span.is_about_agent for span in self._spans.values()) else NO_AGENT_SPANS,
            incomplete_trace=gap and f"the trace of the turn is incomplete: {gap}",
        )
        if self._late:
            if self._receiver.stray_calls > self._strays_before:
                self._late.warn(_STRAY_CALL)
            self._late.known.update(self._spans)
            self._receiver.subscribe(self.id, self._late)

    def added_to(self, reply: Reply) -> Reply:
        found = self._found
        return replace(
            reply,
            tool_calls=merged(reply.tool_calls or (), found.tool_calls or ()),
            usage=None if found.incomplete_trace else found.usage or reply.usage,
            calls_assumed=found.calls_assumed
            and (reply.calls_assumed or (None if reply.tool_calls else NO_AGENT_SPANS)),
            incomplete_trace=found.incomplete_trace,
        )

    def _missing(self) -> str | None:
        """What the trace lacks, and how to get it."""
        within = f"within {self._timeout:g} s"
        if not self._spans:
            if self._receiver.dropped > self._dropped_before:
                advice = "Spans of other traces came. The agent must continue the trace in the 'traceparent' it gets."
            else:
                advice = f"Have the agent export OTLP over HTTP, not gRPC, to {self._receiver.url}/v1/traces."
            if not self._parents:
                advice = "This target sent no 'traceparent' header. Put \"{{traceparent}}\" into its message."
            return f"no span came {within}. {advice} {_SLOW_EXPORT}"
        # A call or a request can end long before the turn does, so its span says nothing about later ones.
        tops = {span.parent for span in self._spans.values() if span.is_server or not (span.is_tool or span.is_model)}
        if not (tops & self._parents and tops >= self._expected):
            advice = "The agent needs a span around the whole request, whose parent is the 'traceparent' it gets."
            return f"the agent's top span did not come {within}. {advice} {_SLOW_EXPORT}"
        if len(descendants(self._parents, self._spans)) < len(self._spans):
            advice = "Have each of the agent's services export here, and filter no spans out."
            return f"the parent of a span did not come {within}. {advice} {_SLOW_EXPORT}"
        return None


class _LateSpans:
    """Takes the place of a trace whose reply was checked, so that the spans themselves need not be kept."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        self.warn = warn
        self.known: set[str] = set()
        self._has_warned = False

    def add(self, spans: Sequence[Span]) -> None:
        new = [span for span in spans if span.id not in self.known]
        if not new or self._has_warned:
            return
        self._has_warned = True
        tool = next((span for span in new if span.is_tool), None)
        what = f"a call of {clipped(tool.tool_name)}" if tool else f"the span '{clipped(new[0].name)}'"
        self.warn(
            f"{what} was exported after this turn's trace had been checked, so the checks did not see it. "
            "Have the agent end its top span only when all its work is done, and export that span last."
        )

    def note_loss(self, reason: str) -> None:
        """Nothing says that a lost export had spans of a trace that was over."""
