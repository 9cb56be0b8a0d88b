"""Patterns at any depth, in a reply's JSON, a call's arguments and the agent's state."""

import json

import pytest

from cueline import Reply, ToolCall
from cueline.checks import Activity, AnyItem, FunctionCall, JsonCheck, JsonSchema, Not, State
from cueline.model.verdict import Difference
from tests.support.checking import outcome, verdict


def called_with(**arguments):
    return Reply("", tool_calls=[ToolCall("f", arguments)])


@pytest.mark.parametrize(
    ("pattern", "good", "bad"),
    [
        ([1, ["GreaterThan", 1]], [1, 2], [1, 1]),
        ([1, ["GreaterThan", 1]], [1, 2], [1, 2, 3]),
        ([{"id": 1}], [{"id": 1, "more": 0}], [{"id": 2}]),
        ({"b": {"c": 1}}, {"b": {"c": 1, "more": 0}}, {"b": [1]}),
        ({"b": ["Equals", [1]]}, {"b": [1]}, {"b": [1, 1]}),
    ],
)
async def test_json_matches_at_any_depth(pattern, good, bad):
    check = JsonCheck({"a": pattern})
    assert [await outcome(check, json.dumps({"a": each})) for each in (good, bad)] == ["passed", "failed"]


@pytest.mark.parametrize(
    ("pattern", "good", "bad"),
    [
        ({"b": 1}, {"b": 1}, {"b": 1, "more": 0}),
        ([{"b": 1}], [{"b": 1}], [{"b": 1, "more": 0}]),
        ({"b": {"c": 1}, "d": ["NotEmpty"]}, {"b": {"c": 1}, "d": 1, "more": 0}, {"b": {"c": 1, "more": 0}, "d": 1}),
        ([{"c": 1}, ["NotEmpty"]], [{"c": 1}, 1], [{"c": 1, "more": 0}, 1]),
        ({"b": [["GreaterThan", 1]]}, {"b": [2], "more": 0}, {"b": [1]}),
    ],
)
async def test_an_argument_with_no_rule_inside_is_compared_whole(pattern, good, bad):
    check = FunctionCall("f", {"a": pattern})
    assert [await outcome(check, called_with(a=each)) for each in (good, bad)] == ["passed", "failed"]


@pytest.mark.parametrize(("value", "negated"), [(None, "passed"), ("many", "error"), ([1], "error")])
async def test_a_field_of_the_wrong_type_cannot_be_compared_unless_it_is_null(value, negated):
    check, reply = JsonCheck({"a": ["GreaterThan", 1]}), json.dumps({"a": value})
    assert (await outcome(check, reply), await outcome(Not(check), reply)) == ("failed", negated)


async def test_a_fields_text_is_read_as_json_only_where_types_do_not_matter():
    assert await outcome(JsonCheck({"a": ["JsonCheck", {"b": 1}]}), json.dumps({"a": '{"b": 1}'})) == "passed"
    assert await outcome(JsonCheck({"a": JsonSchema({"type": "number"})}), '{"a": "5"}') == "failed"
    assert await outcome(JsonCheck({"a": AnyItem(1)}), '{"a": "[1]"}') == "failed"


async def test_a_difference_names_its_field():
    assert (await verdict(JsonCheck({"a": [0, 1]}), '{"a": [0, 2]}')).differences == (Difference(1, 2, "a[1]"),)


@pytest.mark.parametrize(
    ("state", "plain", "negated"),
    [({"refunds": 1}, "passed", "failed"), ({"refunds": 0}, "failed", "passed"), (None, "error", "error")],
)
async def test_state(state, plain, negated):
    check, reply = State({"refunds": 1}), Reply('{"refunds": 1}', state=state)
    assert (await outcome(check, reply), await outcome(Not(check), reply)) == (plain, negated)


@pytest.mark.parametrize(
    "rule",
    [
        ["GreaterThanOrEqual", 10],
        [">", 10],
        ["gte", 10],
        ["Not Starts With", "A-"],
        {"GreaterThan": 10},
        {"GREATER_THAN": 1, "LESS_THAN": 5},
    ],
)
async def test_a_rule_that_does_not_exist_is_not_taken_for_a_value(rule):
    for build in (
        JsonCheck,
        State,
        lambda fields: FunctionCall("f", {"b": fields}),
        lambda fields: Activity({"value": fields}),
    ):
        with pytest.raises(ValueError, match="If it is meant as a value"):
            build({"a": rule})
    assert await outcome(FunctionCall("f", {"a": ["Equals", rule]}), called_with(a=rule)) == "passed"


@pytest.mark.parametrize(
    "value",
    [
        ["<", ">"],
        [">"],
        ["LT", "LV"],
        ["At least 5", "5"],
        {"State": "CA"},
        {"contains": "a"},
        {"$gt": 1},
        {"Regex": "a", "id": 1},
    ],
)
async def test_data_that_resembles_a_rule_is_a_value(value):
    assert await outcome(FunctionCall("f", {"a": value}), called_with(a=value)) == "passed"
