"""Every protocol has the HTTP target's headers, tokens, TLS, retries and masking, and costs nothing unless used."""

import socket
import ssl
import subprocess
import sys

import pytest
import trustme

from cueline.support.errors import UsageError
from cueline.targets.specs import make_target
from tests.support.chat_server import ChatServer, Response
from tests.support.pairwise.targets import route
from tests.support.protocols import error_of, play, target, texts

SPECS = {"a2a": "a2a:http{}", "agui": "agui:http{}/agui", "aisdk": "aisdk:http{}/aisdk", "ws": "ws{}/socket"}
SHIPPED = ["A-42 has shipped, José"]
AGENT = """
import http.server, sys

class Agent(http.server.BaseHTTPRequestHandler):
    def do_GET(self, body=b'{"url": "/"}'):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.do_GET(b'{"result": {"kind": "message", "parts": [{"kind": "text", "text": "Hello"}]}}')

http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), Agent).serve_forever()
"""


@pytest.fixture(params=SPECS)
def make(request, monkeypatch, tmp_path):
    monkeypatch.setenv("CALLS", str(tmp_path / "calls"))
    own = {"done": "text"} if request.param == "ws" else {}
    return lambda server, **table: target(SPECS[request.param].format(server.url.removeprefix("http")), **own, **table)


async def test_headers_tokens_and_a_private_authority(make, tmp_path):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    table = {"headers": {"X-User": "{{context.user}}"}, "token_provider": lambda: "not-a-real-token"}
    with ChatServer(default=route, tls=tls) as server:
        assert "certificate" in error_of(await play(make(server)))
        made = make(server, ca_file=str(tmp_path / "ca.pem"), **table)
        assert texts(await play(made, "A-42", context={"user": "kim"})) == SHIPPED
    sent = {(each.headers["X-User"], each.headers["Authorization"]) for each in server.requests}
    assert sent == {("kim", "Bearer not-a-real-token")}


async def test_a_rate_limit_is_waited_out(make, loopback):
    loopback.script, loopback.default = [Response(429, headers={"Retry-After": "0"})], route
    assert texts(await play(make(loopback), "A-42")) == SHIPPED


async def test_a_refused_key_is_masked_and_stops_the_other_runs(make, loopback):
    loopback.default = Response(401, "Unknown key not-a-real-key")
    said = error_of(await play(make(loopback, headers={"X-Api-Key": "not-a-real-key"}), runs=5, jobs=1))
    assert "HTTP 401" in said and "Unknown key" in said and "not-a-real-key" not in said
    assert len(loopback.requests) < 5


async def test_a_redirect_is_not_followed(make, loopback):
    with ChatServer(default=route) as other:
        loopback.default = Response(307, headers={"Location": f"{other.url}/socket"})
        assert "Redirects are not followed" in error_of(await play(make(loopback)))
    assert not other.requests


@pytest.mark.parametrize(
    ("spec", "table", "error"),
    [
        ("a2a:shop.test", {}, "must be a URL"),
        ("a2a:http://shop.test/{{context.agent}}", {}, "cannot hold a placeholder"),
        ("agui:http://{{context.host}}/", {}, "cannot hold a placeholder"),
        ("agui:http://shop.test", {"body": {"messages": []}}, "cannot set 'messages'"),
        ("aisdk:http://shop.test", {"body": {"past": "{{history}}"}}, "in its own way"),
        ("aisdk:http://shop.test", {"final_tool": []}, "final_tools"),
    ],
)
def test_bad_keys_are_refused(spec, table, error, tmp_path):
    with pytest.raises(UsageError, match=error):
        make_target(spec, table, tmp_path)


@pytest.mark.slow
async def test_an_app_is_started_before_its_card_is_read(tmp_path):
    (tmp_path / "agent.py").write_text(AGENT)
    with socket.create_server(("127.0.0.1", 0)) as listening:
        port = str(listening.getsockname()[1])
    url = f"http://127.0.0.1:{port}"
    app = {"command": [sys.executable, "agent.py", port], "ready_url": url}
    assert texts(await play(make_target(f"a2a:{url}", {"app": app}, tmp_path))) == ["Hello"]


def test_an_unused_protocol_is_not_imported(tmp_path):
    code = """
import sys, cueline, cueline.cli, cueline.pytest_plugin, cueline.targets
assert cueline.run(cueline.parse("## [USER]\\nHi\\n## [AGENT]\\n### CHECK Equals\\nok"), lambda messages: "ok").passed
cueline.targets.HttpTarget("http://shop.test")
assert not [name for name in sys.modules if "targets.protocols" in name or name in ("aiohttp", "jsonpatch")]
cueline.targets.AiSdkTarget("http://shop.test")
assert not [name for name in sys.modules if name.endswith(("a2a", "agui", "websocket", "aiohttp", "jsonpatch"))]
"""
    subprocess.run([sys.executable, "-c", code], check=True, cwd=tmp_path)
