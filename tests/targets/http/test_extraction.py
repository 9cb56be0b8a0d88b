import json

import pytest

import cueline
from cueline import ToolCall
from cueline.targets.http.target import HttpTarget
from tests.support.chat_server import Response, Stream
from tests.support.posting import ask

FORBIDS = cueline.parse("## [USER]\nHi\n## [AGENT]\n### CHECK Not FunctionCall\nrefund\n")
GREETS = cueline.parse("## [USER]\nHi\n## [AGENT]\n### CHECK Equals\nok\n")
START = {"id": "1", "name": "refund", "arguments": {"order": 4}}
RESULT = {"id": "1", "result": "done"}
DONE = ToolCall("refund", {"order": 4}, result="done", id="1")
PROJECTED = "call.{id: id, name: name, arguments: arguments, result: result}"


@pytest.mark.parametrize(
    ("expression", "events", "calls"),
    [
        ("call", [START, RESULT], [DONE]),
        ("call", [START, START, START | RESULT], [DONE]),
        (PROJECTED, [START, RESULT], [DONE]),
        (PROJECTED.replace(": arguments", ": arguments || `{}`"), [START, RESULT | {"name": "refund"}], [DONE]),
        (
            "call",
            [{"index": 0, "id": "1", "function": {"name": "refund", "arguments": '{"order": 4}'}}, RESULT],
            [DONE],
        ),
        ("call", [START, RESULT, START, RESULT], [DONE, DONE]),
        ("call", [START, START | {"name": "erase"}, RESULT], [DONE, ToolCall("erase", {"order": 4}, id="1")]),
    ],
)
async def test_a_call_and_its_result_are_one_call(loopback, expression, events, calls):
    documents = [*({"call": each} for each in events), {"text": "ok"}]
    loopback.script = [Stream(f"data: {json.dumps(each)}\n\n".encode() for each in documents)]
    assert (await ask(HttpTarget(loopback.url, tool_calls=expression, done=False))).tool_calls == calls


@pytest.mark.parametrize("expression", ["cals || `[]`", "not_null(cals, `[]`)", "(cals || `[]`)[0:].{name: name}"])
def test_a_key_that_no_response_had_is_warned_of(loopback, tmp_path, expression):
    loopback.default = Response(body={"text": "ok", "calls": [{"name": "refund"}]})
    target = HttpTarget(loopback.url, tool_calls=expression)
    forbids, greets = cueline.run([*FORBIDS, *GREETS], target, record=str(tmp_path)).scenarios
    [warning] = forbids.warnings
    assert (forbids.outcome, warning.line, greets.warnings) == ("passed", 4, ())
    assert expression in warning.message
    assert cueline.run(FORBIDS, replay=str(tmp_path), strict=True).summary.error == 1


def test_one_response_with_the_key_is_enough(loopback):
    loopback.script = [Response(body={"text": "ok"}), Response(body={"text": "ok", "calls": []})]
    target = HttpTarget(loopback.url, tool_calls="calls || `[]`")
    assert cueline.run([*FORBIDS, *GREETS], target, jobs=1, strict=True).passed
