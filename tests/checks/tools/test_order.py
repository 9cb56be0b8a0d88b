import json
from itertools import combinations

import pytest
from hypothesis import given

import cueline
from cueline import Reply, ToolCall
from cueline.checks import Verdict
from cueline.checks.tools.calls import ExpectedCall, FunctionCall, FunctionCalls
from cueline.checks.tools.order import FunctionBefore, FunctionOrder
from cueline.testing import ScriptedTarget
from tests.support.checking import outcome, outcome_in_markdown, played, turn, verdict
from tests.support.tool_calls import best_of, calling, numbered_calls, over_turns, rule_for, tables

NEGATED = {"passed": "failed", "failed": "passed", "error": "error"}


@pytest.mark.parametrize(
    "body",
    [
        "a, b",
        "a\nb",
        "- a\n- `b`",
        "1. a\n2. b",
        "`a`, `b`",
        '["a", "b"]',
        '`["a", "b"]`',
        '```json\n{"tools": ["a", {"function_name": ["Regex", "^b$"]}]}\n```',
    ],
)
def test_ways_to_write_an_order(body):
    assert over_turns("FunctionOrder", body, ["x a x b x"]) == "passed"
    assert over_turns("FunctionOrder", body, ["b a"]) == "failed"


@pytest.mark.parametrize(
    ("fields", "turns", "expected"),
    [
        ({}, ["b a b"], "passed"),
        ({}, [""], "failed"),
        ({}, ["a", "b"], "failed"),
        ({}, [None], "error"),
        ({"tools": ["a", "a"]}, ["a b"], "failed"),
        ({"exact": True}, ["a b"], "passed"),
        ({"exact": True}, ["b a"], "failed"),
        ({"exact": True}, ["a b b"], "failed"),
        ({"scope": "conversation"}, ["a", "", "b"], "passed"),
        ({"scope": "conversation"}, ["b", "a"], "failed"),
        ({"scope": "conversation"}, [None, "a b"], "error"),
        ({"scope": "conversation", "exact": True}, ["x", "a b"], "failed"),
    ],
)
def test_order(fields, turns, expected):
    body = json.dumps({"tools": ["a", "b"]} | fields)
    assert over_turns("FunctionOrder", body, turns) == expected
    assert over_turns("Not FunctionOrder", body, turns) == NEGATED[expected]


@pytest.mark.parametrize("body", ["a, b", '["a", "b"]', '{"later": "b", "first": "a"}'])
@pytest.mark.parametrize(
    ("turns", "expected"),
    [
        (["a", "b b"], "passed"),
        (["x", ""], "passed"),
        (["b a b"], "failed"),
        (["b", "a"], "failed"),
        ([None, "a b"], "error"),
    ],
)
def test_before(body, turns, expected):
    assert over_turns("FunctionBefore", body, turns) == expected
    assert over_turns("Not FunctionBefore", body, turns) == NEGATED[expected]


@pytest.mark.parametrize(
    ("result", "expected"), [({"result": '{"ok": true}'}, "passed"), ({"result": "denied"}, "failed"), ({}, "error")]
)
def test_before_can_require_that_the_first_call_succeeded(result, expected):
    body = '{"first": {"function_name": "verify", "result": {"ok": true}}, "later": "refund"}'
    reply = Reply("", tool_calls=[ToolCall("verify", **result), ToolCall("refund")])
    assert outcome_in_markdown("FunctionBefore", body, reply) == expected


@pytest.mark.parametrize(
    "entry",
    [
        "[FunctionOrder, a, b]",
        "FunctionOrder: [a, b]",
        "FunctionOrder: {tools: [a, b], exact: true}",
        "[FunctionBefore, a, b]",
        "FunctionBefore: [a, b]",
        "FunctionBefore: {first: a, later: b}",
    ],
)
def test_in_always(entry):
    text = f"---\nalways:\n  - {entry}\n---\n{turn()}"
    assert [played(text, ScriptedTarget(calling(names))).outcome for names in ("a b", "b a")] == ["passed", "failed"]


