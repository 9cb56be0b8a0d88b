"""Plays scenarios against a target with `traces`, whose agent exports the spans that a test wrote."""

from pathlib import Path

import aiohttp

import cueline
from cueline.targets.specs import make_target
from tests.support.chat_server import ChatServer, Response
from tests.support.traced import export, free_port, span

TOP = span(1, 0, {"gen_ai.operation.name": "invoke_agent"})


def tool(id, name, /, arguments="{}", parent=1, **more):
    attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name}
    attributes |= {} if arguments is None else {"gen_ai.tool.call.arguments": arguments}
    return span(id, parent, attributes | {f"gen_ai.tool.call.{key}": more[key] for key in more}, start=id)


def tokens(id, parent, used=None, operation="chat", **fields):
    counts = dict(zip(("gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens"), used or (), strict=False))
    return span(id, parent, {"gen_ai.operation.name": operation, **counts}, **fields)


def scenario(*turns):
    """Each turn is its checks, each as a heading's name with the lines below it."""
    checks = ("".join(f"### CHECK {check}\n" for check in turn) for turn in turns)
    return cueline.parse("# SCENARIO S\n" + "".join(f"## [USER]\nHi\n## [AGENT]\n{each}" for each in checks))


def traced(spec, port, timeout=20, **keys):
    return make_target(spec, {"traces": {"port": port, "timeout": timeout}, **keys}, Path.cwd())


def verdicts(result):
    return [check for turn in result.runs[0].turns for check in turn.checks]


class Agent(ChatServer):
    """Before it answers a request, it exports the next list of spans."""

    def __init__(self, *turns):
        super().__init__(default=self.answer)
        self.port, self.turns = free_port(), list(turns)

    async def answer(self, request):
        if self.turns:
            await self.export(self.turns.pop(0), request)
        return Response(body={"text": "Done"})

    async def export(self, spans, request):
        assert await self.post(json=export(spans, request.headers["traceparent"])) == 200

    async def post(self, **request):
        async with aiohttp.request("POST", f"http://127.0.0.1:{self.port}/v1/traces", **request) as response:
            return response.status

    async def play(self, scenarios, timeout=20, keys=None, **settings):
        with self:
            target = traced(self.url, self.port, timeout, **(keys or {}))
            return (await cueline.run_async(scenarios, target, keep_going=True, **settings)).scenarios[0]
