"""A named target beside an `around`, and the tools that a line knows of."""

from contextlib import AsyncExitStack

import pytest

import cueline
from cueline import Reply, ToolCall
from cueline.api.runner import Runner
from cueline.engine.connections.connection import LiveConnection
from cueline.engine.play import Play
from cueline.engine.storage.journal import Journal
from cueline.engine.storage.recorded_judge import RecordedJudge
from cueline.engine.storage.replay import _Replayer
from cueline.project.config import Project
from cueline.targets import FunctionTarget
from cueline.testing import ScriptedTarget

SCENARIOS = cueline.parse("## [USER]\nHi\n## [AGENT]\n### CHECK Equals\nok\n")


def named(messages):
    return "ok"


def another(run):
    yield lambda messages: "ok"


def same(run):
    yield FunctionTarget(named, stateful=True)


def nothing(run):
    yield


@pytest.fixture
def play(tmp_path):
    def play(config, flags, keywords=None, journal=None):
        runner = Runner(Project(tmp_path, settings=config), flags, keywords or {})
        runner.journal = journal
        return runner.run_blocking(SCENARIOS).scenarios[0]

    return play


def test_a_flag_beside_an_around_that_yields_another_target_is_an_error(play):
    result = play({"around": another}, {"target": named})
    assert result.outcome == "error" and "--target names 'named', but 'around' (another)" in result.runs[0].reason


@pytest.mark.parametrize("around", [same, nothing])
@pytest.mark.parametrize("target", [named, f"{__name__}:named"])
def test_the_very_target_or_none_is_no_conflict(play, around, target):
    result = play({"around": around}, {"target": target})
    assert (result.outcome, result.target[-5:], result.reason) == ("passed", "named", "")


def test_it_wins_over_the_config_and_the_result_says_so_however_it_was_got(play, tmp_path):
    config, folder = {"around": another, "target": named, "strict": True}, str(tmp_path / "recordings")
    results = [play(config, {"record": folder}), play(config, {"replay": folder})]
    for resumed in (0, 1):
        results.append(play(config, {}, journal=(journal := Journal(tmp_path / "journal.jsonl"))))
        journal.close(complete=False)
        assert journal.resumed == resumed
    note = "the target that 'around' (another) yields was called, not 'named'"
    assert {(each.outcome, each.target, each.reason) for each in results} == {("passed", "another", note)}


def test_a_keyword_that_the_configs_around_overrides_is_warned_of(play):
    result = play({"around": another}, {}, {"target": named})
    assert (result.outcome, result.target, len(result.warnings)) == ("passed", "another", 1)
    assert play({"around": another, "strict": True}, {}, {"target": named}).outcome == "error"
    assert not play({}, {}, {"around": another, "target": named}).warnings


class Listed(ScriptedTarget):
    def _tool_names(self, run):
        return frozenset({"billing"})


async def test_a_replay_knows_the_tools_that_the_live_run_knew(tmp_path):
    await Runner(Project(tmp_path), {"target": Listed("ok"), "record": str(tmp_path)}).run(SCENARIOS)
    plan = Runner(Project(tmp_path), {"replay": str(tmp_path)}).plan(SCENARIOS[0])
    line = _Replayer(plan.recording, plan, 1, RecordedJudge(None))
    await line.open(AsyncExitStack(), [])
    assert line.capabilities.tools == {"billing"}


@pytest.mark.parametrize(("id", "tools"), [("c1", {"billing"}), ("nested:c1", None)])
async def test_a_call_by_an_unlisted_sub_agent_makes_the_tools_unknown(tmp_path, id, tools):
    target = Listed(Reply("ok", tool_calls=[ToolCall("refund", id=id)]))
    plan = Runner(Project(tmp_path), {"target": target}).plan(SCENARIOS[0])
    play, seen = Play(plan, LiveConnection(plan, 1), plan.judge), []
    await play.run(1)
    await play.verdict(lambda reply, context: seen.append(context.tools) or True)
    assert seen == [tools]
