"""`Grounded` over several turns."""

import subprocess
import sys
from pathlib import Path

import pytest

from cueline import Reply, ToolCall
from cueline.testing import ScriptedJudge, ScriptedTarget
from tests.support.checking import played, turn

ORDER = ToolCall("order", {"id": 7}, result="shipped")
CARRIER = ToolCall("carrier", {"id": 7}, result="DHL")
SCENARIO = (
    "# SCENARIO Order\n" + turn("Grounded", "", "Where is order 7?", "One moment.") + turn("Grounded", "", "Well?")
)


@pytest.mark.parametrize("history", ["written", "actual"])
def test_the_judge_is_shown_the_results_of_earlier_turns(history):
    replies = [Reply("Let me look.", tool_calls=[ORDER]), Reply("It has shipped with DHL.", tool_calls=[CARRIER])]
    judge = ScriptedJudge([True, True])
    assert played(SCENARIO, ScriptedTarget(replies), judge=judge, history=history).outcome == "passed"
    assert [question.tool_calls for question in judge.questions] == [(ORDER,), (ORDER, CARRIER)]


def test_a_recording_of_the_release_still_replays(tmp_path):
    """Its verdicts are keyed by the old criterion, and by the calls of one turn."""
    (tmp_path / "order.cue.md").write_text(SCENARIO)
    (tmp_path / "cueline.toml").write_text('target = "agent.py:agent"\njudge = "agent.py:judge"\n')
    (tmp_path / "agent.py").write_text("def agent(messages):\n    raise OSError\n\n\njudge = agent\n")
    recordings = Path(__file__).with_name("grounded_8b1e61f")
    command = [sys.executable, "-m", "cueline", "run", "order.cue.md", "--replay", recordings]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "1 passed" in done.stdout
