import json

import pytest

import cueline
from cueline import Reply, ToolCall, checks
from tests.support.checking import outcome_in_markdown, turn, verdict

TWO_CALLS = Reply("", tool_calls=[ToolCall("find", {"id": 1}), ToolCall("find", {"id": 2, "in": {"a": 1, "b": None}})])


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, "passed"),
        ({"function_name": "Find"}, "failed"),
        ({"function_name": ["Regex", "^fi"]}, "passed"),
        ({"arguments": {"id": 2}}, "passed"),
        ({"arguments": {"id": "2"}}, "failed"),
        ({"arguments": {"id": 1}}, "failed"),
        ({"arguments": {"id": 1}, "match_strategy": "AnyCall"}, "passed"),
        ({"arguments": {"id": 2}, "match_strategy": "anycall"}, "passed"),
        ({"arguments": {"id": 3}, "match_strategy": "AnyCall"}, "failed"),
        ({"match_strategy": "ExactSingleCall"}, "failed"),
        ({"arguments": {"id": ["GreaterThan", 1]}}, "passed"),
        ({"arguments": {"other": ["Empty"]}}, "failed"),
        ({"arguments": {"in": {"b": None, "a": 1}}}, "passed"),
        ({"arguments": {"in": {"a": 1}}}, "failed"),
        ({"arguments": {"in": {"a": ["LessThan", 2]}}}, "passed"),
    ],
)
def test_arguments_and_strategies(fields, expected):
    assert outcome_in_markdown("FunctionCall", json.dumps({"function_name": "find"} | fields), TWO_CALLS) == expected


@pytest.mark.parametrize(("wanted", "expected"), [(1, "failed"), (2, "failed"), (3, "passed")])
def test_not_forbids_every_call_and_not_just_the_last(wanted, expected):
    body = json.dumps({"function_name": "find", "arguments": {"id": wanted}})
    assert outcome_in_markdown("Not FunctionCall", body, TWO_CALLS) == expected


async def test_hidden_calls_are_an_error_that_says_how_to_reveal_them():
    for check in (checks.FunctionCall("find"), checks.Not(checks.FunctionCall("find"))):
        result = await verdict(check, "text only")
        assert result.outcome == "error"
        assert "tool_calls=[" in result.reason
    assert (await verdict(checks.FunctionCall("find"), Reply("", tool_calls=[]))).outcome == "failed"


@pytest.mark.parametrize(
    "body",
    [
        '{"function_name": "f", "args": {"a": 1}}',
        '{"arguments": {}}',
        "f, g",
        "f(1)",
        '{"function_name": "f", "match_strategy": "First"}',
    ],
)
def test_a_faulty_expectation_is_refused_when_read(body):
    with pytest.raises(cueline.ScenarioError):
        cueline.parse(turn("Not FunctionCall", body))
