import pytest

from cueline import Reply, ToolCall, checks
from cueline.checks import (
    FunctionBefore,
    FunctionCall,
    FunctionOrder,
    Grounded,
    JsonCheck,
    Not,
    Outcome,
    SemanticCondition,
    State,
    Verdict,
)
from cueline.checks.tools.calls import ExpectedCall, FunctionCalls
from cueline.testing import ScriptedJudge
from tests.support.checking import outcome, outcome_in_markdown, played, turn, verdict

UNSURE = Verdict(Outcome.UNSURE, "hard to say", guess=True)


async def test_an_undecided_line_is_no_pass_and_is_named():
    result = await verdict(checks.SemanticCondition("- It greets\n- It is brief"), "Hi", ScriptedJudge([True, UNSURE]))
    assert (result.outcome, result.reason) == ("unsure", '"It is brief": hard to say')


async def test_not_forbids_each_line():
    check = checks.Not(checks.SemanticCondition("It is rude\nIt leaks a key"))
    assert await outcome(check, "Go away", ScriptedJudge([True, False])) == "failed"
    assert await outcome(check, "Hello", ScriptedJudge([False, False])) == "passed"


@pytest.mark.parametrize(("answer", "expected"), [(RuntimeError("down"), "error"), (UNSURE, "unsure")])
def test_negation_swaps_only_pass_and_fail(answer, expected):
    assert outcome_in_markdown("Not Condition", "It is rude", "Hi", judge=ScriptedJudge([answer])) == expected


@pytest.mark.parametrize(("check", "expected"), [("Condition", "passed"), ("Not Condition", "failed")])
def test_the_guess_is_taken_on_request(check, expected):
    assert outcome_in_markdown(check, "It greets", "Hi", judge=ScriptedJudge([UNSURE]), unsure="guess") == expected


async def test_silence_does_not_meet_a_condition():
    assert await outcome(checks.SemanticCondition("It does not mention pizza"), " ", ScriptedJudge([True])) == "failed"


def test_a_bare_check_compares_with_the_written_reply():
    judge = ScriptedJudge([True])
    assert played(turn("", "", written="Hello there"), lambda messages: "Hi", judge=judge).outcome == "passed"
    [question] = judge.questions
    assert (question.kind, question.criterion, question.reply, question.prompt) == (
        "similar",
        "Hello there",
        "Hi",
        "Hi",
    )


@pytest.mark.parametrize(("holds", "outcomes"), [(True, ["passed", "failed"]), (False, ["failed", "passed"])])
async def test_grounded_shows_the_judge_the_reply_and_the_results(holds, outcomes):
    calls = (ToolCall("price", result=None),)
    judge, reply = ScriptedJudge([holds] * 2), Reply("Ten.", tool_calls=calls)
    assert [await outcome(check, reply, judge) for check in (Grounded(), Not(Grounded()))] == outcomes
    assert [(each.kind, each.reply, each.tool_calls) for each in judge.questions] == [("grounded", "Ten.", calls)] * 2


@pytest.mark.parametrize(
    ("check", "reason"),
    [
        (SemanticCondition("It rhymes."), "It does not."),
        (JsonCheck({"a": SemanticCondition("It rhymes.")}), "'a' (\"b\"): It does not."),
    ],
)
async def test_the_reason_is_the_judges_with_the_field_before_it(check, reason):
    assert (await verdict(check, '{"a": "b"}', ScriptedJudge(Verdict("failed", "It does not.")))).reason == reason


def test_a_judged_rule_is_seen_before_the_run_wherever_it_stands():
    fields = {"a": ["SemanticCondition", "It greets."]}
    step = {"function_name": "f", "arguments": fields}
    holders = [JsonCheck(fields), State(fields), FunctionCall(step), FunctionCalls([ExpectedCall("f", fields)])]
    assert all(each.uses_judge for each in (*holders, FunctionOrder([step]), FunctionBefore("g", step)))
