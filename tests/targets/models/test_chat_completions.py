import asyncio
import socket
import subprocess
import sys
import time
from email.utils import formatdate
from pathlib import Path

import pytest

from cueline.model.messages import Message, Reply, ToolCall, Usage
from cueline.support.calling.calls import CallLimits, call_limits, timed
from cueline.support.errors import UsageError
from cueline.targets import AzureTarget, OpenAITarget, Run, TargetError, ToolLoop
from cueline.targets.http.pacing import retry_pause
from cueline.targets.specs import make_target
from tests.support.chat_server import ChatServer, Response, completion, tool_call

NOW = {"Retry-After": "0"}


@pytest.fixture
def server(monkeypatch):
    with ChatServer() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.base_url)
        yield server


async def ask(target=None, **run):
    target = target or OpenAITarget("m")
    async with target, target.session(Run(**run)) as session, timed("the target"):
        return await session.send(Message("user", "谢谢 🙂"), [Message("system", "Be brief.")])


async def test_only_what_was_asked_for_is_sent(server):
    server.script = [completion("Hi", usage=(7, 2))]
    assert await ask(make_target("openai:llama3:8b", {}, Path())) == Reply("Hi", tool_calls=[], usage=Usage(7, 2))
    [request] = server.requests
    assert request.path == "/v1/chat/completions"
    assert "Authorization" not in request.headers
    assert request.json == {
        "model": "llama3:8b",
        "messages": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "谢谢 🙂"}],
    }


async def test_the_table_beats_variables_and_the_runs_options_beat_the_table(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "from-the-variable")
    server.default = "Hi"
    table = {
        "base_url": f"{server.url}/other/?team=a",
        "api_key": "from-the-table",
        "headers": {"X-Team": "shop"},
        "options": {"temperature": 1, "max_completion_tokens": 9},
    }
    await ask(make_target("openai:m", table, Path()), options={"temperature": 0})
    [request] = server.requests
    assert (request.path, request.query) == ("/other/chat/completions", {"team": "a"})
    assert (request.headers["Authorization"], request.headers["X-Team"]) == ("Bearer from-the-table", "shop")
    assert (request.json["temperature"], request.json["max_completion_tokens"]) == (0, 9)


async def test_usage_of_zero_and_zero_was_not_counted(server):
    server.script = [completion("Hi", usage=(0, 0))]
    assert (await ask()).usage is None


@pytest.mark.parametrize("call_id", ["call_1", None])
async def test_the_models_own_message_goes_back_with_the_results(server, call_id):
    def stock(item: str) -> int:
        return 3

    call = {**tool_call("stock", {"item": "mug"}, call_id), "extra_content": {"signature": "s"}}
    server.script = [completion("Wait.", tool_calls=[call], reasoning_content="Hmm.", refusal=None), "Three."]
    assert (await ask(ToolLoop(OpenAITarget("m"), [stock]))).text == "Wait.\nThree."
    request = server.requests[1].json
    *_, own, result = request["messages"]
    assert request["tools"][0]["function"]["name"] == "stock"
    assert result == {"role": "tool", "tool_call_id": call_id or result["tool_call_id"] or "missing", "content": "3"}
    calls = [{**call, "id": result["tool_call_id"]}]
    assert own == {"role": "assistant", "content": "Wait.", "reasoning_content": "Hmm.", "tool_calls": calls}


async def test_options_cannot_change_the_model(server):
    with pytest.raises(UsageError, match="cannot set 'model'"):
        await ask(options={"model": "other"})


@pytest.mark.parametrize(
    ("response", "reply"),
    [
        (
            completion(None, tool_calls=[tool_call("refund", {"id": 4})]),
            Reply(None, tool_calls=[ToolCall("refund", {"id": 4}, id="call_1")]),
        ),
        (completion(None, refusal="I can't."), Reply("I can't.", tool_calls=[], ending="refused")),
        (completion("The ag", finish_reason="length"), Reply("The ag", tool_calls=[], ending="cut_off")),
        (completion(None, finish_reason="content_filter"), Reply(None, ending="filtered")),
        (completion("Part", finish_reason="content_filter"), Reply(None, ending="filtered")),
        (Response(400, {"error": {"code": "content_filter", "message": "No."}}), Reply(None, ending="filtered")),
    ],
)
async def test_calls_and_endings(server, response, reply):
    server.script = [response]
    assert await ask(retries=2) == reply
    assert len(server.requests) == 1


async def test_the_pause_before_a_retry_does_not_count_toward_the_timeout(server):
    server.script = [Response(429, headers={"Retry-After": "1"}), Response(503, headers=NOW), "Hi"]
    call_limits.set(CallLimits(timeout=0.9))
    assert (await ask(retries=2)).text == "Hi"


@pytest.mark.parametrize(("status", "retries", "requests"), [(429, 0, 1), (429, 2, 3), (500, 1, 2), (401, 2, 1)])
async def test_retries_are_limited(server, status, retries, requests):
    server.default = Response(status, {"error": {"message": "Not now."}}, NOW)
    with pytest.raises(TargetError, match=rf"HTTP {status}.*Not now"):
        await ask(retries=retries)
    assert len(server.requests) == requests


