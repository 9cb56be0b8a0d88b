import pytest

import cueline
from cueline import Reply
from cueline.model.scenario import Breakpoint, Scenario, Skip, Sleep
from cueline.support.errors import TargetError
from tests.support.steps import ASK, HERE, Late, says

SKIP = Skip("not built", HERE)


def play(target, *steps):
    return cueline.run(Scenario("a", "a", steps, HERE), target).scenarios[0]


def test_within_waits_only_until_the_check_holds():
    assert play(target := Late("soon", "done", "more"), ASK, says("done", within=60)).outcome == "passed"
    assert target.waits == [True, True]
    assert play(Late("soon"), ASK, says("done", within=60)).outcome == "failed"
    assert play(Late("done"), ASK, says("done")).outcome == "failed"


def test_a_sleep_is_not_cut_short_and_later_checks_see_what_came():
    result = play(target := Late("done"), ASK, Sleep(60, HERE), says("done"))
    assert (result.outcome, result.runs[0].turns[0].reply.text, target.waits) == ("passed", "done", [False])


def test_a_late_crash_is_an_error():
    assert play(Late(TargetError("crashed")), ASK, says("now"), Sleep(1, HERE)).outcome == "error"


@pytest.mark.parametrize(
    ("steps", "outcome", "sent"),
    [
        ((ASK, says("now"), SKIP), "skipped", 1),
        ((ASK, SKIP, says("other"), ASK), "skipped", 1),
        ((ASK, says("other"), SKIP), "failed", 1),
        ((SKIP, ASK, says("now")), "skipped", 0),
        ((ASK, Breakpoint(HERE), says("now")), "passed", 1),
    ],
)
def test_a_skip_ends_the_run_and_excuses_nothing_before_it(steps, outcome, sent):
    result = play(target := Late(), *steps)
    assert (result.outcome, target.sent) == (outcome, sent)
    assert result.reason == ("not built" if outcome == "skipped" else "")


def test_a_failed_tool_call_is_no_reply_for_a_smoke_test():
    scenario = Scenario("a", "a", (ASK,), HERE, smoke=True)
    for result, passed in (({"error": "down"}, False), ({"id": 1}, True)):
        reply = Reply(None, tool_calls=[cueline.ToolCall("f", result=result)])
        assert cueline.run(scenario, lambda messages, reply=reply: reply).passed is passed
