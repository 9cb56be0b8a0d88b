"""A target whose tool calls and tokens come from the spans that it exports."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, contextmanager, nullcontext
from typing import TYPE_CHECKING

from cueline.model.target import BuiltInTarget, Run, Session, Target, is_stateful, takes_messages
from cueline.model.tracing import TurnTrace, current_trace
from cueline.support.errors import UsageError, missing_extra
from cueline.targets.app.launcher import App
from cueline.targets.lifetime import Connected, Wrapper
from cueline.targets.traces.in_process import as_current_span
from cueline.targets.traces.turn import Trace

if TYPE_CHECKING:
    from cueline.targets.traces.receiver import Receiver

OTLP_PORT = 4318


class Traced(Connected["Receiver"], BuiltInTarget):
    """`target`, with a receiver at `host` and `port`. `timeout` bounds the wait for each turn's trace.

    With `in_process`, the target sends no `traceparent` itself, and its code gets the trace as the current span.
    It lists no tools, since a trace may show those of any sub-agent.
    """

    def __init__(
        self, target: Target, in_process: bool, *, port: int | None = None, host: str = "127.0.0.1", timeout: float = 30
    ) -> None:
        has_app = isinstance(target, App)
        if port is not None and not (0 if has_app else 1) <= port <= 65535:
            raise UsageError(f"the 'port' of 'traces' must be from 1 to 65535, not {port}. The usual one is 4318.")
        if not 0 < timeout < float("inf"):
            raise UsageError(f"the 'timeout' of 'traces' must be more than 0 seconds, not {timeout}.")
        if not host.strip():
            raise UsageError("the 'host' of 'traces' is empty. Leave it out, or write 0.0.0.0 for every interface.")
        self._target, self._in_process, self._timeout = target, in_process, timeout
        # An app is told where to export, so any free port serves.
        self._address = host, (0 if has_app else OTLP_PORT) if port is None else port
        self.stateful = is_stateful(target)
        self.takes_messages = takes_messages(target)

    async def _connect(self, stack: AsyncExitStack) -> "Receiver":
        try:
            from cueline.targets.traces.receiver import shared_receiver
        except ImportError as error:
            raise missing_extra("'traces'", "traces") from error
        # The receiver closes last, so it gets what an app exports as it stops. Those spans then wait for this loop.
        stack.push_async_callback(asyncio.sleep, 0)
        receiver = stack.enter_context(shared_receiver(*self._address))
        if isinstance(self._target, App):
            self._target._default_env = _variables(receiver.url)
        await stack.enter_async_context(Wrapper(self._target))
        return receiver

    def session(self, run: Run) -> AbstractAsyncContextManager[Session]:
        run._hooks.tracer = self
        return self._target.session(run)

    @contextmanager
    def turn(self, on_late_span: Callable[[str], None] | None) -> Iterator[TurnTrace]:
        receiver = self._connection()
        trace = Trace(receiver, self._timeout, on_late_span)
        token = current_trace.set(None if self._in_process else trace)
        try:
            with as_current_span(trace) if self._in_process else nullcontext():
                yield trace
        except BaseException:
            receiver.unsubscribe(trace.id)
            raise
        finally:
            current_trace.reset(token)


def _variables(url: str) -> dict[str, str]:
    """Those for one signal beat the general ones, so both are set."""
    return {
        "OTEL_SDK_DISABLED": "false",
        "OTEL_TRACES_EXPORTER": "otlp",
        "OTEL_TRACES_SAMPLER": "parentbased_always_on",
        "OTEL_PROPAGATORS": "tracecontext,baggage",
        "OTEL_EXPORTER_OTLP_ENDPOINT": url,
        "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": f"{url}/v1/traces",
        "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
        "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL": "http/protobuf",
        "OTEL_BSP_SCHEDULE_DELAY": "50",
    }
