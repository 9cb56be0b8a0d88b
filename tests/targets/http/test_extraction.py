import json

import pytest

import cueline
from cueline import ToolCall
from cueline.support.errors import TargetError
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


@pytest.mark.parametrize(
    "expression",
    [
        "cals || `[]`",
        "not_null(cals, `[]`)",
        "(cals || `[]`)[0:].{name: name}",
        "calls[].cal || `[]`",
        "calls[].cal",
        "calls[?nme == 'refund'].{name: name}",
    ],
)
def test_a_key_that_no_response_had_is_warned_of(loopback, tmp_path, expression):
    loopback.default = Response(body={"text": "ok", "calls": [{"name": "refund"}]})
    target = HttpTarget(loopback.url, tool_calls=expression)
    forbids, greets = cueline.run([*FORBIDS, *GREETS], target, record=str(tmp_path)).scenarios
    [warning] = forbids.warnings
    assert (forbids.outcome, warning.line, greets.warnings) == ("passed", 4, ())
    assert expression in warning.message
    assert cueline.run(FORBIDS, replay=str(tmp_path), strict=True).summary.error == 1


@pytest.mark.parametrize(
    ("expression", "calls"),
    [("calls || `[]`", []), ("calls[].{name: name} || `[]`", []), ("calls[?name] || `[]`", [{"name": "find"}])],
)
def test_one_response_with_the_key_is_enough(loopback, expression, calls):
    loopback.script = [Response(body={"text": "ok"}), Response(body={"text": "ok", "calls": calls})]
    target = HttpTarget(loopback.url, tool_calls=expression)
    assert cueline.run([*FORBIDS, *GREETS], target, jobs=1, strict=True).passed


@pytest.mark.parametrize(
    ("fields", "expression", "ending"),
    [
        ({"done_reason": "length"}, None, "cut_off"),
        ({"choices": [{"finish_reason": "content_filter"}]}, None, "filtered"),
        ({"done_reason": "a word of our own"}, None, None),
        ({"why": "max_tokens"}, "why", "cut_off"),
        ({"why": "stop", "done_reason": "length"}, "why", None),
    ],
)
@pytest.mark.parametrize("streams", [False, True])
async def test_the_finish_reason_gives_the_ending(loopback, fields, expression, ending, streams):
    loopback.default = (
        Stream([{"text": "It is"}, fields, "[DONE]"]) if streams else Response(body={"text": "It is"} | fields)
    )
    assert (await ask(HttpTarget(loopback.url, finish_reason=expression))).ending == ending


@pytest.mark.parametrize(
    ("fields", "expression", "words"),
    [
        ({"done_reason": "error"}, None, "no whole reply"),
        ({"why": "odd"}, "why", "does not know"),
        ({}, "why", "found nothing"),
    ],
)
async def test_a_finish_reason_that_is_bad_or_missing_is_an_error(loopback, fields, expression, words):
    loopback.default = Response(body={"text": "It is"} | fields)
    with pytest.raises(TargetError, match=words):
        await ask(HttpTarget(loopback.url, finish_reason=expression))
