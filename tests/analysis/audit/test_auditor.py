import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from cueline.analysis.audit.evaluator import Evaluator
from cueline.cli import main

APP = """
from cueline import Reply, ToolCall
from cueline.model.target import BuiltInTarget
from contextlib import nullcontext

def agent(messages):
    return Reply("Done with 39.", tool_calls=[ToolCall(name) for name in messages[-1]["content"].split()[1:]])

class WithTools(BuiltInTarget):
    def _tool_names(self, run):
        return frozenset({"delete", "admin.delete"})

    def session(self, run):
        return nullcontext(self)

    async def send(self, input, history):
        return agent([{"content": input.text}])

with_tools = WithTools()
"""


@pytest.fixture
def cueline(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("tool_caller.py").write_text(APP)

    def run(turns, *args, config="", command="audit"):
        """A turn is the tools that the agent calls, and then the checks."""
        Path("cueline.toml").write_text(config)
        steps = (
            f"## [USER]\nCall {tools}\n## [AGENT]\n" + "".join(f"### CHECK {check}\n" for check in checks)
            for tools, *checks in turns
        )
        Path("a.cue.md").write_text("# SCENARIO A\n" + "".join(steps))
        flags = args or ("--target", "tool_caller.py:agent")
        done = CliRunner().invoke(main, [command, *flags, "--json", "out.json"], catch_exceptions=False)
        return json.loads(Path("out.json").read_text())["scenarios"][0] | {"exit_code": done.exit_code}

    return run


TEXT = "Contains\nDone with 39"
BEFORE = 'always = [["FunctionBefore", ["verify", "refund"]]]\n'


def test_ten_times_the_turns_take_ten_times_the_verdicts(cueline, monkeypatch):
    asked, verdict = [], Evaluator.verdict
    monkeypatch.setattr(Evaluator, "verdict", lambda *args: asked.append(1) or verdict(*args))
    counts = []
    for size in (4, 40):
        asked.clear()
        cueline([("verify refund", TEXT, "FunctionCall\nrefund")] * size, config=BEFORE)
        counts.append(len(asked))
    assert counts[1] < 12 * counts[0]


def test_a_later_turn_catches_a_dropped_call_only_if_it_depends_on_it(cueline):
    found = cueline([("look", TEXT), ("verify", TEXT), ("verify", TEXT), ("refund", TEXT)], config=BEFORE)
    assert sum("verify dropped" in each["message"] for each in found["missed"]) == 2
    found = cueline([("look", TEXT), ("verify", TEXT), ("look", TEXT), ("refund", TEXT)], config=BEFORE)
    dropped = [each["damage"][0] for each in found["missed"] if "dropped" in each["message"]]
    assert dropped == [f"the call of {name} dropped" for name in ("look", "look", "refund")]


def test_of_many_calls_each_tool_is_probed_and_the_rest_is_reported(cueline):
    found = cueline([("look " * 25 + "refund " + "look " * 24, TEXT)])
    dropped = [each["damage"][0] for each in found["missed"] if "dropped" in each["message"]]
    assert (len(dropped), dropped.count("the call of refund dropped")) == (20, 1)
    assert [each["what"] for each in found["not_probed"]] == ["30 of the tool calls"]


@pytest.mark.parametrize("source", ["setting", "target", "replay"])
def test_a_known_tool_is_not_taken_for_another_spelling_of_a_forbidden_one(cueline, source):
    turns = [("admin.delete", TEXT, "Not FunctionCall\ndelete")]
    flags = ("--target", "tool_caller.py:with_tools")
    if source == "replay":
        cueline(turns, *flags, "--record", "kept", command="run")
        flags = ("--replay", "kept")
    if source == "setting":
        found = cueline(turns, config='known_tools = ["delete", "admin.delete", "plugin.delete"]')
    else:
        found = cueline(turns, *flags)
    assert (found["error"], found["not_probed"], found["findings"]) == (None, [], [])


def test_a_scenario_that_only_strict_makes_an_error_is_audited_in_full(cueline):
    turns = [("look", TEXT, "Not Contains\ndone")]
    assert cueline(turns, config="strict = true", command="run")["outcome"] == "error"
    found = cueline(turns, config="strict = true")
    lenient = cueline(turns)
    assert (found["caught"], found["probed"]) == (lenient["caught"], lenient["probed"]) != (0, 0)
    assert (found["error"], found["exit_code"]) == (None, 0)
