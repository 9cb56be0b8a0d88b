"""ADK's row of the pairwise test: it meets each way to make a scenario, each output and each feature."""

import sys
from itertools import cycle

import pytest

from tests.support.pairwise.features import FEATURES
from tests.support.pairwise.makers import FILE_MAKERS, PYTHON_MAKERS
from tests.support.pairwise.outputs import OUTPUTS, PYTEST_OUTPUTS
from tests.support.pairwise.project import Project
from tests.support.pairwise.targets import TARGETS, config_for

# Each new process would spend seconds on importing ADK.
IN_PROCESS = [name for name, output in OUTPUTS.items() if output not in PYTEST_OUTPUTS]
# An agent takes no invocation form.
FILES = [each.__name__ for each in FILE_MAKERS if not each.__name__.startswith("invocation")]
PAIRS = [*zip(cycle(FILES), IN_PROCESS), *((each.__name__, "python") for each in PYTHON_MAKERS)]
CASES = [
    {
        "maker": maker,
        "target": "framework",
        "output": output,
        **{name: list(values)[at % len(values)] for name, values in FEATURES.items()},
        "effects": "no_effects",
    }
    for at, (maker, output) in enumerate(PAIRS)
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: "-".join(case.values()))
def test_right_replies_pass_and_wrong_ones_fail_in_every_report(case, tmp_path, monkeypatch):
    monkeypatch.setitem(TARGETS, "framework", 'spec = "tests.support.pairwise.adk_agent:agent"')
    monkeypatch.setenv("CALLS", str(tmp_path / "calls"))
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cueline.toml").write_text(config_for(["framework"]))
    OUTPUTS[case["output"]]([Project(tmp_path, case)])
