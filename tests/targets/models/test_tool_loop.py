import re
from dataclasses import dataclass
from pathlib import Path

import pydantic
import pytest

import cueline
from cueline import Reply, ToolCall, Usage
from cueline.targets import ToolError, ToolLoop
from cueline.targets.models.tool_loop import ModelTarget
from tests.support.checking import played, turn

DOCUMENTED = re.search(r"```md\n(.*?)```", (Path(__file__).parents[3] / "docs/tools.md").read_text(), re.S)[1]


class Model(ModelTarget):
    """Asks for the given calls one by one, and then says "ok"."""

    def __init__(self, *calls):
        self.calls, self.offered = calls, None

    def exchange(self, conversation, tools, run):
        self.offered = {tool.name: tool for tool in tools}
        return Exchange(list(self.calls))


@dataclass
class Exchange:
    left: list

    async def ask(self):
        return Reply(None if self.left else "ok", tool_calls=self.left[:1], usage=Usage(2, 1))

    def answer(self, calls):
        del self.left[0]


class Address(pydantic.BaseModel):
    town: str


async def ship(count: int, to: Address, fast: bool = False):
    """Sends it."""
    if count > 5:
        raise ToolError("too many")
    return [10 // count, to.town, fast]


def first_turn(target, text=None):
    return played(text or turn(), target).runs[0].turns[0]


def test_calls_run_until_the_model_answers():
    model = Model(*(ToolCall("ship", {"count": count, "to": {"town": "Ely"}}) for count in (2, 9, "many")))
    reply = first_turn(ToolLoop(model, [ship])).reply
    assert (reply.text, reply.usage) == ("ok", Usage(8, 4))
    assert [call.result for call in reply.tool_calls[:2]] == [[5, "Ely", False], {"error": "too many"}]
    assert "count" in reply.tool_calls[2].result["error"]
    offered = model.offered["ship"]
    assert (offered.description, offered.parameters["required"]) == ("Sends it.", ["count", "to"])
    assert offered.parameters["properties"]["count"] == {"type": "integer"}


def test_a_crashing_tool_and_an_endless_loop_are_errors():
    call = ToolCall("ship", {"count": 0, "to": {"town": "Ely"}})
    assert "ZeroDivisionError" in first_turn(ToolLoop(Model(call), [ship])).error
    assert "after 2 steps" in first_turn(ToolLoop(Model(*[ToolCall("ship")] * 2), [ship], max_steps=2)).error


def test_a_call_with_no_implementation_is_recorded():
    text = "---\ntools: [{name: refund}]\n---\n" + turn("FunctionCall", "refund")
    result = first_turn(Model(ToolCall("refund"), ToolCall("never")), text)
    assert result.outcome == "passed" and [call.has_result for call in result.reply.tool_calls] == [False]


def test_canned_tools_replace_real_ones_and_start_afresh_in_each_run():
    def refund(order_id):
        raise AssertionError("the real tool ran")

    model = Model(ToolCall("find_order"), ToolCall("refund"), ToolCall("refund"))
    result = played(DOCUMENTED, ToolLoop(model, [refund]), runs=2)
    assert result.outcome == "passed"
    results = [call.result for call in result.runs[1].turns[0].reply.tool_calls]
    assert results == [{"status": "delivered"}, {"error": "The bank is offline."}, {"refunded": True}]
    assert model.offered["refund"].parameters["required"] == ["order_id"]


def test_canned_tools_that_nothing_takes_stop_the_run_before_any_call():
    asked = []
    result = played(DOCUMENTED, lambda messages: asked.append(1))
    assert (result.outcome, asked) == ("error", []) and "nothing took them" in result.runs[0].reason


def test_functions_and_around_can_take_canned_tools():
    text = "---\ntools: [{name: find, results: [ok]}]\n---\n" + turn()

    def around(run):
        [find] = run.tools
        yield lambda messages: find()

    def swallows(messages, tools):
        tools["find"]()
        with pytest.raises(cueline.CuelineError):
            tools["find"]()
        return "ok"

    assert played(text, None, around=around).outcome == "passed"
    assert played(text, lambda messages, tools: tools["find"](id=1)).outcome == "passed"
    assert played(text, swallows).outcome == "error"


@pytest.mark.parametrize(
    "tools",
    [
        "refund",
        "[{name: a, reslut: 1}]",
        "[{name: a}, {name: a}]",
        "[{name: a, result: 1, error: b}]",
        "[{name: a, parameters: {b: str}}]",
    ],
)
def test_wrong_canned_tools_are_refused_with_their_line(tools):
    with pytest.raises(cueline.ScenarioError, match=":2: "):
        cueline.parse(f"---\ntools: {tools}\n---\n{turn()}")
