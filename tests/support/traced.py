"""What tests of `traces` share: ports, the real OpenTelemetry SDK, and spans in OTLP's JSON form."""

import socket
from contextlib import contextmanager
from secrets import token_hex


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listening:
        return listening.getsockname()[1]


@contextmanager
def provider_for(port, *, delay=20, compression=None):
    """With `delay=None`, it batches as the SDK does by default."""
    from opentelemetry.exporter.otlp.proto.http import Compression
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    exporter = OTLPSpanExporter(f"http://127.0.0.1:{port}/v1/traces", compression=Compression(compression or "none"))
    provider = TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(BatchSpanProcessor(exporter, schedule_delay_millis=delay))
    try:
        yield provider
    finally:
        exporter.shutdown()  # Otherwise it would retry what is left against a receiver that has closed.
        provider.shutdown()


def server_span(provider, headers):
    """What the instrumentation of a web framework does for a request."""
    from opentelemetry.propagate import extract
    from opentelemetry.trace import SpanKind

    return provider.get_tracer("server").start_as_current_span("POST /chat", extract(headers), SpanKind.SERVER)


def span(id, parent, attributes=(), name="step", start=0, **fields):
    """`id` and `parent` are numbers, and the parent 0 stands for the one in the `traceparent`."""
    pairs = [{"key": key, "value": _value(value)} for key, value in dict(attributes).items()]
    return {
        "spanId": id,
        "parentSpanId": parent,
        "name": name,
        "startTimeUnixNano": str(start),
        "attributes": pairs,
    } | fields


def _value(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": [{"key": key, "value": _value(each)} for key, each in value.items()]}}
    if isinstance(value, list):
        return {"arrayValue": {"values": list(map(_value, value))}}
    return {{str: "stringValue", bool: "boolValue", int: "intValue", float: "doubleValue"}[type(value)]: value}


def export(spans, traceparent=None):
    """The body of an export. Its ids are in upper case, which OTLP allows."""
    _, trace, parent, _ = (traceparent or f"00-{token_hex(16)}-{token_hex(8)}-01").upper().split("-")
    ids = [{key: f"{each[key]:016X}" if each[key] else parent for key in ("spanId", "parentSpanId")} for each in spans]
    whole = [each | own | {"traceId": trace} for each, own in zip(spans, ids, strict=True)]
    return {"resourceSpans": [{"scopeSpans": [{"spans": whole}]}]}
