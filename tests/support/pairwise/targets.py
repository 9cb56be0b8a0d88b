"""Each kind of target as its table in the config, and the loopback servers behind them."""

import json
from contextlib import contextmanager

import aiohttp

from tests.support.asgi import serving_asgi
from tests.support.chat_server import ChatServer, Response, Socket, Stream, chunk, completion, tool_call
from tests.support.pairwise.agents import answer
from tests.support.traced import export, free_port, span

_AGENTS = "tests.support.pairwise.agents"
_MODEL = 'spec = "openai:scripted"\nbase_url = "${SERVER}/v1"\napi_key = "not-a-real-key"'

TARGETS = {
    "sync": f'spec = "{_AGENTS}:sync_function"',
    "async": f'spec = "{_AGENTS}:async_function"',
    "generator": f'spec = "{_AGENTS}:generator"',
    "with_tools": f'spec = "{_AGENTS}:with_tools"',
    "around": None,
    "framework": 'spec = "tests.support.pairwise.framework_agent:agent"',
    "model": _MODEL,
    "model_stream": f"{_MODEL}\nstream = true",
    "model_responses": f'{_MODEL}\napi = "responses"\nstream = true',
    "model_with_mcp": _MODEL + '\nmcp = [{ url = "${MCP_SERVER}" }]',
    "mcp": 'spec = "mcp:${MCP_SERVER}"',
    "http": 'url = "${SERVER}/chat"',
    "http_stream": 'url = "${SERVER}/events"\nstream = true',
    "http_lines": 'url = "${SERVER}/lines"\nfinish_reason = "why"',
    "a2a": 'spec = "a2a:${SERVER}"',
    "agui": 'spec = "agui:${SERVER}/agui"',
    "aisdk": 'spec = "aisdk:${SERVER}/aisdk"',
    "websocket": 'url = "${SOCKET_SERVER}/socket"\ndone = "text"',
    "traces": 'url = "${SERVER}/traced"\ntraces = { port = "${TRACES_PORT}" }',
    "activity": 'spec = "activity:${SERVER}/api/messages"\nanonymous = true',
}


def config_for(targets):
    """A scenario names its target. `around` can only be set for all of them, so it gets a config of its own."""
    lines = [
        f"[targets.{name}]\n{TARGETS[name]}" if TARGETS[name] else f'around = "{_AGENTS}:around"' for name in targets
    ]
    return "\n".join(
        [
            f'judge = "{_AGENTS}:judge"',
            'labels = "labels.jsonl"',
            'at_end = [["Not Contains", "wrong town"]]',
            *dict.fromkeys(lines),
        ]
    )


def _model(body):
    last = body["messages"][-1]
    if last["role"] == "tool":
        return completion(last["content"])
    if body.get("tools"):
        call = tool_call("track", {"question": last["content"]})
        return completion(None, finish_reason="tool_calls", tool_calls=[call])
    text = answer(last["content"])
    if body.get("stream"):
        return Stream([*(chunk(content=piece) for piece in text.partition(" ")), chunk("stop"), "[DONE]"])
    return completion(text)


def _responses(body):
    text = answer(body["input"][-1]["content"])
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
    last = {"type": "response.completed", "response": {"status": "completed", "output": [item]}}
    return Stream([{"type": "response.output_text.delta", "delta": text}, last])


async def _activity(body):
    url = f"{body['serviceUrl'].rstrip('/')}/v3/conversations/{body['conversation']['id']}/activities"
    async with aiohttp.ClientSession(raise_for_status=True) as session:
        await session.post(url, json={"type": "message", "text": answer(body["text"])})
    return Response(202)


async def _traced(request, port):
    spans = export([span(1, 0, {"gen_ai.operation.name": "invoke_agent"})], request.headers["traceparent"])
    async with aiohttp.ClientSession(raise_for_status=True) as session:
        await session.post(f"http://127.0.0.1:{port}/v1/traces", json=spans)
    return _ROUTES["/chat"](request.json)


def _lines(body):
    lines = [*({"text": piece} for piece in answer(body["message"]).partition(" ")), {"done": True, "why": "stop"}]
    return Stream([f"{json.dumps(line)}\n".encode() for line in lines], content_type="application/x-ndjson")


def _a2a(body):
    text = answer(body["params"]["message"]["parts"][0]["text"])
    return Response(body={"result": {"message": {"role": "ROLE_AGENT", "parts": [{"text": text}]}}})


def _agui(body):
    text = answer(body["messages"][-1]["content"])
    return Stream([{"type": "TEXT_MESSAGE_CHUNK", "messageId": "1", "delta": text}, {"type": "RUN_FINISHED"}])


def _aisdk(body):
    delta = {"type": "text-delta", "id": "1", "delta": answer(body["messages"][-1]["parts"][0]["text"])}
    return Stream([{"type": "text-start", "id": "1"}, delta, {"type": "text-end", "id": "1"}, {"type": "finish"}])


async def _socket(socket):
    async for frame in socket:
        await socket.send_json({"text": answer(frame.json()["message"])})


_CARD = {"supportedInterfaces": [{"url": "/a2a", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}]}
_ROUTES = {
    "/.well-known/agent-card.json": lambda body: Response(body=_CARD),
    "/a2a": _a2a,
    "/agui": _agui,
    "/aisdk": _aisdk,
    "/socket": lambda body: Socket(_socket),
    "/v1/chat/completions": _model,
    "/v1/responses": _responses,
    "/chat": lambda body: Response(body={"text": answer(body["message"])}),
    "/events": lambda body: Stream([*({"text": piece} for piece in answer(body["message"]).partition(" ")), "[DONE]"]),
    "/lines": _lines,
    "/api/messages": _activity,
}


def route(request):
    return _ROUTES[request.path](request.json)


@contextmanager
def _mcp_server():
    try:
        from mcp.server.mcpserver import MCPServer
    except ImportError:
        from mcp.server.fastmcp import FastMCP as MCPServer

    shop = MCPServer("shop", log_level="WARNING")

    @shop.tool()
    def track(question: str) -> str:
        return answer(question)

    with serving_asgi(shop.streamable_http_app()) as url:
        yield f"{url}/mcp"


@contextmanager
def serving():
    """Gives the environment variables that `TARGETS` use."""
    traces_port = free_port()

    def respond(request):
        return _traced(request, traces_port) if request.path == "/traced" else route(request)

    with ChatServer(default=respond) as server, _mcp_server() as mcp_url:
        yield {
            "SERVER": server.url,
            "SOCKET_SERVER": server.url.replace("http", "ws", 1),
            "MCP_SERVER": mcp_url,
            "TRACES_PORT": str(traces_port),
        }
