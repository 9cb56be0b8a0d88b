"""`traces` against the real OpenTelemetry SDK, and pydantic-ai's instrumentation."""

import asyncio
import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from opentelemetry import trace
from opentelemetry.propagate import extract

import cueline
from cueline.model.messages import Usage
from cueline.support.errors import UsageError
from cueline.targets.specs import make_target
from tests.support.chat_server import ChatServer, Response, Socket, completion, tool_call
from tests.support.traced import free_port, provider_for, server_span
from tests.targets.traces.rig import scenario, traced, verdicts

ONLY_REFUND = scenario(["FunctionSet\nrefund"], ["FunctionSet\nrefund"])


def call_tool(provider, name, **arguments):
    attributes = {"gen_ai.tool.name": name, "gen_ai.tool.call.arguments": json.dumps(arguments)}
    provider.get_tracer("agent").start_span(f"execute_tool {name}", attributes=attributes).end()


@pytest.mark.slow
async def test_200_overlapping_runs_see_only_their_own_calls_with_default_batching():
    port, everyone = free_port(), asyncio.Barrier(200)

    async def agent(request):
        with server_span(provider, request.headers):
            call_tool(provider, "lookup", order=request.json["message"])
            await asyncio.wait_for(everyone.wait(), 60)
            call_tool(provider, "refund", order=request.json["message"])
        return Response(body={"text": "Done"})

    def text(order):
        calls = [{"function_name": name, "arguments": {"order": order}} for name in ("lookup", "refund")]
        return f"# SCENARIO {order}\n## [USER]\n{order}\n## [AGENT]\n### CHECK FunctionSet\n{json.dumps(calls)}\n"

    scenarios = cueline.parse("".join(text(f"A-{number}") for number in range(200)))
    with provider_for(port, delay=None) as provider, ChatServer(default=agent) as server:
        report = await cueline.run_async(scenarios, traced(server.url, port, 60), jobs=200, strict=True)
    assert [each.outcome for each in report.scenarios] == ["passed"] * 200


@pytest.mark.parametrize("has_content", [True, False])
async def test_an_instrumented_framework(has_content):
    from pydantic_ai import Agent, InstrumentationSettings
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    def refund(order_id: str) -> str:
        return f"refunded {order_id}"

    async def endpoint(request):
        with server_span(provider, request.headers):
            return Response(body={"text": (await agent.run(request.json["message"])).output})

    port, calls = free_port(), [tool_call("refund", {"order_id": "A"})]
    step = '{"function_name": "refund", "arguments": {"order_id": "A"}, "result": "refunded A"}'
    with (
        provider_for(port, compression="gzip") as provider,
        ChatServer(completion(None, tool_calls=calls, usage=(10, 1)), completion("Done", usage=(20, 2))) as model,
        ChatServer(default=endpoint) as server,
    ):
        agent = Agent(OpenAIChatModel("m", provider=OpenAIProvider(model.base_url, "unused")), tools=[refund])
        agent.instrument = InstrumentationSettings(tracer_provider=provider, include_content=has_content)
        turns = scenario(["FunctionSet\nrefund", f"FunctionCall\n{step}"])
        (result,) = (await cueline.run_async(turns, traced(server.url, port))).scenarios
    assert [each.outcome for each in verdicts(result)] == ["passed", "passed" if has_content else "error"]
    assert result.runs[0].turns[0].reply.usage == Usage(30, 3)


async def test_a_model_target_sends_the_header_and_keeps_its_own_tokens():
    def gateway(request):
        with server_span(provider, request.headers):
            call_tool(provider, "refund")
        return completion("Done", usage=(4, 1))

    port = free_port()
    with provider_for(port) as provider, ChatServer(default=gateway) as server:
        target = traced("openai:m", port, base_url=server.base_url, api_key="unused")
        report = await cueline.assert_passes_async(ONLY_REFUND, target, strict=True)
    assert report.scenarios[0].runs[0].turns[0].reply.usage == Usage(4, 1)