@pytest.mark.parametrize(
    ("check", "body", "words"),
    [
        ("FunctionOrder", "[]", "needs a list"),
        ("FunctionOrder", '{"tools": []}', "needs a list"),
        ("FunctionOrder", '{"tools": "ab"}', "needs a list"),
        ("FunctionOrder", '{"exact": true}', 'Add "tools"'),
        ("FunctionOrder", '{"tools": ["a"], "exatc": true}', "Did you mean 'exact'"),
        ("FunctionOrder", '{"tools": ["a"], "exact": "no"}', "true or false"),
        ("FunctionOrder", '{"tools": ["a"], "scope": "conversations"}', "Did you mean 'conversation'"),
        ("FunctionOrder", '[{"function_name": "a", "args": {}}]', "unknown key 'args'"),
        ("FunctionOrder", "a -> b", "not the name of one tool"),
        ("FunctionOrder", 'a, ["b"]', "not the name of one tool"),
        ("FunctionOrder", '["a", 1]', "not the name of one tool"),
        ("FunctionBefore", "a", "needs two tools"),
        ("FunctionBefore", "a, b, c", "needs two tools"),
        ("FunctionBefore", "[]", "needs two tools"),
        ("FunctionBefore", '{"first": "a", "latter": "b"}', "Did you mean 'later'"),
    ],
)
def test_a_faulty_body_is_refused_when_read(check, body, words):
    with pytest.raises(cueline.ScenarioError, match=words):
        cueline.parse(turn(f"Not {check}", body))


async def test_a_failure_says_which_step_is_missing():
    reply = calling("b a")
    assert (await verdict(FunctionOrder("a", "b"), reply)).reason == "b was not called after a: the calls were b, a"
    before = await verdict(FunctionBefore("a", "b"), reply)
    assert before.reason == "b was called with no a before it: the calls were b, a"


@pytest.mark.parametrize("check", [FunctionCall, FunctionOrder, FunctionBefore])
def test_the_example_passes_for_an_agent_that_behaves(check):
    refund = ToolCall("refund", {"order_id": "A-42"}, result={"ok": True})
    reply = Reply("", tool_calls=[ToolCall("verify_identity"), ToolCall("find_order"), refund])
    assert outcome_in_markdown(check.names[0], check.example, reply) == "passed"


def steps_for(table):
    return [{"function_name": "f", "arguments": {"n": rule_for(row)}} for row in table]


@given(tables())
async def test_order_agrees_with_brute_force(table):
    width = len(table[0])
    expected = best_of(table, combinations(range(width), len(table)))
    assert await outcome(FunctionOrder(steps_for(table)), numbered_calls(width)) == expected
    exactly = expected if width == len(table) else "failed"
    assert await outcome(FunctionOrder(steps_for(table), exact=True), numbered_calls(width)) == exactly


@given(tables(rows=(2, 2)))
async def test_before_is_decided_only_if_no_undecided_call_could_change_it(table):
    surely, possibly = {"passed"}, {"passed", "unsure", "error"}

    def holds(first, later):
        return all(first & set(table[0][:call]) for call, each in enumerate(table[1]) if each in later)

    found = await outcome(FunctionBefore(*steps_for(table)), numbered_calls(len(table[0])))
    assert (found == "passed", found == "failed") == (holds(surely, possibly), not holds(possibly, surely))


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([["error"]], "error"),
        ([["error", "unsure"]], "unsure"),
        ([["unsure", "passed"]], "passed"),
        ([["passed", "passed", "passed"], ["passed", "failed", "failed"], ["passed", "failed", "failed"]], "failed"),
        ([["passed", "passed", "failed"], ["passed", "failed", "failed"], ["passed", "passed", "passed"]], "passed"),
    ],
)
async def test_each_expectation_needs_a_call_of_its_own(rows, expected):
    check = FunctionCalls([ExpectedCall("f", {"n": rule_for(row)}) for row in rows])
    assert await outcome(check, numbered_calls(len(rows[0]))) == expected


async def test_a_step_whose_name_is_undecided_cannot_pass():
    step = {"function_name": lambda name: Verdict("unsure")}
    assert await outcome(FunctionOrder([step]), calling("f")) == "unsure"


def test_function_before_in_always_looks_at_each_call_a_bounded_number_of_times():
    seen = []
    rule = FunctionBefore("verify", {"function_name": "refund", "arguments": {"n": lambda n: seen.append(n) or True}})
    replies = iter([[ToolCall("verify")], *([ToolCall("refund", {"n": n})] for n in range(30))])
    chat = cueline.chat(lambda messages: Reply("ok", tool_calls=next(replies)), always=[rule])
    chat.with_prompts(["Hi"] * 31).should_contain("ok").assert_all()
    assert max(map(seen.count, range(30))) <= 2
