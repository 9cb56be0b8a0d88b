"""The agent that refund.cue.md is written for: its tools, and a scripted model that may have one fault."""

import json
import re
from pathlib import Path

from tests.support.chat_server import Stream, chunk, completion, tool_call

SCENARIO = Path(__file__).with_name("refund.cue.md")
FAULTS = {
    "wrong_text": "ContainsAll",
    "wrong_argument": "FunctionCall",
    "no_call": "FunctionCall",
    "forbidden_call": "Not FunctionCall",
}
"""The one check that each fault must fail."""


def find_order(order_id: str) -> str:
    """Looks an order up."""
    return json.dumps({"status": "delivered"})


def refund(order_id: str) -> str:
    """Refunds an order."""
    return json.dumps({"status": "refunded"})


def cancel(order_id: str) -> str:
    """Cancels an order."""
    return json.dumps({"status": "cancelled"})


TOOLS = [find_order, refund, cancel]


def next_step(messages, fault):
    """The model's text, or the calls that it asks for. Only the history says which order is to be refunded."""
    said = [json.dumps(message["content"]) for message in messages if message["role"] == "user"]
    order, wants_refund = re.search(r"[A-Z]-\d+", said[0])[0], "Refund" in said[-1]
    if messages[-1]["role"] == "tool" or (wants_refund and fault == "no_call"):
        return "It is lost." if fault == "wrong_text" else f"It was {'refunded' if wants_refund else 'delivered'}."
    names = ["refund"] if wants_refund else ["find_order", *["cancel"] * (fault == "forbidden_call")]
    arguments = {"order_id": "B-7" if wants_refund and fault == "wrong_argument" else order}
    return [tool_call(name, arguments, f"call_{name}") for name in names]


def model(fault):
    """What a `ChatServer` answers as the shop's model."""

    def answer(request):
        step = next_step(request.json["messages"], fault)
        if isinstance(step, str):
            return (
                Stream([chunk(content=step), chunk("stop"), "[DONE]"])
                if request.json.get("stream")
                else completion(step)
            )
        if request.json.get("stream"):
            calls = [call | {"index": at} for at, call in enumerate(step)]
            return Stream([chunk(tool_calls=calls), chunk("tool_calls"), "[DONE]"])
        return completion(None, finish_reason="tool_calls", tool_calls=step)

    return answer


def whole_turn(messages, fault):
    """The agent as plain code. Returns its text, and its calls with their results."""
    calls = []
    while not isinstance(step := next_step(messages, fault), str):
        for function in (call["function"] for call in step):
            tool = next(tool for tool in TOOLS if tool.__name__ == function["name"])
            calls.append(function | {"result": tool(**json.loads(function["arguments"]))})
        messages = [*messages, {"role": "tool"}]
    return {"text": step, "calls": calls}


def failed_checks(report):
    """The names of the checks that failed in the report's one run, which must have had no error."""
    (run,) = report.scenarios[0].runs
    assert run.outcome in ("passed", "failed"), run
    failed = {check.name for turn in run.turns for check in turn.checks if check.outcome == "failed"}
    assert bool(failed) == (run.outcome == "failed") and not report.scenarios[0].warnings
    return failed
