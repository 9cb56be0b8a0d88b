"""A simulated user under the commands that read scenarios and results."""

import json
from pathlib import Path

import pytest

import cueline.demo

DEMO = Path(cueline.demo.__file__).parent
SCENARIO = (DEMO / "simulated/any-order.cue.md").read_text("utf-8")
AGENT = "cueline.demo.support:"
SHOP = """
from cueline.demo.support import agent

def shop(run):
    state = {"refunds": 0}
    run.observe(lambda: state)

    def counting(messages):
        reply = agent(messages)
        state["refunds"] += len(reply.tool_calls)
        return reply

    yield counting
"""


@pytest.mark.parametrize(
    ("agent", "passes", "reason"),
    [
        ("agent", 50, ""),
        ("skips_confirmation", 0, 'does not contain "confirm"'),
        ("writes_more", 0, "extra close_account"),
        ("never_finishes", 0, "max_turns"),
    ],
)
def test_one_scenario_passes_the_right_agent_50_times_and_never_a_faulty_one(agent, passes, reason):
    report = cueline.run(cueline.parse(SCENARIO), AGENT + agent, runs=50)
    [result] = report.scenarios
    assert (result.repeats.passed, result.outcome) == (passes, "passed" if passes else "failed")
    assert len({tuple(turn.speaker for turn in run.turns) for run in result.runs}) > 1
    assert all(any(reason in check.reason for check in run.turns[-1].checks) for run in result.runs)


def test_audit_damages_the_long_turn(project):
    project.write("shop.py", SHOP)
    project.write("a.cue.md", f'{SCENARIO}### CHECK StateChange\n{{"refunds": 1}}\n## [USER]\nBye\n## [AGENT]\n')
    project.cueline("audit", "--around", "shop.py:shop", "--json", "audit.json")
    [audit] = json.loads((project.root / "audit.json").read_text())["scenarios"]
    assert [each["kind"] for each in audit["findings"]] == ["no_check"]
    assert (audit.get("error"), audit["not_probed"]) == (None, [])
    assert audit["caught"] >= 9
    assert "Give --target" in project.cueline("audit").stdout


def test_compare_takes_other_paths_for_the_same_scenario(project):
    project.write("a.cue.md", SCENARIO)
    for file, agent in (("old", "agent"), ("same", "agent"), ("worse", "writes_more")):
        project.cueline("run", "--target", AGENT + agent, "--runs", "8", "--json", f"{file}.json")
    same, worse = (project.cueline("compare", "old.json", f"{file}.json") for file in ("same", "worse"))
    assert (same.returncode, worse.returncode) == (0, 1), same.stdout + worse.stdout
    assert "edited" not in same.stdout + worse.stdout
    assert "regressed" in worse.stdout


def test_lint_knows_a_simulation(project):
    project.write("a.cue.md", f"{SCENARIO}## [SIMULATE]\nsay: Bye\nuntil: [FunctionCall, bye]\n")
    project.write("b.cue.md", "## [SIMULATE]\ngoal: Get {{item}}.\n### CHECK Not Contains\nsorry\n")
    out = project.cueline("lint", "--quiet").stdout
    assert "a.cue.md" not in out
    for expected in ("needs a model", "must not happen", "{{item}} stays as written"):
        assert expected in out


WITH_CELLS = """
## [SIMULATE]
say: Pay {{{{now}}}}
answers: [{when: [NotEmpty], stop: true}]
until: [Regex, '^Paid {{price}}$']

### CHECK FunctionSet
[{"function_name": "pay", "arguments": {"amount": {{amount}}}}]

## [USER]
Bye

## [AGENT]

## EXAMPLES
| amount | price |
|---|---|
| 30 | $8.50 |
"""
PAYING = """
from cueline import Reply, ToolCall

def paying(amount):
    def agent(messages):
        assert messages[-1]["content"] == "Pay {{now}}"
        return Reply("Paid $8.50", tool_calls=[ToolCall("pay", {"amount": amount})])
    return agent

right, wrong = paying(30), paying(31)
"""


def test_pin_keeps_the_meaning_of_cells_and_names_the_turns_that_were_not_reached(project):
    project.write("paying.py", PAYING)
    project.write("a.cue.md", WITH_CELLS)
    project.cueline("run", "a.cue.md", "--target", "paying.py:wrong", "--json", "result.json")
    said = project.cueline("pin", "result.json", "--to", "found.cue.md").stdout
    assert said.count("warning") == 1
    assert "a.cue.md:10 is left out" in said
    pinned = cueline.load(project.root / "found.cue.md")
    agents = {}
    exec(PAYING, agents)
    assert [cueline.run(pinned, agents[name]).scenarios[0].outcome for name in ("right", "wrong")] == [
        "passed",
        "failed",
    ]
