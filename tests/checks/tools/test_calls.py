import json
from itertools import permutations

import pytest
from hypothesis import given, settings

import cueline
from cueline import Reply, ToolCall, checks
from cueline.checks import FunctionCall
from cueline.checks.tools.calls import ExpectedCall, FunctionCalls
from cueline.testing import ScriptedJudge
from tests.support.checking import outcome, outcome_in_markdown, turn, verdict
from tests.support.tool_calls import best_of, calling, numbered_calls, over_turns, rule_for, tables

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
        ({"arguments": {"id": 2}, "exact": True}, "failed"),
        ({"arguments": {"id": 1}, "exact": True, "match_strategy": "AnyCall"}, "passed"),
        ({"exact": True}, "failed"),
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
        "- f",
        "[]",
        '{"function_name": "f", "results": 1}',
        '{"function_name": "f", "exact": "false"}',
        '{"function_name": "f", "scope": "all"}',
        '{"function_name": "f", "match_strategy": "First"}',
    ],
)
def test_a_faulty_expectation_is_refused_when_read(body):
    with pytest.raises(cueline.ScenarioError):
        cueline.parse(turn("Not FunctionCall", body))


@pytest.mark.parametrize(("arguments", "expected"), [({}, "passed"), ({"a": 1}, "failed"), ('{"a": ', "failed")])
async def test_exact_with_no_arguments_allows_none(arguments, expected):
    reply = Reply("", tool_calls=[ToolCall("f", arguments)])
    assert await outcome(checks.FunctionCall("f", exact=True), reply) == expected
    assert await outcome(checks.FunctionCall({"function_name": "f"}, exact=True), reply) == expected


@pytest.mark.parametrize(
    ("wanted", "result", "expected"),
    [
        ({"ok": True}, {"ok": True, "id": 1}, "passed"),
        ({"ok": True}, '{"ok": true, "id": 1}', "passed"),
        ({"ok": True}, '{"ok": 1}', "failed"),
        ({"ok": True}, 'Expected {"ok": true}', "failed"),
        ({"ok": True}, '{"ok": true, "id', "error"),
        ({"ok": True}, "{'ok': True}", "error"),
        ({"id": ["GreaterThan", 0]}, '{"id": 1}', "passed"),
        (None, None, "passed"),
        (None, 0, "failed"),
        (7, "7", "passed"),
        ("7", "7", "passed"),
        (["NotEmpty"], "[]", "failed"),
        (["NotEmpty"], "[1]", "passed"),
        (["Equals", {"a": 1}], '{"a":1}', "passed"),
        (["Contains", "secret"], '["my secret"]', "passed"),
        (["Regex", '"a":1'], '{"a":1}', "passed"),
    ],
)
def test_results(wanted, result, expected):
    body = json.dumps({"function_name": "f", "result": wanted})
    reply = Reply("", tool_calls=[ToolCall("f", result=result)])
    assert outcome_in_markdown("FunctionCall", body, reply) == expected
    negated = {"passed": "failed", "failed": "passed", "error": "error"}[expected]
    assert outcome_in_markdown("Not FunctionCall", body, reply) == negated


async def test_a_missing_result_is_an_error_only_for_a_call_that_fits_otherwise():
    check = checks.FunctionCall("find", {"id": 2}, result=None)
    assert [await outcome(each, TWO_CALLS) for each in (check, checks.Not(check))] == ["error", "error"]
    assert await outcome(checks.FunctionCall("find", {"id": 3}, result=None), TWO_CALLS) == "failed"


async def test_a_result_can_be_judged():
    check = checks.FunctionCall("f", result=checks.SemanticCondition("It is polite."))
    assert check.uses_judge
    assert await outcome(check, Reply("", tool_calls=[ToolCall("f", result="No")]), ScriptedJudge(False)) == "failed"


@pytest.mark.parametrize(
    ("scope", "turns", "expected", "negated"),
    [
        ("turn", ["a", "b"], "failed", "passed"),
        ("conversation", ["a", "b"], "passed", "failed"),
        ("turn", [None, "a"], "passed", "failed"),
        ("conversation", [None, "a"], "error", "error"),
    ],
)
def test_scope(scope, turns, expected, negated):
    body = json.dumps({"function_name": "a", "scope": scope})
    assert over_turns("FunctionCall", body, turns) == expected
    assert over_turns("Not FunctionCall", body, turns) == negated


async def test_expectations_pair_by_a_full_matching_and_not_by_first_fit():
    check = FunctionCalls([ExpectedCall("f", {"a": 1}), ExpectedCall("f", {"a": 1, "b": 2})])
    reply = Reply("", tool_calls=[ToolCall("f", {"a": 1, "b": 2}), ToolCall("f", {"a": 1})])
    assert (check.name, await outcome(check, reply)) == ("FunctionCall", "passed")


async def test_one_call_does_not_serve_two_expectations():
    check = FunctionCalls([ExpectedCall("ping"), ExpectedCall("ping")])
    once = Reply("", tool_calls=[ToolCall("ping"), ToolCall("pong")])
    result = await verdict(check, once)
    assert (result.outcome, result.reason) == ("failed", "no call is left for ping: the calls were ping, pong")
    assert await outcome(check, Reply("", tool_calls=[ToolCall("ping")] * 2)) == "passed"
    assert await outcome(checks.Not(check), once) == "failed"
    assert await outcome(checks.Not(check), TWO_CALLS) == "passed"
    assert [await outcome(each, "hidden") for each in (check, checks.Not(check))] == ["error", "error"]


async def test_an_unmatched_expectation_is_shown_with_its_near_misses():
    reason = (await verdict(FunctionCalls([ExpectedCall("find", {"id": 3})]), TWO_CALLS)).reason
    assert reason.startswith('no call matches find {"id": 3}: the calls were find, find; ')
    assert "'arguments.id' is 2, not 3" in reason


def test_no_expectation_is_refused():
    with pytest.raises(ValueError, match="at least one"):
        FunctionCalls([])


@settings(max_examples=200)
@given(tables())
async def test_pairing_agrees_with_brute_force(table):
    check = FunctionCalls([ExpectedCall("f", {"n": rule_for(row)}) for row in table])
    width = len(table[0])
    assert await outcome(check, numbered_calls(width)) == best_of(table, permutations(range(width), len(table)))


@pytest.mark.parametrize("name", ["delete_*", "**refund**", "refund.", "refund or cancel", "refund|cancel"])
async def test_what_names_no_tool_is_refused_unless_it_is_a_rule(name):
    with pytest.raises(cueline.ScenarioError, match="not the name of one tool"):
        cueline.parse(turn("Not FunctionCall", name))
    assert await outcome(checks.FunctionCall(["Equals", name]), Reply("", tool_calls=[ToolCall(name, {})])) == "passed"


async def test_exact_single_call_takes_one_call():
    check = FunctionCall("f", match_strategy="ExactSingleCall")
    assert [await outcome(check, calling(names)) for names in ("g", "g f", "f f")] == ["failed", "passed", "failed"]


async def test_a_result_that_is_expected_as_text_is_not_decoded():
    reply = Reply("", tool_calls=[ToolCall("f", result="5")])
    assert await outcome(FunctionCall("f", result=["Equals", "5"]), reply) == "passed"
    assert await outcome(FunctionCall("f", result=["Equals", 5]), reply) == "passed"
