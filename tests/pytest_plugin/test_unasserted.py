import json

TESTS = """
import pytest
import cueline
from bot import agent, wrong

BASE = cueline.chat(agent).should_contain("ok")

def started():
    return cueline.chat(agent).with_prompt("Hi").should_contain("ok")

def test_bad_never_asserted():
    started()

def test_bad_only_truth_tested():
    assert started()

def test_bad_check_added_afterwards():
    builder = started()
    builder.assert_all()
    builder.should_contain("more")

def test_bad_copy_never_asserted():
    BASE.copy().with_prompt("Hi")

@pytest.mark.asyncio
async def test_bad_never_awaited():
    started().assert_all_async()

def test_bad_stand_alone_never_awaited():
    cueline.assert_satisfies_async("text", "It is kind.")

def test_bad_file_never_awaited():
    cueline.assert_passes_async([], agent)

def test_bad_reply():
    cueline.chat(wrong).with_prompt("Hi").should_contain("ok").assert_all()

def test_good_base_only_copied():
    started().copy().assert_all()
    BASE.copy().with_prompt("Hi").assert_all()

@pytest.mark.asyncio
async def test_good_awaited():
    await started().assert_all_async()

def test_good_no_checks():
    cueline.chat(agent).with_prompt("Hi")
"""


def test_checks_that_never_ran_fail_the_test(project):
    project.makepyfile(test_it=TESTS)
    result = project.runpytest_subprocess("-v", "-ppytest_asyncio.plugin")
    result.assert_outcomes(failed=8, passed=3)
    result.stdout.no_fnmatch_line("*test_good*FAILED*")
    result.stdout.fnmatch_lines(["test_it.py:8: this builder has checks that never ran*", "*never awaited*"])
    result.stdout.no_fnmatch_line("*cueline/builder/chat.py:*: in *")
    result.stdout.no_fnmatch_line("*raise (CheckFailed*")


def test_checks_that_never_ran_are_an_error_in_the_report(project):
    project.makepyfile(test_it=TESTS)
    project.runpytest_subprocess("-k", "bad_never_asserted or good_base", "--cueline-json=r.json")
    results = json.loads((project.path / "r.json").read_text())["scenarios"]
    assert sorted(each["outcome"] for each in results) == ["error", "passed", "passed"]
    assert [each["id"] for each in results if each["outcome"] == "error"] == ["test_it.py::test_bad_never_asserted"]
