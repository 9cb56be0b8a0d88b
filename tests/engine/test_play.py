import asyncio
import sys
import threading
from contextlib import asynccontextmanager

import pytest

import cueline
from cueline import Reply, ToolCall
from cueline.support.calling.calls import uncounted
from cueline.testing import ScriptedTarget
from tests.support.checking import played, turn

TWO_TURNS = turn(user="one", written="written one") + turn(user="two")


def history_of(sent):
    return [(message.role, message.text) for message in sent.history]


def test_every_check_of_a_turn_is_evaluated_and_later_turns_are_not_run():
    target = ScriptedTarget(["hi", "ok"])
    [run] = played(turn(body="price") + "### CHECK Contains\ndate\n" + turn(), target).runs
    assert [[check.outcome for check in each.checks] for each in run.turns] == [["failed", "failed"], ["skipped"]]
    assert (run.outcome, run.turns[1].reply, len(target.sent)) == ("failed", None, 1)


def test_keep_going_plays_on_and_keeps_the_worst_outcome():
    [run] = played(turn() * 3, ScriptedTarget([ValueError("x"), "no", "ok"]), keep_going=True).runs
    assert [each.outcome for each in run.turns] == ["error", "failed", "passed"]
    assert run.outcome == "failed"


@pytest.mark.parametrize(("history", "seen"), [(None, "written one"), ("actual", "ok, really")])
def test_later_turns_see_the_written_reply_unless_told_otherwise(history, seen):
    target = ScriptedTarget(["ok, really", "ok"])
    initial = [{"role": "system", "content": "Be brief."}]
    played(TWO_TURNS, target, history=history, initial_messages=initial)
    assert history_of(target.sent[1]) == [("system", "Be brief."), ("user", "one"), ("assistant", seen)]


def test_an_unwritten_reply_enters_the_history_with_its_tool_calls():
    call = ToolCall("find", {"id": 1}, result=None)
    target = ScriptedTarget([Reply("ok", tool_calls=[call]), "ok"])
    played(turn() * 2, target)
    assert target.sent[1].history[1].tool_calls == (call,)


def test_a_stateful_target_gets_only_the_input():
    target = ScriptedTarget(["ok", "ok"], stateful=True)
    assert played(TWO_TURNS, target).outcome == "passed"
    assert [sent.history for sent in target.sent] == [(), ()]


def test_a_message_that_cannot_be_delivered_is_an_error_before_any_call():
    target = ScriptedTarget(["ok", "ok"], stateful=True)
    result = played(turn() + "## [SYSTEM]\nBe rude.\n" + turn(), target)
    assert (result.outcome, target.sent) == ("error", [])
    assert "system message cannot be delivered" in result.runs[0].reason


def out_of_stock(messages):
    raise ValueError("no stock")


async def cancels_itself(messages):
    raise asyncio.CancelledError


async def times_out_itself(messages):
    raise TimeoutError("the database")


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        (out_of_stock, "ValueError: no stock"),
        (lambda messages: None, "returned None"),
        (lambda messages: sys.exit(0), "SystemExit: 0"),
        (lambda messages: next(iter(())), "StopIteration"),
        (lambda messages: Reply(5), "must be a str"),
        (lambda messages: Reply(None, ending="filtered"), "filtered"),
        (cancels_itself, "CancelledError"),
        (times_out_itself, "TimeoutError: the database"),
    ],
)
def test_a_broken_agent_is_an_error_even_for_a_negated_check(agent, message):
    result = played(turn("Not Contains"), agent)
    assert result.outcome == "error"
    assert message in result.runs[0].turns[0].error


def test_a_traceback_shows_the_agents_frames_only():
    traceback = played(turn(), out_of_stock).runs[0].turns[0].traceback
    assert "in out_of_stock" in traceback
    assert 'play.py", line' not in traceback.replace("test_play.py", "")


def test_a_hung_sync_agent_times_out_and_the_others_go_on():
    never = threading.Event()

    def agent(messages):
        return never.wait() if messages[-1]["content"] == "hang" else "ok"

    report = cueline.run(cueline.parse(turn(user="hang") + "\n-----\n" + turn()), agent, timeout=0.3, jobs=1)
    never.set()
    assert [result.outcome for result in report.scenarios] == ["error", "passed"]
    assert "no answer within 0.3 s" in report.scenarios[0].runs[0].turns[0].error


def test_swallowing_the_timeout_does_not_pass():
    async def stubborn(messages):
        try:
            await asyncio.Event().wait()
        except asyncio.CancelledError:
            return "ok"

    assert played(turn(), stubborn, timeout=0.05).outcome == "error"


def test_a_pause_of_our_own_counts_toward_no_timeout():
    async def backs_off(messages):
        with uncounted():
            await asyncio.sleep(0.4)
        return "ok"

    assert played(turn(), backs_off, timeout=0.2).outcome == "passed"


def test_a_session_that_fails_to_close_spoils_the_pass():
    class Leaky:
        @asynccontextmanager
        async def session(self, run):
            async with ScriptedTarget(["ok"]).session(run) as session:
                yield session
            raise OSError("cannot close")

    result = played(turn(), Leaky())
    assert (result.outcome, result.runs[0].reason) == ("error", "OSError: cannot close")


def test_a_skipped_scenario_needs_no_target():
    result = played("---\nskip: not built\n---\n" + turn(), None)
    assert (result.outcome, result.reason) == ("skipped", "not built")


@pytest.mark.parametrize(("reply", "expected"), [("no", "skipped"), ("ok", "failed"), (ValueError(), "error")])
def test_xfail(reply, expected):
    assert played("---\nxfail: known bug\n---\n" + turn(), ScriptedTarget([reply])).outcome == expected


def test_xfail_does_not_excuse_an_error_beside_the_failure():
    text = "---\nxfail: known bug\n---\n" + turn() + "### CHECK FunctionCall\nfind\n"
    assert played(text, ScriptedTarget(["no"])).outcome == "error"


@pytest.mark.parametrize(("reply", "expected"), [("anything", "passed"), (" ", "failed"), (Reply(None), "failed")])
def test_a_smoke_test_checks_that_there_is_a_reply(reply, expected):
    assert played("---\nsmoke: true\n---\n## [USER]\nHi\n## [AGENT]\n", ScriptedTarget([reply])).outcome == expected


def test_a_secret_is_masked_in_results_but_checks_see_it(monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "shop-key-4711")
    lines = []
    result = played(turn("Not Regex", r"shop-key-\d+"), lambda messages: "Use shop-key-4711", log=lines.append)
    assert (result.outcome, result.runs[0].turns[0].reply.text) == ("failed", "Use [secret]")
    assert "4711" not in repr(result) + "".join(lines)
