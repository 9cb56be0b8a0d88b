import pytest

import cueline
from cueline.checks.registry import built_in_checks
from cueline.model.scenario import Expect
from scripts.generate import example_of


@pytest.mark.parametrize("check", built_in_checks())
def test_each_check_is_described_and_its_example_loads(check):
    [scenario] = cueline.parse(f"## [USER]\nHi\n## [AGENT]\n{example_of(check)}\n")
    assert [type(step.check) for step in scenario.steps if isinstance(step, Expect)] == [check]
    assert check.__doc__
