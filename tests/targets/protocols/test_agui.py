"""AG-UI streams that look like a good reply, and the events that pydantic-ai does not send."""

import pytest

from cueline import ToolCall, Usage
from tests.support.chat_server import Response, Stream
from tests.support.protocols import error_of, play, replies, target, texts, warnings_of


def event(type, **fields):
    return {"type": type, **fields}


def text(delta, id="m", **fields):
    start = event("TEXT_MESSAGE_START", messageId=id, **fields)
    return start, event("TEXT_MESSAGE_CONTENT", messageId=id, delta=delta), event("TEXT_MESSAGE_END", messageId=id)


def call(name, id="c", **fields):
    start = event("TOOL_CALL_START", toolCallId=id, toolCallName=name, **fields)
    return start, event("TOOL_CALL_ARGS", toolCallId=id, delta='{"n": 1}'), event("TOOL_CALL_END", toolCallId=id)


def result(content, id="c"):
    return event("TOOL_CALL_RESULT", messageId=f"result of {id}", toolCallId=id, content=content)


END = event("RUN_FINISHED")


@pytest.fixture
def agent(loopback):
    def make(*runs, **table):
        loopback.script = [Stream(run) if isinstance(run, list) else run for run in runs]
        return target(f"agui:{loopback.url}", **table)

    return make


@pytest.mark.parametrize(
    ("rest", "error"),
    [
        ([event("RUN_ERROR", message="Oh no")], "Oh no"),
        ([END, event("RUN_ERROR", message="Oh no")], "Oh no"),
        ([], "did not end with RUN_FINISHED"),
        (["[DONE]"], "did not end with RUN_FINISHED"),
        ([END, event("RUN_STARTED")], "did not end with RUN_FINISHED"),
        ([END | {"outcome": {"type": "interrupt", "interrupts": [{"message": "Sure?"}]}}], "Sure?"),
        ([END | {"outcome": {"type": "cancelled"}}], "cancelled"),
        ([END | {"outcome": {"type": "paused"}}], "paused"),
        ([END | {"outcome": "interrupt"}], "interrupt"),
        ([END | {"outcome": {"type": "success", "pendingToolCallIds": ["x"]}}], "never sent"),
        ([*text("More", "n")[:2], END], "no TEXT_MESSAGE_END"),
        ([*call("refund")[:2], END], "no TOOL_CALL_END"),
        ([result("ok"), END], "no known call"),
        (['{"type": "TEXT_MES', END], "not a JSON object"),
        ([*text(7, "n"), END], "'delta'"),
        ([event("STATE_DELTA", delta=[{"op": "remove", "path": "/cart"}]), END], "does not fit"),
        ([event("STATE_DELTA", delta=[{"op": "add", "path": 3}]), END], "does not fit"),
    ],
)
async def test_text_in_a_run_that_did_not_succeed_is_an_error(agent, rest, error):
    assert error in error_of(await play(agent([*text("Done"), *rest])))


async def test_an_answer_that_is_no_stream_is_an_error(agent):
    assert "Check the URL and protocol" in error_of(await play(agent(Response(body={"text": "Done"}))))


async def test_an_http_target_knows_run_error(loopback):
    loopback.script = [Stream([*text("Done"), event("RUN_ERROR", message="Oh no")])]
    assert "Oh no" in error_of(await play(target(loopback.url, text="delta", done=False)))


@pytest.mark.parametrize("end", [END, END | {"outcome": {"type": "success", "pendingToolCallIds": ["c"]}}])
async def test_an_unanswered_call_has_no_result_and_its_turn_no_text(agent, loopback, end):
    run = [*text("Let me check"), *call("confirm"), end]
    played = await play(agent(run))
    assert played.outcome != "passed" and "Let me check" in warnings_of(played)
    assert replies(played)[0].tool_calls == [ToolCall("confirm", {"n": 1}, id="c")]
    played = await play(agent(run, [*text("Bye"), END], final_tools=["confirm"]), "One", "Two")
    assert (played.outcome, texts(played), played.warnings) == ("passed", ["Let me check", "Bye"], ())
    sent = loopback.requests[-1].json["messages"]
    assert [each["role"] for each in sent] == ["user", "assistant", "assistant", "tool", "user"]
    assert len({each["id"] for each in sent}) == 5


async def test_text_before_a_call_that_the_server_ran_is_no_answer(agent):
    run = [*text("Let me check"), *call("find"), result("ok"), END]
    played = await play(agent(run))
    assert played.outcome != "passed" and "Let me check" in warnings_of(played)
    played = await play(agent(run, final_tools=["find"]))
    assert (texts(played), played.warnings) == (["Let me check"], ())


async def test_a_snapshot_may_tell_of_a_call_after_its_answer(agent):
    request = {"id": "c", "type": "function", "function": {"name": "find", "arguments": "{}"}}
    messages = [
        {"id": "a", "role": "assistant", "toolCalls": [request]},
        {"id": "t", "role": "tool", "toolCallId": "c", "content": "ok"},
        {"id": "m", "role": "assistant", "content": "Found"},
    ]
    played = await play(agent([*text("Found"), event("MESSAGES_SNAPSHOT", messages=messages), END]))
    assert (texts(played), len(replies(played)[0].tool_calls), played.warnings) == (["Found"], 1, ())


async def test_a_call_whose_result_is_not_sent_may_still_be_answered(agent):
    played = await play(agent([*call("find"), *text("Found"), END]))
    assert played.outcome == "passed" and not replies(played)[0].tool_calls[0].has_result


