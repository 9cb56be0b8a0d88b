"""Runs the examples of docs/frameworks.md that call cueline themselves, against a loopback model."""

import re
from pathlib import Path

from tests.support.chat_server import ChatServer
from tests.targets.frameworks.contract import Say
from tests.targets.frameworks.sdk_rigs import AnthropicWire, ResponsesWire

PAGE = Path(__file__).parents[2] / "docs" / "frameworks.md"


OWN_ENVIRONMENT = ("semantic_kernel", "google.adk")


def examples(package=None):
    """Those for a package that has an environment of its own, or else all the others."""
    blocks = re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.S)
    found = [code for code in blocks if "import cueline" in code and _package_in(code) == package]
    assert found
    return found


def _package_in(code):
    return next((each for each in OWN_ENVIRONMENT if each in code), None)


def run_example(code, monkeypatch):
    def answer(request):
        wire = {"/v1/messages": AnthropicWire, "/v1/responses": ResponsesWire}.get(request.path)
        return wire().response(Say("Paris")) if wire else "Paris"

    with ChatServer(default=answer) as server:
        for provider, url in (("OPENAI", server.base_url), ("ANTHROPIC", server.url)):
            monkeypatch.setenv(f"{provider}_BASE_URL", url)
            monkeypatch.setenv(f"{provider}_API_KEY", "unused")
        exec(code, {})
    assert len(server.requests) == code.count("assert_")
