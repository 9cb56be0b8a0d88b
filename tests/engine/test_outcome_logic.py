"""How verdicts combine into one, and runs into a scenario's outcome."""

from contextlib import contextmanager
from dataclasses import replace
from itertools import product

import pytest

import cueline
from cueline.engine.evaluate import GuardedJudge
from cueline.engine.plan import Plan
from cueline.engine.repeats import conclude
from cueline.model.judging.judge import Question
from cueline.model.messages import Usage
from cueline.model.results import Judging, Repeats, RunResult
from cueline.model.settings import Settings
from cueline.model.verdict import Difference, Outcome, Verdict, all_of, any_of, holds, nothing_to_check, opposite
from cueline.support.intervals import wilson
from cueline.testing import ScriptedJudge, ScriptedTarget
from tests.support.checking import played, turn, verdict

PASS, FAIL = Verdict("passed", "yes"), Verdict("failed", "no")
NO_TEXT = nothing_to_check("no text")
QUESTION = Question("condition", "It is fine.", "ok")


def test_holds_gives_the_reason_for_either_side():
    assert [holds(each, "yes", "no") for each in (True, False)] == [PASS, FAIL]


def test_the_opposite_turns_score_and_guess_and_keeps_the_costs():
    costs = {"usage": Usage(3, 4), "cached": True, "escalated": True}
    unsure = Verdict("unsure", "hard", score=0.75, guess=True, **costs)
    assert opposite(unsure) == Verdict("unsure", "hard", score=0.25, guess=False, **costs)
    assert opposite(opposite(unsure)) == unsure
    assert opposite(FAIL) == Verdict("passed", "no")
    assert opposite(NO_TEXT) == Verdict("failed", "no text", negatable=False)


def test_guesses_combine_in_three_valued_logic():
    order = [False, None, True]
    for guesses in product(order, repeat=2):
        verdicts = [Verdict("unsure", guess=guess) for guess in guesses]
        assert all_of(verdicts).guess is min(guesses, key=order.index)
        assert any_of(verdicts).guess is max(guesses, key=order.index)
    assert [Verdict(each, guess=True).leaning for each in Outcome] == [False, None, True, None, True]


def test_all_of_has_the_lowest_score_only_if_each_has_one():
    assert all_of([replace(PASS, score=0.9), replace(PASS, score=0.6)]).score == 0.6
    assert all_of([replace(PASS, score=0.9), PASS]).score is None


def test_a_combined_verdict_explains_what_did_not_pass_once():
    wrong = replace(FAIL, differences=(Difference(1, 2),))
    unsure = Verdict("unsure", "hard", differences=(Difference(3, 4),))
    combined = all_of([PASS, wrong, unsure, wrong, Verdict("failed")])
    assert (combined.reason, combined.differences) == ("no; hard", wrong.differences * 2)
    assert all_of([PASS, Verdict("passed", "too")]).reason == "yes; too"
    assert any_of([wrong, unsure]).reason == "no; hard"
    assert all_of([unsure]) is unsure


@pytest.mark.parametrize(
    ("verdicts", "not_all", "not_any"),
    [
        ([FAIL, FAIL], True, True),
        ([FAIL, NO_TEXT], True, False),
        ([NO_TEXT] * 2, False, False),
        ([PASS, NO_TEXT], False, False),
    ],
)
def test_having_nothing_to_check_never_decides_a_negated_group(verdicts, not_all, not_any):
    assert (opposite(all_of(verdicts)).passed, opposite(any_of(verdicts)).passed) == (not_all, not_any)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (Verdict("skipped"), Verdict("error", "the check gave no verdict: skipped")),
        (Verdict("skipped", "busy"), Verdict("error", "the check gave no verdict: busy")),
        (Verdict("failed", "é \ud800"), Verdict("failed", "é \ufffd")),
    ],
)
async def test_a_check_cannot_skip_itself_or_give_a_reason_that_cannot_be_written(given, expected):
    assert await verdict(lambda reply: given, "ok") == expected