@pytest.mark.parametrize("prefix", ["", "renamed "])
async def test_a_snapshot_counts_each_new_message_once(agent, loopback, prefix):
    def second(request):
        request_of = {"id": "c", "type": "function", "function": {"name": "find", "arguments": '{"n": 1}'}}
        messages = [
            *request.json["messages"],
            {"id": "p", "role": "assistant", "toolCalls": [request_of]},
            {"id": "r", "role": "tool", "toolCallId": "c", "content": "ok"},
            {"id": "n", "role": "assistant", "content": "Streamed"},
            {"id": "o", "role": "assistant", "content": "Only here"},
            {"id": "a", "role": "activity", "activityType": "plan", "content": {}},
        ]
        snapshot = event("MESSAGES_SNAPSHOT", messages=[each | {"id": prefix + each["id"]} for each in messages])
        return Stream([*call("find"), *text("Streamed", "n"), snapshot, snapshot, END])

    played = await play(agent([*text("Earlier"), END], second, [*text("Bye", "z"), END]), "1", "2", "3")
    assert texts(played) == ["Earlier", "Streamed\nOnly here", "Bye"]
    assert replies(played)[1].tool_calls == [ToolCall("find", {"n": 1}, result="ok", id="c")]
    sent = [each.get("content") for each in loopback.requests[2].json["messages"]]
    assert sent == ["1", "Earlier", "2", None, "ok", "Streamed", "Only here", "3"]


async def test_a_snapshot_from_before_the_input_is_not_the_reply(agent):
    stored = [{"id": "x", "role": "user", "content": "1"}, {"id": "y", "role": "assistant", "content": "Earlier"}]
    second = [event("MESSAGES_SNAPSHOT", messages=stored), *text("Now", "n"), END]
    assert texts(await play(agent([*text("Earlier"), END], second), "1", "2")) == ["Earlier", "Now"]


async def test_a_snapshot_cannot_hide_a_call(agent):
    run = [*call("refund"), result("ok"), *text("Done"), event("MESSAGES_SNAPSHOT", messages=[]), END]
    assert [each.name for each in replies(await play(agent(run)))[0].tool_calls] == ["refund"]


async def test_reasoning_and_other_speakers_are_not_the_reply(agent):
    thought = event("REASONING_MESSAGE_CHUNK", messageId="r", delta="Hm")
    others = [
        *text("Be kind", "s", role="system"),
        *text("Hi", "u", role="user"),
        *text("Psst", "h", subagentRunId="h"),
    ]
    assert texts(await play(agent([thought, *others, *text("Hello"), END]))) == ["Hello"]
    assert (await play(agent([thought, *others, END]))).outcome != "passed"


async def test_a_failed_sub_agent_is_shown(agent):
    failure = event("SUBAGENT_ERROR", subagentRunId="h", message="No stock data")
    run = [*call("stock", subagentRunId="h"), failure, *text("In stock"), END]
    played = await play(agent(run))
    assert played.outcome == "passed" and "No stock data" in warnings_of(played)
    assert [each.name for each in replies(played)[0].tool_calls] == ["stock"]
    assert (await play(agent(run), strict=True)).outcome == "error"


async def test_chunks_continue_the_open_message_and_a_reused_id_is_a_new_call(agent):
    run = [
        event("TOOL_CALL_CHUNK", toolCallId="c", toolCallName="find", delta='{"n"'),
        event("TOOL_CALL_CHUNK", delta=": 2}"),
        result("first"),
        *call("refund"),
        result("second"),
        event("TEXT_MESSAGE_CHUNK", messageId="m", delta="Do"),
        event("TEXT_MESSAGE_CHUNK", delta="ne"),
        END | {"usage": [{"inputTokens": 3, "outputTokens": 1}, {"inputTokens": 4, "outputTokens": 2}]},
    ]
    (reply,) = replies(await play(agent(run)))
    assert (reply.text, reply.usage, reply.state) == ("Done", Usage(7, 3), None)
    assert [(each.name, each.arguments, each.result) for each in reply.tool_calls] == [
        ("find", {"n": 2}, "first"),
        ("refund", {"n": 1}, "second"),
    ]


async def test_usage_that_lacks_a_count_is_unknown(agent):
    usage = [{"inputTokens": 3, "outputTokens": 1}, {"inputTokens": 4}]
    assert replies(await play(agent([*text("Hi"), END | {"usage": usage}])))[0].usage is None


async def test_state_is_patched_and_sent_back(agent, loopback):
    run = [event("STATE_DELTA", delta=[{"op": "add", "path": "/cart/-", "value": "lamp"}]), *text("Added"), END]
    made = agent(run, run, body={"state": {"cart": "{{context.cart}}"}})
    played = await play(made, "1", "2", context={"cart": ["pen"]}, options={"plan": "gold"})
    assert [reply.state["cart"] for reply in replies(played)] == [["pen", "lamp"], ["pen", "lamp", "lamp"]]
    first, second = (request.json for request in loopback.requests)
    assert (first["state"], second["state"]) == ({"cart": ["pen"]}, {"cart": ["pen", "lamp"]})
    assert first["threadId"] == second["threadId"] and first["runId"] != second["runId"]
    assert (first["protocolVersion"], first["forwardedProps"]) == ("1.0", {"plan": "gold"})


async def test_canned_tools_are_bounded_and_never_pass_for_real_ones(agent):
    front = "tools: [{name: find, result: ok}]"
    asking = [*call("find"), END]
    assert "after 2 runs: find, find" in error_of(await play(agent(asking, asking, max_steps=2), front=front))
    real = [*call("find"), result("real"), *text("Found"), END]
    assert "canned tool was not used" in error_of(await play(agent(real), front=front))