async def test_a_websocket_carries_each_turns_trace_in_its_message():
    async def talk(socket):
        async for frame in socket:
            with server_span(provider, frame.json()):
                call_tool(provider, "refund")
            await socket.send_json({"text": "Done"})

    port, body = free_port(), {"message": "{{message}}", "traceparent": "{{traceparent}}"}
    with provider_for(port) as provider, ChatServer(default=Socket(talk)) as server:
        target = traced(server.url.replace("http", "ws"), port, body=body, done="text")
        await cueline.assert_passes_async(ONLY_REFUND, target, strict=True)


def in_process(messages):
    call_tool(trace.get_tracer_provider(), "refund")
    return "Done"


def passes_it_on(messages, traceparent):
    with trace.get_tracer("server").start_as_current_span("request", extract({"traceparent": traceparent})):
        return in_process(messages)


async def exports_on_the_loop(messages):
    text = in_process(messages)
    assert trace.get_tracer_provider().force_flush()
    return text


@pytest.mark.parametrize(
    ("function", "delay"), [("in_process", 3_600_000), ("passes_it_on", 20), ("exports_on_the_loop", 20)]
)
async def test_a_function_gets_the_trace_as_its_current_span_or_as_a_parameter(function, delay, monkeypatch):
    port = free_port()
    with provider_for(port, delay=delay) as provider:
        monkeypatch.setattr(trace, "_TRACER_PROVIDER", provider)
        await cueline.assert_passes_async(ONLY_REFUND, traced(f"{__name__}:{function}", port), strict=True)


APP = """
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.propagate import extract
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
tracer = provider.get_tracer("app")

class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()

    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        with tracer.start_as_current_span("request", extract(self.headers)):
            tracer.start_span("execute_tool refund").end()
        self.do_GET()
        self.wfile.write(b'{"text": "Done"}')

HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""


@pytest.mark.slow
async def test_an_app_is_told_where_and_how_soon_to_export(monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", f"http://127.0.0.1:{free_port()}/v1/traces")
    monkeypatch.setenv("OTEL_BSP_SCHEDULE_DELAY", "3600000")
    url = f"http://127.0.0.1:{(port := free_port())}"
    app = {"command": [sys.executable, "-c", APP, str(port)], "ready_url": url}
    await cueline.assert_passes_async(ONLY_REFUND, make_target(url, {"app": app, "traces": {}}, Path.cwd()))


async def test_targets_share_a_port_and_a_taken_one_is_a_clear_error(monkeypatch):
    monkeypatch.setenv("PYTEST_XDIST_WORKER", "gw1")
    port = free_port()
    one, other = (traced(f"{__name__}:in_process", port) for _ in range(2))
    async with one, other:
        assert one._connection() is other._connection()
        # Under pytest, an async test has another event loop than the scenario files.
        with provider_for(port) as provider:
            monkeypatch.setattr(trace, "_TRACER_PROVIDER", provider)
            await asyncio.to_thread(cueline.assert_passes, ONLY_REFUND, traced(f"{__name__}:in_process", port))
    with socket.create_server(("127.0.0.1", port)), pytest.raises(UsageError, match=f"port {port}.*without -n"):
        await one.__aenter__()


@pytest.mark.parametrize(
    ("keys", "message"),
    [({"prot": 1}, "Did you mean 'port'"), ({"port": 0}, "from 1 to"), ({"timeout": 0}, "more than 0"), (1, "wrong")],
)
def test_a_wrong_key_is_refused(keys, message):
    with pytest.raises(UsageError, match=message):
        make_target("http://127.0.0.1:1", {"traces": keys}, Path.cwd())


def test_nothing_loads_unless_it_is_used_and_a_missing_extra_is_named():
    code = """
import asyncio, pathlib, sys, cueline
from cueline.targets.specs import make_target
cueline.chat(lambda messages: "Hi").with_prompt("Hi").should_contain("Hi").assert_all()
print([name for name in sys.modules if name.startswith(("opentelemetry", "google.", "cueline.targets.traces"))])
sys.modules["opentelemetry"] = None
asyncio.run(make_target("http://127.0.0.1:1", {"traces": {}}, pathlib.Path()).__aenter__())
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout == "[]\n"
    assert 'pip install "cueline[traces]"' in done.stderr
