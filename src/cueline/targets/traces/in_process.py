"""Makes the spans of code that runs in this process part of a turn's trace."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from cueline.targets.traces.turn import Trace


@contextmanager
def as_current_span(trace: Trace) -> Iterator[None]:
    """Opens the turn's top span with the global tracer provider. Without one, the code's own top span serves."""
    if "opentelemetry.trace" not in sys.modules:
        trace.for_request()
        yield
        return
    from opentelemetry.trace import get_tracer, get_tracer_provider
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    context = TraceContextTextMapPropagator().extract({"traceparent": trace.for_request()})
    if flush := getattr(get_tracer_provider(), "force_flush", None):
        # It blocks, for a long time if the exporter has to retry.
        trace.flush = threading.Thread(target=flush, name="cueline-flush", daemon=True).start
    with get_tracer("cueline").start_as_current_span("cueline turn", context):
        yield
