"""UI message streams that look like a good reply."""

import pytest

import cueline
from cueline import ToolCall
from tests.support.chat_server import Stream
from tests.support.protocols import error_of, play, replies, target, texts, warnings_of


def chunk(type, **fields):
    return {"type": type, **fields}


def text(delta, kind="text"):
    return chunk(f"{kind}-start", id="1"), chunk(f"{kind}-delta", id="1", delta=delta), chunk(f"{kind}-end", id="1")


def finish(reason="stop"):
    return chunk("finish", finishReason=reason)


CALL = chunk("tool-input-available", toolCallId="c", toolName="find", input={"n": 1})
OUTPUT = chunk("tool-output-available", toolCallId="c", output="ok")
STEP = chunk("start-step")


@pytest.fixture
def route(loopback):
    def make(*streams, **table):
        loopback.script = [Stream([*chunks, "[DONE]"]) for chunks in streams]
        return target(f"aisdk:{loopback.url}", **table)

    return make


@pytest.mark.parametrize(
    ("rest", "error"),
    [
        ([chunk("error", errorText="Oh no")], "Oh no"),
        ([finish(), chunk("error", errorText="Oh no")], "Oh no"),
        ([chunk("abort", reason="Too slow")], "Too slow"),
        ([], "no 'finish' chunk"),
        ([finish(), STEP], "no 'finish' chunk"),
        ([*text("It is")[:2], chunk("finish")], "still open"),
        ([finish("error")], "did not finish"),
        ([finish("other")], "did not finish"),
        ([finish("content-filter")], "content filter"),
        ([chunk("text-delta", id="2", delta="x"), finish()], "no 'text-start'"),
        ([OUTPUT, finish()], "no call of this turn"),
        ([chunk("tool-input-start", toolCallId="c", toolName="find"), finish()], "before the input"),
    ],
)
async def test_text_in_a_stream_that_did_not_succeed_is_an_error(route, rest, error):
    assert error in error_of(await play(route([*text("Done"), *rest])))


async def test_a_route_may_leave_finish_out_but_not_stop_within_a_text(route):
    assert texts(await play(route(text("Done"), done=False))) == ["Done"]
    assert "still open" in error_of(await play(route(text("Do")[:2], done=False)))
    assert "Oh no" in error_of(await play(route([*text("Done"), chunk("abort", reason="Oh no")], done=False)))


async def test_a_reply_at_the_token_limit_is_cut_off(route):
    played = await play(route([*text("Do"), finish("length")]))
    assert replies(played)[0].ending == "cut_off" and "cut off" in warnings_of(played)
    assert (await play(route([*text(""), finish("length")]))).outcome != "passed"


@pytest.mark.parametrize("end", [finish("tool-calls"), chunk("finish")])
async def test_let_me_check_is_no_answer(route, end):
    stream = [*text("Let me check"), CALL, OUTPUT, end]
    played = await play(route(stream), check="Contains\ncheck")
    assert played.outcome != "passed" and "no answer followed the call of 'find'" in warnings_of(played)
    assert replies(played)[0].tool_calls == [ToolCall("find", {"n": 1}, result="ok", id="c")]
    played = await play(route(stream, final_tools=["find"]), check="Contains\ncheck")
    assert (played.outcome, played.warnings) == ("passed", ())


@pytest.mark.parametrize(
    "waiting", [chunk("tool-approval-request", approvalId="a", toolCallId="c"), OUTPUT | {"preliminary": True}]
)
async def test_a_call_that_waits_has_no_result(route, waiting):
    played = await play(route([CALL, waiting, *text("Done"), finish()]))
    assert played.outcome != "passed" and not replies(played)[0].tool_calls[0].has_result


async def test_a_step_that_is_reset_loses_its_text_but_not_a_call_that_ran(route):
    first_try = [*text("Wrong"), CALL, OUTPUT, CALL | {"toolCallId": "d"}, chunk("reset-step")]
    (reply,) = replies(await play(route([STEP, *text("Kept"), STEP, *first_try, *text("Right"), finish()])))
    assert (reply.text, [call.id for call in reply.tool_calls]) == ("Kept\nRight", ["c"])


async def test_failed_calls_and_a_reused_id(route):
    failed = chunk("tool-output-error", toolCallId="c", errorText="Offline")
    invalid = chunk("tool-input-error", toolCallId="d", toolName="pay", input="{", errorText="Bad input")
    denied = chunk("tool-output-denied", toolCallId="c")
    (reply,) = replies(await play(route([CALL, failed, CALL, OUTPUT, CALL, denied, invalid, *text("Done"), finish()])))
    results = [{"error": "Offline"}, "ok", {"error": "The call was denied."}, {"error": "Bad input"}]
    assert [call.result for call in reply.tool_calls] == results


async def test_other_parts_are_not_the_reply_but_go_back_in_the_history(route, loopback):
    data = chunk("data-weather", id="w", data="rain")
    stream = [
        chunk("start", messageId="m"),
        *text("Hm", "reasoning"),
        data,
        data | {"data": "sun"},
        *text("Hi"),
        finish(),
    ]
    assert texts(await play(route(stream, stream), "1", "2")) == ["Hi", "Hi"]
    first, second = (request.json for request in loopback.requests)
    assert (first["id"], first["messages"][0]) == (second["id"], second["messages"][0])
    parts = [
        chunk("reasoning", text="Hm", state="done"),
        data | {"data": "sun"},
        chunk("text", text="Hi", state="done"),
    ]
    assert second["messages"][1] == {"id": "m", "role": "assistant", "parts": parts}


async def test_a_written_reply_stands_in_the_history(route, loopback):
    stream = [*text("Real"), finish()]
    scenario = cueline.parse("## [USER]\n1\n## [AGENT]\nWritten\n## [USER]\n2\n## [AGENT]\n### CHECK Equals\nReal")
    assert (await cueline.run_async(scenario, route(stream, stream), history="written")).passed
    assert loopback.requests[1].json["messages"][1]["parts"] == [chunk("text", text="Written")]


async def test_a_route_that_stores_the_chat_gets_only_the_new_message(route, loopback):
    stream = [*text("Hi"), finish()]
    made = route(stream, stream, stateful=True, body={"message": "{{message}}"})
    assert texts(await play(made, "1", "2", options={"model": "small"})) == ["Hi", "Hi"]
    first, second = (request.json for request in loopback.requests)
    assert second["messages"] == [second["message"]] and second["message"]["id"] != first["message"]["id"]
    assert (second["message"]["parts"], second["model"]) == ([chunk("text", text="2")], "small")
