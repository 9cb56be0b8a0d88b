import pytest

import cueline
from cueline import Reply, checks
from cueline.testing import ScriptedTarget


@pytest.mark.parametrize(("text", "outcome"), [("Hello", "passed"), (" ", "failed"), (None, "failed")])
def test_not_empty_is_the_same_in_python_and_in_a_file(text, outcome):
    scenarios = cueline.parse("## [USER]\nHi\n## [AGENT]\n### CHECK NotEmpty\n")
    report = cueline.run(scenarios, ScriptedTarget(Reply(text)), always=[checks.NotEmpty()])
    results = report.scenarios[0].runs[0].turns[0].checks
    assert [(each.name, each.outcome) for each in results] == [("Not Empty", outcome)] * 2
