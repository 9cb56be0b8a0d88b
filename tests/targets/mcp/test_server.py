import asyncio
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import cueline
from cueline.model.messages import Arguments, Message
from cueline.support.errors import TargetError, UsageError
from cueline.targets import Run
from cueline.targets.app.launcher import App
from cueline.targets.mcp.server import McpServer
from cueline.targets.mcp.values import arguments_for
from cueline.targets.specs import make_target
from tests.support.chat_server import ChatServer, Response, completion, tool_call
from tests.support.processes import example, free_port, is_running

pytestmark = pytest.mark.extras

SHOP = [sys.executable, str(Path(__file__).parents[2] / "support" / "mcp_shop.py")]
HANGS = "import os, sys, time; print('warming up', file=sys.stderr); open('pid', 'w').write(str(os.getpid())); "
HANGS += "time.sleep(99)"
PAGED = """
import json, sys
for request in map(json.loads, sys.stdin):
    params = request.get("params") or {}
    if request["method"] == "initialize":
        about = {"name": "paged", "version": "1"}
        answer = {"result": {"protocolVersion": params["protocolVersion"], "capabilities": {}, "serverInfo": about}}
    elif request["method"] == "tools/list":
        name = params.get("cursor", "first")
        more = {"nextCursor": "second"} if name == "first" or sys.argv[1:] else {}
        answer = {"result": {"tools": [{"name": name, "inputSchema": {"type": "object"}}], **more}}
    else:
        answer = {"error": {"code": -32602, "message": "bad arguments"}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["stdio", "http"])
def shop(request):
    env = {"SHOP_KEY": "hunter2hunter2"}
    if request.param == "stdio":
        return McpServer(command=SHOP, env=env)
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    return App(McpServer(f"{url}/mcp"), command=[*SHOP, str(port)], ready_url=url, env=env)


async def call(target, tool, **named):
    async with target.session(Run()) as session:
        return await session.send(Arguments({"tool": tool, **named}), [])


async def test_tools_are_called_and_the_server_is_stopped(shop):
    async with shop:
        replies = await asyncio.gather(*(call(shop, "refund", order="A-42", amount=str(n)) for n in range(8)))
        assert [reply.tool_calls[0].result for reply in replies] == [{"refunded": n} for n in range(8)]
        assert replies[3].tool_calls[0].arguments == {"order": "A-42", "amount": 3}
        assert (await call(shop, "echo")).text == ""
        assert (await call(shop, "echo", **{"arguments.tool": "007"})).text == "007"
        assert (await call(shop, "total")).text == '{"result":5}'
        photo = await call(shop, "photo")
        assert (photo.text, photo.tool_calls[0].result) == (None, [{"type": "image", "mimeType": "image/png"}])
        with pytest.raises(TargetError, match="Did you mean 'refund'"):
            await call(shop, "refnd")
        with pytest.raises(TargetError, match="Did you mean 'amount'"):
            await call(shop, "refund", amuont="1")
        assert is_running("pid")
    assert not is_running("pid")


async def test_a_death_shows_stderr_without_secrets_on_every_later_call(shop):
    async with shop, asyncio.timeout(30):
        for tool in ("crash", "echo"):
            with pytest.raises(TargetError, match=r"disk on fire \[secret\]"):
                await call(shop, tool)


def test_the_documented_example_passes_and_an_error_result_passes_only_where_expected():
    shutil.copy(SHOP[1], "shop.py")
    Path("pyproject.toml").write_text(example("tools.md", "toml", -1))
    good = example("tools.md", "md", -1)
    bad = good.replace("A-42", "B-7").partition("## ANSWER")[0] + "## ANSWER "
    expected = '{"function_name": "refund", "result": {"error": ["Contains", "no such order"]}}'
    texts = [good, f"{bad}FunctionCall\n{expected}", f"{bad}Contains\nB-7", f"{bad}Not Contains\nvoucher"]
    report = cueline.run(cueline.parse("\n".join(f"# SCENARIO {n}\n{text}" for n, text in enumerate(texts))), "shop")
    assert [each.outcome == "passed" for each in report.scenarios] == [True, True, False, False]


async def test_a_model_uses_several_servers_and_every_page_of_tools(monkeypatch, tmp_path):
    calls = [tool_call("refund", {"order": "A-42", "amount": 3}), tool_call("second", {}, id="call_2")]
    with ChatServer(completion(None, tool_calls=calls), "Done") as model:
        monkeypatch.setenv("OPENAI_BASE_URL", model.base_url)
        monkeypatch.setenv("OPENAI_API_KEY", "x")
        servers = [{"command": SHOP}, {"command": [sys.executable, "-c", PAGED]}]
        async with make_target("openai:m", {"mcp": servers}, tmp_path) as target, target.session(Run()) as session:
            reply = await session.send(Message("user", "Refund"), [])
    assert [each.result for each in reply.tool_calls] == [{"refunded": 3}, {"error": "bad arguments"}]
    assert {each["function"]["name"] for each in model.requests[0].json["tools"]} >= {"refund", "first", "second"}
    assert not is_running("pid")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["./absent"], "absent' could not be opened"),
        ([sys.executable, "-c", "raise SystemExit('no database')"], "(?s)could not be opened.*no database"),
        ([sys.executable, "-c", PAGED, "endless"], "never ends"),
    ],
)
async def test_a_failed_start_gives_its_cause(command, message):
    with pytest.raises(UsageError, match=message):
        await McpServer(command=command).__aenter__()


async def test_a_hung_start_is_reported_and_stopped():
    with pytest.raises(UsageError, match=r"(?s)within 1 s.*warming up"):
        await McpServer(command=[sys.executable, "-c", HANGS], timeout=1).__aenter__()
    assert not is_running("pid")


async def test_an_interrupted_start_is_stopped():
    opening = asyncio.create_task(McpServer(command=[sys.executable, "-c", HANGS]).__aenter__())
    while not (opening.done() or (Path("pid").exists() and Path("pid").read_text())):
        await asyncio.sleep(0.01)
    opening.cancel()
    with pytest.raises(asyncio.CancelledError):
        await opening
    assert not is_running("pid")


async def test_headers_are_sent_and_a_refusal_gives_its_status():
    with ChatServer(default=Response(401)) as server, pytest.raises(UsageError, match="HTTP 401") as caught:
        await McpServer(f"{server.url}?key=hunter2hunter2", headers={"Authorization": "Bearer abc"}).__aenter__()
    assert server.requests[0].headers["Authorization"] == "Bearer abc"
    assert "hunter2" not in str(caught.value)


async def test_a_missing_sdk_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    with pytest.raises(UsageError, match=r"cueline\[mcp\]"):
        await McpServer(command=SHOP).__aenter__()


def converted(schema, text):
    root = {"properties": {"x": schema}, "$defs": {"Box": {"type": "object"}}}
    return arguments_for({"name": "t", "inputSchema": root}, Arguments({"x": text}))["x"]


@pytest.mark.parametrize(
    ("schema", "text", "value"),
    [
        ({"type": ["string", "null"]}, "12", "12"),
        ({"anyOf": [{"type": "boolean"}, {"type": "null"}]}, "false", False),
        ({"$ref": "#/$defs/Box"}, '{"a": 1}', {"a": 1}),
        ({"enum": [1, 2]}, "2", 2),
        ({}, "12", "12"),
    ],
)
def test_text_is_converted_by_the_schema(schema, text, value):
    assert converted(schema, text) == value


@pytest.mark.parametrize("text", ["true", "1.5", "many", ""])
def test_text_of_another_type_is_refused(text):
    with pytest.raises(TargetError, match="'x' of 't' takes integer"):
        converted({"type": "integer"}, text)


def test_what_a_server_prints_by_mistake_is_not_shown(tmp_path):
    (tmp_path / "server.py").write_text("print('debug key made-up-0123456789', flush=True)" + PAGED)
    (tmp_path / "cueline.toml").write_text(f"[targets.it]\nspec = 'mcp'\ncommand = ['{sys.executable}', 'server.py']")
    (tmp_path / "a.cue.md").write_text("## PARAMETER tool\nfirst\n## ANSWER FunctionCall\nfirst")
    done = subprocess.run([sys.executable, "-m", "cueline", "run", "--target", "it"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
