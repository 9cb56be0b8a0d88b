import json

from tests.support.checking import turn

TESTS = """
import os
import pytest
import cueline

def agent(messages):
    assert "OFFLINE" not in os.environ
    return messages[-1]["content"]

@pytest.mark.parametrize("word", ["a", "b"])
def test_chat(word):
    for prompt in (word, word + " again"):
        cueline.chat(agent).with_prompt(prompt).should_equal(prompt).assert_all()

def test_text():
    cueline.assert_satisfies(os.environ.get("OFFLINE", "text"), "It is fine.", judge=lambda question: True)
"""


def test_files_and_the_builder_record_under_xdist_and_replay(project, monkeypatch):
    project.makepyfile(test_it=TESTS)
    project.makefile(".cue.md", a=turn())
    project.runpytest_subprocess(
        "-pxdist.plugin", "-n2", "--cueline-target=bot:agent", "--cueline-record=tapes"
    ).assert_outcomes(passed=4)
    assert len(list((project.path / "tapes").iterdir())) == 6
    monkeypatch.setenv("OFFLINE", "another text")
    result = project.runpytest_subprocess("--cueline-replay=tapes", "--cueline-json=out.json")
    result.assert_outcomes(passed=3, failed=1)
    result.stdout.fnmatch_lines(["*replay miss: context.text*", "cueline: Replies were replayed*5 scenarios*"])
    ids = [each["id"] for each in json.loads((project.path / "out.json").read_text())["scenarios"]]
    assert len(ids) == 6 and "test_it.py::test_chat[b] ~2" in ids
