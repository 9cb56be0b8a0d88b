from pathlib import Path

import pytest

import cueline
import cueline.demo
from cueline.model.verdict import Outcome

pytestmark = pytest.mark.extras

SCENARIOS = Path(cueline.demo.__file__).parent / "scenarios"


def test_the_demo_passes_and_catches_the_fault_whatever_the_users_config(project):
    project.write("cueline.toml", "this is not TOML")
    done = project.cueline("demo")
    assert done.returncode == 0, done.stdout + done.stderr
    for expected in ("3 passed in", "FAILED scenarios/refund.cue.md", ": FunctionCall", "1 failed in", "cueline run"):
        assert expected in done.stdout
    assert "pass^50 100%" in done.stdout
    assert done.stdout.count(": caught by") == 3


@pytest.mark.parametrize("reply", ["", "{said}", "The weather is fine today."])
def test_every_turn_of_the_example_fails_a_broken_agent(reply):
    def broken(messages):
        return cueline.Reply(reply.format(said=messages[-1]["content"]), tool_calls=[])

    scenarios = [scenario for file in SCENARIOS.glob("*.cue.md") for scenario in cueline.load(file)]
    report = cueline.run(scenarios, broken, keep_going=True)
    assert [turn.outcome for result in report.scenarios for turn in result.runs[0].turns] == [Outcome.FAILED] * 5
