"""Warnings under pytest, and runs whose outcome a test never saw."""

import inspect
import json
import pickle
import subprocess
import sys

import pytest

import cueline
from tests.support.chat_server import ChatServer, Response

HEAD = """
import asyncio, copy, pickle
import msgspec, pytest
import cueline
from bot import agent, wrong

S = cueline.parse("## [USER]\\nHi\\n## [AGENT]\\n### CHECK Contains\\nok")

def chat(target):
    return cueline.chat(target).with_prompt("Hi").should_contain("ok")
"""
UNCHECKED = """
def test_bad_dropped():
    cueline.run(S, wrong)

def test_bad_named():
    report = cueline.run(S, wrong)
    assert report is not None

def test_bad_error():
    cueline.run(S, lambda messages: 1 / 0)

def test_bad_in_a_cycle():
    cycle = [cueline.run(S, wrong)]
    cycle.append(cycle)

def test_bad_builder():
    chat(wrong).run()

def test_bad_asyncio_run():
    asyncio.run(cueline.run_async(S, wrong))

@pytest.mark.asyncio
async def test_bad_awaited():
    await chat(wrong).run_async()

@pytest.mark.asyncio
async def test_bad_gathered():
    await asyncio.gather(cueline.run_async(S, agent), cueline.run_async(S, wrong))

@pytest.mark.asyncio
async def test_bad_blocking_in_a_loop():
    cueline.run(S, wrong)

def test_bad_never_awaited():
    cueline.run_async(S, agent)

def test_bad_data_driven():
    from cueline.m365 import DataDrivenTest
    steps = [{"type": kind, "activity": {"type": "message", "text": "Hi"}} for kind in ("input", "assertion")]
    DataDrivenTest({"test": steps}).run(None)

def matches(report):
    match report:
        case cueline.Report(passed=False):
            return True

@pytest.mark.parametrize("look", [
    lambda r: not r, lambda r: not r.passed, lambda r: r.exit_code == 1, lambda r: r.summary.failed == 1,
    lambda r: r.scenarios[0].outcome == "failed", lambda r: "failed=1" in repr(r), lambda r: "failed=1" in f"{r}",
    lambda r: r != 1, lambda r: r == copy.copy(r), lambda r: not copy.deepcopy(r), pickle.dumps, matches,
    lambda r: msgspec.to_builtins(r)["summary"]["failed"] == 1,
    lambda r: msgspec.json.encode(r) == msgspec.json.encode(copy.copy(r)),
])
def test_good_looked_at(look):
    assert look(cueline.run(S, wrong)) not in (False, None)

@pytest.fixture
def reports():
    yield (kept := [])
    assert not kept[0].passed

def test_good_read_by_a_fixture(reports):
    reports.append(cueline.run(S, wrong))

def test_good_passed():
    cueline.run(S, agent)

def test_good_raised():
    with pytest.raises(cueline.CheckFailed):
        cueline.assert_passes(S, wrong)
"""
DOUBTFUL = """
from cueline.support.errors import Problem
from dataclasses import replace

def doubtful(message):
    return replace(S[0], warnings=(Problem("a.cue.md", 4, message),))
"""
WARNED = """
@pytest.mark.parametrize("row", range(3))
def test_shared(row):
    cueline.assert_passes(doubtful("shared doubt"), agent)

@pytest.fixture
def played():
    cueline.run(doubtful("doubt in a fixture"), agent)

def test_fixture(played):
    pass
"""


def test_a_run_whose_outcome_nobody_saw_is_a_warning(project):
    project.makepyfile(test_it=HEAD + UNCHECKED)
    result = project.runpytest_subprocess("-ppytest_asyncio.plugin", "--cueline-json=r.json")
    result.assert_outcomes(passed=28)
    output = result.stdout.str()
    assert (output.count("never looked at the report"), output.count("Add 'await'")) == (9, 2)
    assert "test_good" not in output
    result.stdout.fnmatch_lines(["*test_it.py:*: CuelineWarning: run_async was never awaited*"])
    results = json.loads((project.path / "r.json").read_text())["scenarios"]
    assert sum("warnings" in each for each in results) == 11


def test_strict_fails_a_test_that_never_saw_an_outcome(project):
    project.makepyfile(test_it=HEAD + UNCHECKED)
    result = project.runpytest_subprocess("-v", "-ppytest_asyncio.plugin", "--cueline-strict")
    result.assert_outcomes(failed=11, passed=17)
    result.stdout.no_fnmatch_line("*test_good*FAILED*")


