import re
import tomllib
from pathlib import Path

import pytest

import cueline
from cueline import Reply, ToolCall, Usage
from cueline.model.messages import Image, Message
from cueline.support.errors import TargetUnusable, UsageError
from cueline.targets import Run, TargetError
from cueline.targets.http.target import HttpTarget
from cueline.targets.specs import make_target
from tests.support.chat_server import Response, Stream, chunk
from tests.support.posting import ask

OK = Response(body={"text": "ok"})
TWO_TURNS = cueline.parse("## [USER]\nOne\n## [AGENT]\nFine\n## [USER]\nTwo\n## [AGENT]\n### CHECK Equals\nok\n")


def documented(number, server):
    page = (Path(__file__).parents[3] / "docs" / "http.md").read_text("utf-8")
    table = tomllib.loads(re.findall(r"```toml\n(.*?)```", page, re.S)[number])["tool"]["cueline"]["targets"]["shop"]
    return make_target(table.pop("url").replace("${SHOP_URL}", server.url), table, Path())


async def test_the_documented_endpoint(loopback):
    steps = [{"tool": "refund", "input": {"id": 4}, "output": "done"}]
    loopback.script = [Response(body={"answer": {"text": "Hi"}, "steps": steps, "tokens": {"read": 3, "written": 1}})]
    reply = await ask(documented(0, loopback), id="run")
    assert reply == Reply("Hi", tool_calls=[ToolCall("refund", {"id": 4}, result="done")], usage=Usage(3, 1))
    assert loopback.requests[0].json == {"question": "Hi", "thread": "run"}


async def test_the_documented_stream(loopback):
    events = [("token", "Hel"), ("status", "thinking"), ("token", "lo"), ("end", "")]
    loopback.script = [Stream(f'event: {name}\ndata: {{"text": "{text}"}}\n\n'.encode() for name, text in events)]
    reply = await ask(documented(1, loopback))
    assert (reply.text, reply.tool_calls, reply.usage) == ("Hello", None, None)
    assert reply.first_token is not None


async def test_values_are_inserted_once_and_keep_their_type(loopback):
    loopback.default, text = OK, 'a", "b": {{context.id}} \\1\n'
    body = {"q": "{{message}}", "more": ["Say {{ message }}", "{{context.id}}"]}
    target = HttpTarget(loopback.url + "/?u={{context.name}}", body=body, headers={"X-User": "{{context.id}}"})
    await ask(target, text, context={"id": 7, "name": "a&b=c"})
    [request] = loopback.requests
    assert request.json == {"q": text, "more": [f"Say {text}", 7]}
    assert (request.query, request.headers["X-User"]) == ({"u": "a&b=c"}, "7")
    with pytest.raises(TargetError, match="'context' has no 'id'"):
        await ask(target, context={"name": "a"})


def test_a_template_with_the_history_is_not_stateful(loopback):
    loopback.default = OK
    cueline.assert_passes(TWO_TURNS, HttpTarget(loopback.url, body={"q": "{{message}}", "before": "{{history}}"}))
    assert [message["content"] for message in loopback.requests[1].json["before"]] == ["One", "Fine"]


def test_each_run_has_its_own_cookies_and_its_own_id_from_the_server(loopback):
    numbers = iter("123")

    def answer(request):
        if request.json["message"] == "Two":
            return OK
        number = next(numbers)
        return Response(body={"text": "ok", "id": number}, headers={"Set-Cookie": f"s={number}=="})

    loopback.default = answer
    cueline.assert_passes(TWO_TURNS, HttpTarget(loopback.url, conversation_id="id"), runs=3, jobs=3)
    seen = [(each.json["conversation_id"], each.headers.get("Cookie")) for each in loopback.requests]
    assert sorted(seen, key=str) == [("1", "s=1=="), ("2", "s=2=="), ("3", "s=3=="), *[(None, None)] * 3]


