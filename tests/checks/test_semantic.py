import pytest

from cueline import checks
from cueline.checks import Outcome, Verdict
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
