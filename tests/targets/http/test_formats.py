"""Requests and responses that are not one JSON document."""

import json
from contextlib import contextmanager

import pytest
from aiohttp import web

import cueline
from cueline import Reply, ToolCall, Usage
from cueline.targets import HttpTarget, TargetError
from tests.support.chat_server import Response, Stream
from tests.support.posting import ask
from tests.targets.http.test_target import OK, TWO_TURNS, documented


@pytest.mark.parametrize("kind", ["application/x-www-form-urlencoded", "Multipart/Form-Data; boundary=x"])
async def test_a_form_arrives_as_its_fields(kind):
    fields, text = [], 'a&b=c+"谢"\r\n--x--\r\n{{history}}'

    async def answer(request):
        fields.extend((await request.post()).items())
        return web.json_response({"text": "ok"})

    runner = web.ServerRunner(web.Server(answer))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    body = {"q": "{{message}}", "before": "{{history}}", "tag": ["a", 2], "on": True, "none": None}
    try:
        await ask(
            HttpTarget(f"http://127.0.0.1:{runner.addresses[0][1]}", headers={"Content-Type": kind}, body=body), text
        )
    finally:
        await runner.cleanup()
    assert fields == [("q", text), ("before", "[]"), ("tag", "a"), ("tag", "2"), ("on", "true")]


@pytest.mark.parametrize("text", ["Grüße\n", "42", '{"a": 1}', "<b>Hi</b>"])
@pytest.mark.parametrize("charset", ["utf-8", "latin-1"])
async def test_plain_text_is_the_reply(loopback, text, charset):
    loopback.default = Stream([text.encode(charset)], content_type=f"text/plain; charset={charset}")
    assert (await ask(HttpTarget(loopback.url, text="@"))).text == text


async def test_plain_text_needs_its_expression_and_a_page_is_no_reply(loopback):
    loopback.script = [Response(body="Hi"), Stream([b"<html>Sign in"], content_type="text/html")]
    with pytest.raises(TargetError, match='set text = "@"'):
        await ask(HttpTarget(loopback.url))
    with pytest.raises(TargetError, match="an HTML page"):
        await ask(HttpTarget(loopback.url, text="@"))


def line(content, done=False, calls=None, **fields):
    message = {"role": "assistant", "content": content} | ({"tool_calls": calls} if calls else {})
    return json.dumps({"message": message, "done": done, **fields}, ensure_ascii=False).encode() + b"\n"


async def test_ollamas_json_lines_cut_anywhere(loopback):
    calls = [{"function": {"index": 0, "name": "refund", "arguments": {"id": 4}}}]
    whole = line("谢\u2028") + line("谢", calls=calls) + line("", True, prompt_eval_count=3, eval_count=2).strip()
    loopback.default = Stream(
        [whole[at : at + 7] for at in range(0, len(whole), 7)], content_type="application/x-ndjson"
    )
    reply = await ask(documented(2, loopback))
    assert (reply.text, reply.tool_calls, reply.usage) == ("谢\u2028谢", [ToolCall("refund", {"id": 4})], Usage(3, 2))
    assert reply.first_token is not None


@pytest.mark.parametrize(
    ("end", "problem"), [(b"", "ended early"), (line("b")[:20], "not valid JSON"), (b'{"error": "no RAM"}', "no RAM")]
)
async def test_unfinished_json_lines_are_an_error(loopback, end, problem):
    loopback.default = Stream([line("a"), end], content_type="application/x-ndjson")
    with pytest.raises(TargetError, match=problem):
        await ask(documented(2, loopback))


def test_an_id_from_a_header_is_sent_back_and_shown_to_around(loopback):
    loopback.script, seen = [Response(body=OK.body, headers={"X-Thread": "t-1"}), OK], []

    @contextmanager
    def around(run):
        seen.append(run.conversation_id)
        yield
        seen.append(run.conversation_id)

    cueline.assert_passes(TWO_TURNS, HttpTarget(loopback.url, conversation_id_header="x-thread"), around=around)
    assert [each.json["conversation_id"] for each in loopback.requests] == seen == [None, "t-1"]


async def test_a_missing_id_header_is_an_error(loopback):
    loopback.default = OK
    with pytest.raises(TargetError, match=r"X-Thread\) is not among these headers: .*Content-Type"):
        await ask(HttpTarget(loopback.url, conversation_id_header="X-Thread"))


CALLS = [{"id": "a", "name": "find"}, {"id": 2, "name": "pay"}, {"id": "c", "name": "mail"}]
RESULTS = [{"id": 2, "result": False}, {"tool_call_id": "a", "content": "found"}]


@pytest.mark.parametrize("streamed", [False, True])
async def test_results_are_joined_to_their_calls(loopback, streamed):
    events = [*({"calls": each} for each in CALLS), *({"results": each} for each in RESULTS), {"text": "ok"}, "[DONE]"]
    loopback.default = Stream(events) if streamed else Response(body={"text": "ok", "calls": CALLS, "results": RESULTS})
    reply = await ask(HttpTarget(loopback.url, tool_calls="calls", tool_results="results"))
    assert [(call.name, call.result) for call in reply.tool_calls if call.has_result] == [
        ("find", "found"),
        ("pay", False),
    ]
    assert len(reply.tool_calls) == 3


@pytest.mark.parametrize(
    ("calls", "results", "problem"),
    [(CALLS, None, "found nothing"), ([], RESULTS, "no known call"), (CALLS, [{"id": None, "result": 1}], "no id")],
)
async def test_results_that_cannot_be_joined_are_an_error(loopback, calls, results, problem):
    loopback.script = [Response(body={"text": "ok", "calls": calls, "results": results})]
    loopback.default = Response(body={"text": "ok", "calls": []})
    target = HttpTarget(loopback.url, tool_calls="calls", tool_results="results")
    with pytest.raises(TargetError, match=problem):
        await ask(target)
    assert await ask(target) == Reply("ok", tool_calls=[])