async def test_what_goes_wrong_around_a_check_is_an_error_with_its_cause():
    broken = await verdict("no check", "ok")
    assert broken.outcome == "error"
    assert broken.reason.startswith("the check could not be evaluated: TypeError")
    judge = GuardedJudge(ScriptedJudge(ValueError("down")), takes_guess=True)
    assert await judge(QUESTION) == Verdict("error", "the judge failed: ValueError: down")


@pytest.mark.parametrize(
    ("given", "guess", "expected", "reason"),
    [
        ("unsure", True, "passed", "best guess: hard"),
        ("unsure", False, "failed", "best guess: hard"),
        ("unsure", None, "unsure", "hard"),
        ("error", True, "error", "hard"),
        ("failed", True, "failed", "hard"),
    ],
)
async def test_only_an_unsure_verdict_gives_way_to_its_guess(given, guess, expected, reason):
    judge = GuardedJudge(ScriptedJudge(Verdict(given, "hard", guess=guess)), takes_guess=True)
    assert await judge(QUESTION) == Verdict(expected, reason, guess=guess)


async def test_the_judges_work_adds_up():
    spent = replace(PASS, usage=Usage(3, 4), cached=True, escalated=True)
    script = [spent, PASS, spent, replace(PASS, escalated=False)]
    judge = GuardedJudge(ScriptedJudge(script), takes_guess=False)
    for _ in script:
        await judge(QUESTION)
    assert judge.tally == Judging(verdicts=4, cached=2, escalated=2, input_tokens=6, output_tokens=8)


def in_turn(*replies):
    left = list(replies)
    return lambda messages: left.pop(0)


@pytest.mark.parametrize(
    ("replies", "expected", "reason"),
    [
        (["ok"], "failed", "passed, but is marked as a known failure (bug)"),
        (["no"], "skipped", "known failure: bug"),
        (["no", None], "error", "does not excuse an error"),
    ],
)
def test_a_known_failure_says_why(replies, expected, reason):
    result = played(f"---\nxfail: bug\n---\n{turn()}", in_turn(*replies), runs=len(replies), jobs=1)
    assert result.outcome == expected
    assert reason in result.reason


def test_a_known_failure_does_not_excuse_an_error_outside_the_turns():
    def around(run):
        yield
        raise OSError("teardown")

    assert (
        played(f"---\nxfail: bug\n---\n{turn()}", ScriptedTarget("no"), around=contextmanager(around)).outcome
        == "error"
    )


@pytest.mark.parametrize("stop_early", [False, True])
def test_repeats_are_counted_only_where_there_are_several(stop_early):
    result = played(turn(), in_turn("no", "ok"), runs=2, required=1, jobs=1, stop_early=stop_early)
    assert (result.repeats, result.reason) == (Repeats(1, 2, 1, wilson(1, 2), stop_early), "")
    assert played(turn(), in_turn("ok")).repeats is None


def test_a_skipped_run_gives_the_scenario_its_reason():
    text = "test: [{type: input, text: Hi}, {type: assertion, activity: {text: ok}}, {type: skip}]"
    [result] = cueline.run(cueline.parse(text, "yaml"), ScriptedTarget("ok")).scenarios
    assert result.outcome == "skipped"
    assert result.reason == result.runs[0].reason != ""


def test_having_nothing_to_check_is_a_failure_with_its_reason():
    assert nothing_to_check("no text") == Verdict("failed", "no text", negatable=False)


def test_a_result_names_its_target():
    assert "lambda" in played(turn(), in_turn("ok")).target


@pytest.mark.parametrize(("finished", "expected"), [(Outcome.PASSED, "error"), (Outcome.FAILED, "failed")])
def test_a_run_that_never_finished_decides_nothing(finished, expected):
    plan = Plan(cueline.parse(turn())[0], Settings(runs=2), None, "shop", ScriptedJudge())
    assert conclude(plan, [RunResult(number=1, outcome=finished, turns=[])]).outcome == expected
