"""Runs the examples of docs/frameworks.md that only define a target, against a loopback server."""

import re
from pathlib import Path

import pytest
from agents.tracing.provider import DefaultTraceProvider
from langsmith import tracing_context

import cueline
from tests.support.chat_server import ChatServer, Response

MANUAL = (Path(__file__).parents[3] / "docs" / "frameworks.md").read_text(encoding="utf-8")
EXAMPLES = [code for code in re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL) if "import cueline" not in code]


def hello(request):
    if not request.path.endswith("/responses"):
        return "Hello"
    content = [{"type": "output_text", "text": "Hello", "annotations": []}]
    message = {"type": "message", "id": "m", "role": "assistant", "status": "completed", "content": content}
    return Response(body={"id": "r", "created_at": 0, "model": "scripted", "status": "completed", "output": [message]})


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.split()[1])
async def test_an_example_is_a_target(example, monkeypatch):
    scenarios = cueline.parse("# SCENARIO S\n## [USER]\nHi\n## [AGENT]\n### CHECK Equals\nHello\n")
    with ChatServer(default=hello) as server, tracing_context(enabled=False):
        # A provider without processors exports nothing.
        monkeypatch.setattr("agents.tracing.setup.GLOBAL_TRACE_PROVIDER", DefaultTraceProvider())
        monkeypatch.setenv("OPENAI_BASE_URL", server.base_url)
        monkeypatch.setenv("OPENAI_API_BASE", server.base_url)
        monkeypatch.setenv("OPENAI_API_KEY", "unused")
        names = {}
        exec(example, names)
        if "around" in names:
            await cueline.assert_passes_async(scenarios, around=names["around"])
        else:
            await cueline.assert_passes_async(scenarios, names.get("agent") or names["model"])
        assert len(server.requests) == 1
