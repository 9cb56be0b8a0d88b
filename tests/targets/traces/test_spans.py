"""What the spans of each convention say about calls and tokens."""

import pytest

from cueline.model.messages import UNKNOWN_ARGUMENTS, ToolCall, Usage
from cueline.targets.traces.reading import merged
from tests.support.traced import span
from tests.targets.traces.rig import TOP, Agent, scenario, tokens, tool


async def reply_for(*spans):
    result = await Agent([*spans, TOP]).play(scenario(["Not FunctionCall\ncancel"]))
    return result.runs[0].turns[0].reply


CONVENTIONS = {
    "genai": [
        tool(2, "refund", {"ids": [7], "all": True}, result="ok", id="c1"),
        tokens(3, 1, ("5", 2)),
    ],
    "genai-without-operation": [
        span(
            2,
            1,
            {
                "gen_ai.tool.name": "refund",
                "gen_ai.tool.call.id": "c1",
                "tool_response": "ok",
                "tool_arguments": '{"ids": [7], "all": true}',
            },
        ),
        span(3, 1, {"gen_ai.usage.prompt_tokens": 5, "gen_ai.usage.completion_tokens": 2}),
    ],
    "openinference": [
        span(
            2,
            1,
            {
                "openinference.span.kind": "TOOL",
                "tool.name": "refund",
                "tool.id": "c1",
                "output.value": "ok",
                "tool.parameters": '{"type": "object"}',
                "input.value": '{"ids": [7], "all": true}',
            },
        ),
        span(
            3,
            1,
            {
                "openinference.span.kind": "LLM",
                "llm.token_count.prompt": 5,
                "llm.token_count.completion": 2,
                "llm.output_messages.0.message.tool_calls.0.tool_call.function.name": "refund",
            },
        ),
    ],
    "ai-sdk": [
        span(
            2,
            1,
            {
                "ai.toolCall.name": "refund",
                "ai.toolCall.id": "c1",
                "ai.toolCall.result": '"ok"',
                "ai.toolCall.args": '{"ids": [7], "all": true}',
            },
            "ai.toolCall",
        ),
        span(3, 1, {"ai.usage.promptTokens": 5, "ai.usage.completionTokens": 2}, "ai.generateText.doGenerate"),
    ],
}


@pytest.mark.parametrize("spans", CONVENTIONS.values(), ids=CONVENTIONS)
async def test_each_convention_gives_the_call_and_the_tokens_though_its_spans_come_twice(spans):
    reply = await reply_for(*spans, *spans)
    assert reply.tool_calls == [ToolCall("refund", {"ids": [7], "all": True}, result="ok", id="traced:c1")]
    assert reply.usage == Usage(5, 2)


@pytest.mark.parametrize(
    ("spans", "usage"),
    [
        ([tokens(2, 1, (30, 3), "invoke_agent"), tokens(3, 2, (10, 1)), tokens(4, 2, (20, 2))], Usage(30, 3)),
        ([tokens(2, 1, (30, 3), "invoke_agent"), tokens(3, 2), tokens(4, 2)], Usage(30, 3)),
        ([tokens(2, 1), tokens(3, 2, (10, 1))], Usage(10, 1)),
        ([tokens(2, 1, (10, 1)), tool(3, "ask"), tokens(4, 3, (20, 2))], Usage(30, 3)),
        ([tokens(2, 1, (10, 1)), tokens(3, 1, status={"code": 2})], Usage(10, 1)),
        ([tokens(2, 1, (10, 1)), tokens(3, 1)], None),
        ([tokens(2, 1, (10, 1)), tokens(3, 1, (10,))], None),
        ([tokens(2, 1, (10, 1), "invoke_agent"), tokens(3, 2, (10, 1)), tokens(4, 2)], None),
        ([], None),
    ],
)
async def test_tokens_count_once_and_a_partial_sum_is_unknown(spans, usage):
    assert (await reply_for(*spans)).usage == usage


async def test_calls_are_in_the_order_of_their_start_and_a_wrapped_one_counts_once():
    failed = tool(5, "pay") | {"status": {"code": 2, "message": "declined"}}
    wrapped = [tool(3, "refund", '{"id": 7}', parent=2, id="c1"), tool(2, "refund", None, id="c1")]
    assert (await reply_for(failed, *wrapped)).tool_calls == [
        ToolCall("refund", {"id": 7}, id="traced:c1"),
        ToolCall("pay", result={"error": "declined"}, id="traced:"),
    ]


def test_calls_that_the_target_reveals_too_count_once():
    revealed = [ToolCall("a", {"n": 1}, id="1"), ToolCall("own", id="2"), ToolCall("b", {"n": 2})]
    traced = [ToolCall("a", UNKNOWN_ARGUMENTS, result="ok", id="1"), ToolCall("a", id="9"), ToolCall("b", {"n": 2})]
    assert merged(revealed, traced) == [
        ToolCall("a", {"n": 1}, result="ok", id="1"),
        ToolCall("a", id="traced:9"),
        *revealed[1:],
    ]


async def test_traced_calls_stay_out_of_the_history_and_each_turn_has_its_own_trace():
    agent = Agent([tool(2, "refund"), TOP], [TOP])
    turns = scenario(["FunctionCall\nrefund"], ["FunctionSet\n[]"])
    result = await agent.play(turns, keys={"body": {"messages": "{{messages}}"}}, history="actual")
    assert result.outcome == "passed"
    assert agent.requests[1].json["messages"][1] == {"role": "assistant", "content": "Done"}
    assert len({each.headers["traceparent"].split("-")[1] for each in agent.requests}) == 2
