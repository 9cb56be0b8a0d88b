"""Features that each work alone must work together: every pair of them is played in at least one case.

To add a way to make a scenario, a target, an output or a feature, add an entry to its table in support/pairwise.
"""

import sys
from itertools import product

import pytest

from tests.support.pairwise.covering import covering_cases, pairs_of
from tests.support.pairwise.features import FEATURES
from tests.support.pairwise.makers import MAKERS, PYTHON_MAKERS
from tests.support.pairwise.outputs import COMMAND_OUTPUTS, OUTPUTS, PYTEST_OUTPUTS
from tests.support.pairwise.project import Project
from tests.support.pairwise.targets import TARGETS, config_for, serving

pytestmark = pytest.mark.slow

DIMENSIONS = {"maker": MAKERS, "target": TARGETS, "output": OUTPUTS, **FEATURES}
TAKE_PARAMETERS = ("sync", "async", "generator", "around", "mcp")


def is_allowed(case):
    needed = FEATURES["effects"][case.get("effects", "no_effects")].target
    maker, target = case.get("maker"), case.get("target", needed)
    # A log holds no state.
    if needed not in (None, target) or (case.get("effects"), case.get("output")) == ("state_change", "score"):
        return False
    if MAKERS.get(maker) in PYTHON_MAKERS and OUTPUTS.get(case.get("output")) in COMMAND_OUTPUTS:
        return False
    # A matrix names its targets, so `around` cannot give one.
    if (case.get("output"), target) == ("profile_and_matrix", "around"):
        return False
    if maker is None or target is None:
        return True
    # An MCP server by itself takes nothing but the invocation form.
    return target in TAKE_PARAMETERS if maker.startswith("invocation") else target != "mcp"


CASES = covering_cases(DIMENSIONS, is_allowed)


def batches():
    for name, output in OUTPUTS.items():
        cases = [case for case in CASES if case["output"] == name]
        if output in PYTEST_OUTPUTS:
            yield pytest.param(output, [case for case in cases if case["target"] != "around"], id=name)
            yield pytest.param(output, [case for case in cases if case["target"] == "around"], id=f"{name}-around")
        else:
            yield from (pytest.param(output, [case], id="-".join(case.values())) for case in cases)


@pytest.fixture(scope="module")
def servers():
    with serving() as variables:
        yield variables


@pytest.mark.parametrize(("output", "cases"), list(batches()))
def test_right_replies_pass_and_wrong_ones_fail_in_every_report(output, cases, servers, tmp_path, monkeypatch):
    for name, value in (servers | {"CALLS": str(tmp_path / "calls")}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cueline.toml").write_text(config_for(case["target"] for case in cases))
    output([Project(tmp_path, case) for case in cases])


def test_the_cases_cover_every_pair_that_can_occur():
    every_case = (dict(zip(DIMENSIONS, values, strict=True)) for values in product(*DIMENSIONS.values()))
    possible = {pair for case in filter(is_allowed, every_case) for pair in pairs_of(case)}
    assert {pair for case in CASES for pair in pairs_of(case)} == possible