@pytest.mark.parametrize(
    "keys",
    [
        {"text": "typo"},
        {"text": "steps[].typo"},
        {"text": "steps"},
        {"tool_calls": "typo"},
        {"tool_calls": "steps[].{name: tool, arguments: typo}"},
        {"usage": "{input_tokens: typo, output_tokens: typo}"},
        {"conversation_id": "typo"},
    ],
)
@pytest.mark.parametrize("streamed", [False, True])
async def test_an_expression_that_finds_nothing_shows_the_response(loopback, keys, streamed):
    body = {"text": "ok", "steps": [{"tool": "refund"}]}
    loopback.default = Stream([body, "[DONE]"]) if streamed else Response(body=body)
    with pytest.raises(TargetError, match=rf"'{next(iter(keys))}' .*refund"):
        await ask(HttpTarget(loopback.url, **keys))


async def test_fragments_and_usage_in_a_stream(loopback):
    parts = [{"name": "pay", "arguments": '{"n":'}, {"arguments": "2}"}]
    calls = [chunk(tool_calls=[{"index": 0, "function": part}]) for part in parts]
    loopback.default = Stream([chunk(content="ok"), *calls, chunk(usage=(3, 1)), b"data: [DONE]"])
    keys = {"text": "choices[0].delta.content", "tool_calls": "choices[0].delta.tool_calls", "usage": "usage"}
    reply = await ask(HttpTarget(loopback.url, stream=True, **keys))
    assert (reply.text, reply.tool_calls, reply.usage) == ("ok", [ToolCall("pay", {"n": 2})], Usage(3, 1))


async def test_a_stream_needs_its_end_mark_unless_it_has_none(loopback):
    loopback.default = Stream(["It is", " 4", "2"])
    for done in (True, "event == 'end'"):
        with pytest.raises(TargetError, match="ended early"):
            await ask(HttpTarget(loopback.url, text="data", done=done))
    assert (await ask(HttpTarget(loopback.url, text="data", done=False))).text == "It is 42"


@pytest.mark.parametrize("failure", [Response(503, headers={"Retry-After": "0"}), Response(hang_up=True)])
async def test_only_an_agent_without_state_is_sent_a_request_again(loopback, failure):
    loopback.default = OK
    for body in (None, ["{{messages}}", "{{conversation_id}}"]):
        loopback.script = [failure]
        with pytest.raises(TargetError, match=r"not sent again|no whole answer"):
            await ask(HttpTarget(loopback.url, body=body), retries=2)
    loopback.script = [failure]
    assert (await ask(HttpTarget(loopback.url, body=["{{messages}}"]), retries=2)).text == "ok"
    assert len(loopback.requests) == 4


async def test_one_users_refusal_does_not_stop_the_others(loopback):
    loopback.script = [Response(401), OK]
    async with HttpTarget(loopback.url, headers={"Authorization": "{{context.token}}"}) as target:
        with pytest.raises(TargetError) as raised:
            await ask(target, context={"token": "old"})
        assert not isinstance(raised.value, TargetUnusable)
        assert (await ask(target, context={"token": "new"})).text == "ok"


async def test_an_image_is_not_dropped(loopback):
    async with HttpTarget(loopback.url) as target, target.session(Run()) as session:
        with pytest.raises(TargetError, match="cannot carry an image"):
            await session.send(Message("user", ("See", Image("data:,"))), [])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"body": {"q": "{{mesage}}"}}, "Did you mean 'message'"),
        ({"body": {"q": "{{history}}"}}, "never sends the input"),
        ({"body": ["{{message}}"], "conversation_id": "id"}, "never sent back"),
        ({"text": "a["}, "'text' must be a JMESPath"),
        ({"requests_per_minute": 0}, "above 0"),
    ],
)
async def test_wrong_settings(loopback, table, message):
    with pytest.raises(UsageError, match=message):
        await ask(make_target(loopback.url, table, Path()))
