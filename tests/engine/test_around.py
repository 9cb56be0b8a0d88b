import asyncio
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

import cueline
from cueline import Reply, ToolCall
from cueline.reports.lines import plain_text
from cueline.reports.terminal.report import report_lines
from tests.support.checking import outcome_in_markdown, played, turn

EXAMPLE = Path(__file__).parents[2] / "examples" / "refunds"


def command(*arguments):
    return [sys.executable, "-m", "cueline", "run", *map(str, arguments)]


def test_the_example_passes_only_if_it_really_refunds():
    real = subprocess.run(command(EXAMPLE, "-j", 8), capture_output=True, text=True)
    assert real.returncode == 0 and "5/5 passed" in real.stdout
    talk = subprocess.run(command(EXAMPLE, "--around", "shop.py:shop_that_only_talks"), capture_output=True, text=True)
    assert talk.returncode == 1 and "State failed in 5 of 5 runs" in talk.stdout and "ContainsAll" not in talk.stdout


async def hangs(messages):
    await asyncio.Event().wait()


@pytest.mark.parametrize(
    ("agent", "outcome"),
    [(lambda m: "ok", "passed"), (lambda m: "no", "failed"), (lambda m: 1 / 0, "error"), (hangs, "error")],
)
@pytest.mark.parametrize("kind", ["sync", "async"])
def test_teardown_runs_however_the_run_ends(agent, outcome, kind):
    ended = []

    def around(run):
        yield
        ended.append(run.number)

    async def around_async(run):
        yield
        ended.append(run.number)

    chosen = around if kind == "sync" else around_async
    assert played(turn(), agent, around=chosen, runs=2, timeout=0.3 if agent is hangs else 60).outcome == outcome
    assert sorted(ended) == [1, 2]


def test_teardown_runs_after_ctrl_c(tmp_path):
    (tmp_path / "a.cue.md").write_text(turn())
    (tmp_path / "app.py").write_text(
        "import pathlib, time\n"
        "def agent(messages):\n    print('asked', flush=True)\n    time.sleep(60)\n"
        "def around(run):\n    yield agent\n    time.sleep(0.7)\n    pathlib.Path('ended').touch()\n"
    )
    with subprocess.Popen(
        command("a.cue.md", "--around", "app.py:around"), cwd=tmp_path, stdout=subprocess.PIPE
    ) as child:
        assert child.stdout.readline().strip() == b"asked"
        child.send_signal(signal.SIGINT)
        child.communicate(timeout=30)
    assert child.returncode == 3 and (tmp_path / "ended").exists()


def broken_set_up(run):
    raise OSError("no database")
    yield


def broken_teardown(run):
    yield
    raise OSError("no database")


def broken_observer(run):
    run.observe(lambda: {}["no database"])
    yield


@pytest.mark.parametrize("around", [broken_set_up, broken_teardown, broken_observer])
def test_a_fault_in_around_is_an_error(around):
    with pytest.raises(cueline.NotChecked, match="no database"):
        cueline.assert_passes(cueline.parse(turn()), lambda messages: "ok", around=around)


def test_a_run_has_one_thread_and_its_own_context_and_jobs_bounds_the_open_ones():
    opened, most = set(), []

    @contextmanager
    def around(run):
        opened.add(run.id)
        most.append(len(opened))
        run.context["cart"].append(threading.get_ident())
        yield lambda messages, context: "ok" if context["cart"] == [threading.get_ident()] else "shared"
        opened.remove(run.id)

    assert played(turn(), None, around=around, runs=8, jobs=2, context={"cart": []}).outcome == "passed"
    assert max(most) <= 2


def test_state_must_have_been_observed():
    assert outcome_in_markdown("State", '{"a": 1}', Reply("ok", state={"a": 1})) == "passed"
    assert outcome_in_markdown("Not State", '{"a": 1}', "ok") == "error"


@pytest.mark.parametrize(("forgets", "outcome"), [(False, "passed"), (True, "error")])
def test_an_observer_supplies_each_turns_calls(forgets, outcome):
    def around(run):
        calls = []

        def agent(messages):
            if forgets:
                calls.clear()
            calls.append(ToolCall(messages[-1]["content"]))
            return "ok"

        run.observe(tool_calls=lambda: calls)
        yield agent

    text = turn("FunctionCall", "a", user="a") + turn("Not FunctionCall", "a", user="b")
    assert played(text, None, around=around).outcome == outcome


def test_one_cause_is_shown_once():
    report = cueline.run(cueline.parse(turn()) * 3, lambda messages: {}["bad key"])
    text = plain_text(report_lines(report))
    assert text.count("ERROR") == 1 and "2 other scenarios" in text and "3 errors" in text


def test_a_pass_does_not_hide_that_a_reply_was_cut_off():
    report = cueline.run(cueline.parse(turn()), lambda messages: Reply("ok", ending="cut_off"))
    assert "1 cut off at the token limit" in plain_text(report_lines(report))