def test_the_forms_of_retry_after():
    assert retry_pause({"Retry-After": "3"}, 1) == 3
    assert retry_pause({"Retry-After": "3", "Retry-After-Ms": "250"}, 1) == 0.25
    assert retry_pause({"Retry-After": formatdate(time.time() + 3600, usegmt=True)}, 1) > 3000
    assert 0 < retry_pause({"Retry-After": "soon"}, 1) < retry_pause({}, 3)


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (Response(200, "[" * 100_000 + "]" * 100_000), "nested more than 100 deep"),
        (Response(200, "\ufeff{}"), "sent no chat completion"),
        (Response(200, "<html>Sign in</html>"), "did not answer with JSON.*an HTML page"),
        (Response(404, "<html>Gone</html>"), "HTTP 404. Check the URL.*an HTML page"),
        (Response(200, ""), "an empty body"),
        (Response(200, {"choices": []}), "no chat completion"),
        (Response(200, {"error": {"message": "Overloaded"}}), "no chat completion.*Overloaded"),
        (Response(307, headers={"Location": "/elsewhere"}), "not followed.*/elsewhere"),
        (Response(429, headers={"Retry-After": "3600"}), "3600 s, which is too long"),
    ],
)
async def test_a_useless_answer_is_a_clear_error(server, response, message):
    server.script = [response]
    with pytest.raises(TargetError, match=message):
        await ask(retries=1)
    assert len(server.requests) == 1


async def test_a_refused_connection():
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        with pytest.raises(TargetError, match=r"cannot connect.*server is running"):
            await ask(OpenAITarget("m", base_url=f"http://127.0.0.1:{not_listening.getsockname()[1]}"))


@pytest.mark.parametrize("given", [{"api_key": "fake-key-123"}, {"headers": {"X-Auth": "Token fake-key-123"}}])
@pytest.mark.parametrize("padding", [0, 195])
async def test_an_echoed_key_is_masked_even_where_the_body_is_clipped(server, given, padding):
    server.script = [Response(401, "x" * padding + "fake-key-123")]
    with pytest.raises(TargetError, match=r"\[secr") as raised:
        await ask(OpenAITarget("m", **given))
    assert "fake" not in str(raised.value)


async def test_no_pool_caps_the_calls_in_flight(server):
    everyone = asyncio.Barrier(120)

    async def once_all_have_arrived(request):
        await everyone.wait()
        return "Hi"

    server.default = once_all_have_arrived
    call_limits.set(CallLimits(timeout=20))
    async with OpenAITarget("m") as target:
        replies = await asyncio.gather(*(ask(target) for _ in range(120)))
    assert {reply.text for reply in replies} == {"Hi"}


@pytest.mark.parametrize(
    ("target", "message"),
    [
        (OpenAITarget(""), "openai:MODEL.*OPENAI_API_KEY"),
        (AzureTarget(), "AZURE_OPENAI_ENDPOINT.*AZURE_OPENAI_API_KEY.*azure:DEPLOYMENT"),
        (OpenAITarget("m", base_url="localhost:8080"), "starts with http"),
        (OpenAITarget("m", base_url="http://ada:pw@127.0.0.1"), "user name or password"),
        (OpenAITarget("m", base_url="http://127.0.0.1", api_key="two\nlines"), "line break"),
    ],
)
async def test_wrong_settings_are_named_on_entry(target, message):
    with pytest.raises(UsageError, match=message):
        await target.__aenter__()


@pytest.mark.parametrize(
    "names",
    [
        ("AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_DEPLOYMENT"),
        ("AzureOpenAI__Endpoint", "AzureOpenAI__ApiKey", "AzureOpenAI__ChatDeploymentName"),
    ],
)
async def test_azure_from_variables(server, monkeypatch, names):
    for name, value in zip(names, (f"{server.url}/", "azure-key", "shop"), strict=True):
        monkeypatch.setenv(name, value)
    server.script = ["Hi"]
    assert (await ask(make_target("azure:", {}, Path()))).text == "Hi"
    [request] = server.requests
    assert (request.path, request.query) == ("/openai/deployments/shop/chat/completions", {"api-version": "2024-10-21"})
    assert request.headers["api-key"] == "azure-key"


async def test_azure_api_versions(server):
    server.default = "Hi"
    await ask(make_target("azure:shop", {"endpoint": server.url, "api_key": "k", "api_version": "next"}, Path()))
    await ask(AzureTarget("shop", endpoint=f"{server.url}/openai/v1/", api_key="k"))
    dated, v1 = server.requests
    assert dated.query == {"api-version": "next"}
    assert (v1.path, v1.query, v1.json["model"]) == ("/openai/v1/chat/completions", {}, "shop")


def test_making_a_target_or_judge_does_not_import_aiohttp():
    code = (
        "import sys, cueline.judges as j, cueline.targets as t; j.ModelJudge(t.OpenAITarget('m')); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "cueline.targets.models.openai" in modules
    assert "aiohttp" not in modules


@pytest.mark.parametrize(("content", "text"), [("", None), ("\n", None), ("Hal", "Hal")])
async def test_a_cut_off_before_the_first_word_has_no_text(server, content, text):
    server.script = [Response(body={"choices": [{"message": {"content": content}, "finish_reason": "length"}]})]
    reply = await ask()
    assert (reply.text, reply.ending) == (text, "cut_off")


async def test_a_call_that_the_server_lost_is_not_read_as_no_call(server):
    server.script = [
        Response(body={"choices": [{"message": {"content": "One moment"}, "finish_reason": "tool_calls"}]})
    ]
    with pytest.raises(TargetError, match="sent no call"):
        await ask()
