"""The plugin under real older versions of pytest and pluggy, which `make old-pytest` installs."""

import os
from pathlib import Path

import pytest

from tests.support.checking import turn

pytestmark = pytest.mark.skipif("CUELINE_OLD_PYTEST" not in os.environ, reason="make installs them, and sets this")

TESTS = """
import cueline, bot
def test_unrelated(): pass
def test_asserted(): cueline.chat(bot.agent).with_prompt("Hi").should_contain("ok").assert_all()
def test_unasserted(): cueline.chat(bot.agent).with_prompt("Hi").should_contain("ok")
"""
NEEDED = "*cueline needs pytest 7.0 and pluggy 1.2 or later, and pytest * are installed.*"


@pytest.fixture
def run(project, monkeypatch, versions):
    monkeypatch.setenv("PYTHONPATH", str(Path(os.environ["CUELINE_OLD_PYTEST"], versions)), prepend=os.pathsep)
    project.makepyfile(test_a=TESTS)
    project.makefile(".cue.md", good=turn("Contains", "ok"), bad=turn("Contains", "no"))

    def run_pytest(*arguments):
        done = project.runpytest_subprocess("--strict-config", "--strict-markers", *arguments)
        assert "Traceback" not in f"{done.stdout}{done.stderr}"
        return done

    return run_pytest


@pytest.mark.parametrize("versions", ["7.0.0-1.2.0", "7.4.4-1.6.0"])
def test_the_lowest_supported_versions_run_everything(run, versions):
    done = run("--cueline-target=bot:agent", "--cueline-junit=out.xml", "--cueline-junit-style=gitlab")
    done.stdout.fnmatch_lines(
        [f"*pytest-{versions.replace('-', ', pluggy-')}*", "FAILED bad.cue.md*", "*test_unasserted*"]
    )
    done.assert_outcomes(passed=3, failed=2)
    assert 'file="good.cue.md"' in Path("out.xml").read_text().partition("<testcase")[2]


@pytest.mark.parametrize("versions", ["6.2.5-0.13.1", "7.4.4-1.0.0"])
def test_below_them_only_what_uses_cueline_fails_and_names_the_version(run, versions):
    unrelated = run("test_a.py::test_unrelated", "-W", "error")
    unrelated.stdout.fnmatch_lines([f"*pytest-{versions.replace('-', '*pluggy-')}*"])
    assert unrelated.ret == 0
    done = run("--continue-on-collection-errors")
    done.assert_outcomes(passed=1, failed=2, errors=2)
    done.stdout.fnmatch_lines([NEEDED] * 4)
    run("--cueline-target=bot:agent").stderr.fnmatch_lines([NEEDED])
