from pathlib import Path

import pytest

from tests.support.checking import turn

KEY = "made-up-0123456789-zyxwvutsrq"
TESTS = """
import os, cueline

def test_wrong_table():
    cueline.chat("broken").with_prompt("Hi").should_contain("ok").assert_all()

def test_own_local():
    held = os.environ["SHOP_KEY"]
    cueline.chat("leaky:agent").with_prompt("Hi").should_contain("ok").assert_all()
"""
AGENT = """
import os

def agent(messages):
    print("using", os.environ["SHOP_KEY"])
    return os.environ["SHOP_KEY"]
"""


def test_no_key_is_in_tracebacks_locals_or_captured_output(project, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", f"{KEY}-2")
    project.makepyfile(test_it=TESTS, leaky=AGENT)
    table = f'[targets.broken]\nspec = "openai:m"\nbase_url = "http://127.0.0.1:1"\napi_key = "{KEY}"\nstraem = true'
    project.makefile(".toml", cueline=f'target = "leaky:agent"\n{table}')
    project.makefile(".cue.md", a=turn(), b="---\ntarget: broken\n---\n" + turn())
    done = project.runpytest_subprocess("--showlocals", "-rA", "--junitxml=r.xml", "-o", "junit_logging=all")
    done.assert_outcomes(failed=4)
    done.stdout.fnmatch_lines_random(["using [[]secret]", "held *= '[[]secret]'", "*UsageError: unknown key 'straem'*"])
    for text in (done.stdout.str(), (project.path / "r.xml").read_text()):
        assert KEY[:12] not in text
        assert KEY[-8:] not in text


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="this system has no device that is always full")
def test_a_full_disk_costs_one_report_and_fails_the_run(project):
    project.makefile(".cue.md", a=turn())
    done = project.runpytest_subprocess(
        "--cueline-target=bot:agent", "--cueline-json=/dev/full", "--cueline-junit=r.xml"
    )
    done.assert_outcomes(passed=1)
    assert (done.ret, (project.path / "r.xml").exists()) == (1, True)
    done.stderr.fnmatch_lines(["cueline: cannot write a report to /dev/full: No space left*"])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--cueline-markdown=a.cue.md"], "*--cueline-markdown names the file to write*is a scenario file*"),
        (["--cueline-json=r", "--cueline-html=r"], "*cannot share a file*"),
    ],
)
def test_a_report_replaces_neither_a_scenario_nor_another_report(project, flags, message):
    scenario = project.makefile(".cue.md", a=turn())
    written = scenario.read_text()
    done = project.runpytest("--cueline-target=bot:agent", *flags)
    assert (done.ret, scenario.read_text()) == (pytest.ExitCode.USAGE_ERROR, written)
    done.stderr.fnmatch_lines([message])
