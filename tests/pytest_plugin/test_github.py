import pytest

AGENT = """
def agent(messages):
    print("::warning::printed")
    raise ValueError("a\\n  ::error::raised ##[error]x")
"""
EXPECTED_FAILURE = """
import cueline
def test_it_fails():
    assert not cueline.run(cueline.load("a.cue.md"), lambda messages: "no")
"""


@pytest.mark.parametrize("flags", [("-q",), ("-pxdist.plugin", "-n1")])
def test_pytest_annotates_what_failed_and_prints_no_other_command(project, monkeypatch, flags):
    project.makepyfile(odd=AGENT, test_expected=EXPECTED_FAILURE)
    (project.path / "a.cue.md").write_text("# SCENARIO A\n## [USER]\nHi\n## [AGENT]\n### CHECK Contains\nok\n")
    summary = project.path / "summary.txt"
    # With CI set, pytest prints the whole message in its short summary.
    env = {"CI": "1", "GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": project.path, "GITHUB_STEP_SUMMARY": summary}
    for name, value in env.items():
        monkeypatch.setenv(name, str(value))
    done = project.runpytest_subprocess("--cueline-target", "odd:agent", *flags)
    done.assert_outcomes(passed=1, failed=1)
    [command] = [each for each in done.outlines if each.lstrip().startswith("::") or "##[" in each]
    assert command.startswith("::error file=a.cue.md,line=2,title=Error%3A A::")
    assert summary.read_text(encoding="utf-8").count("cueline: 1 error in") == 1