def test_strict_comes_from_the_config_and_a_keyword_beats_it(project):
    project.makefile(".toml", cueline="strict = true")
    calls = [f"{call}(S, wrong{more})" for call in ("run", "run_async") for more in ("", ", strict=False")]
    project.makepyfile(test_it=HEAD + "".join(f"def test_{n}():\n    cueline.{c}\n" for n, c in enumerate(calls)))
    result = project.runpytest_subprocess()
    result.assert_outcomes(failed=2, passed=2)
    result.stdout.fnmatch_lines(["FAILED*test_0*", "FAILED*test_2*"])
    project.runpytest_subprocess("--cueline-no-strict").assert_outcomes(passed=4)


@pytest.mark.parametrize("flags", [("-Werror",), ("-pxdist.plugin", "-n2")])
def test_each_warning_is_shown_once_and_counted(project, flags):
    project.makepyfile(test_it=HEAD + DOUBTFUL + WARNED)
    result = project.runpytest_subprocess(*flags)
    result.assert_outcomes(passed=4, warnings=2)
    for message in ("shared doubt", "doubt in a fixture"):
        assert result.stdout.str().count(f"a.cue.md:4: CuelineWarning: {message}") == 1


def test_a_scenario_file_with_a_warning_fails_only_under_strict(project):
    project.makefile(".cue.md", a="## [USER]\nHi\n## User\n## [AGENT]\n### CHECK Contains\nok")
    flags = ("--cueline-target=bot.py:agent", "--cueline-known-tool=refund")
    project.runpytest_subprocess(*flags).assert_outcomes(passed=1, warnings=1)
    result = project.runpytest_subprocess(*flags, "--cueline-strict")
    result.assert_outcomes(failed=1, warnings=1)
    result.stdout.fnmatch_lines(["*reason:*'strict'*", "*warning:  a.cue.md:3: *is read as text*"])


@pytest.mark.parametrize(
    ("key", "flags", "outcome", "warnings"),
    [
        ("cals", (), "passed", 1),
        ("cals", ("--cueline-strict",), "error", 1),
        ("cals", ("--cueline-strict", "-pxdist.plugin", "-n2"), "error", 1),
        ("calls", ("--cueline-strict", "-pxdist.plugin", "-n2"), "passed", 0),
    ],
)
def test_a_key_that_no_response_of_the_session_had_is_a_warning(project, key, flags, outcome, warnings):
    project.makefile(
        ".cue.md",
        a="## [USER]\nHi\n## [AGENT]\n### CHECK Not FunctionCall\nrefund",
        b="## [USER]\nRefund it\n## [AGENT]\n### CHECK Contains\nok",
    )

    def respond(request):
        return Response(
            body={"text": "ok"} | ({} if request.json["message"] == "Hi" else {"calls": [{"name": "refund"}]})
        )

    with ChatServer(default=respond) as server:
        target = f'url = "{server.url}"\ntool_calls = "{key} || `[]`"'
        project.makefile(".toml", cueline=f'target = "shop"\n[targets.shop]\n{target}')
        result = project.runpytest_subprocess("--cueline-json=r.json", *flags)
    result.assert_outcomes(passed=2, warnings=warnings)
    assert result.stdout.str().count("CuelineWarning: no response in this whole run") == warnings
    assert (result.ret, "cueline: error: a.cue.md" in result.stdout.str()) == (outcome == "error",) * 2
    forbidding, other = json.loads((project.path / "r.json").read_bytes())["scenarios"]
    assert (forbidding["outcome"], len(forbidding.get("warnings", ()))) == (outcome, warnings)
    assert other["outcome"] == "passed"


def test_a_script_is_shown_each_warning_once(project):
    script = "for _ in range(2): cueline.assert_passes(doubtful('100% doubt'), agent)"
    path = project.makepyfile(script=HEAD + DOUBTFUL + script)
    done = subprocess.run([sys.executable, path], capture_output=True, text=True, check=True)
    assert done.stderr == "a.cue.md:4: warning: 100% doubt\n"


def test_run_async_is_still_a_coroutine_function():
    assert inspect.iscoroutinefunction(cueline.run_async)
    assert pickle.loads(pickle.dumps(cueline.run_async)) is cueline.run_async
