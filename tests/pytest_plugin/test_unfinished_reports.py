"""A pytest session that ends early leaves no green report."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest

from tests.support.checking import turn

AGENT = """
import asyncio, os, pathlib

async def agent(messages):
    if messages[-1]["content"] == "exit":
        os._exit(0)
    if messages[-1]["content"] == "wait":
        await asyncio.sleep(0.2)
        pathlib.Path("waiting").touch()
        while not pathlib.Path("go").exists():
            await asyncio.sleep(0.01)
    return "ok"
"""
FLAGS = ["--cueline-target=app:agent", "--cueline-json=r.json", "--cueline-junit=r.xml"]
XDIST = ["-p", "xdist", "-n", "1"]


def write(project, kind, *said):
    project.makepyfile(app=AGENT)
    project.makefile(".json", r="all passed")
    for number, text in enumerate(said):
        if kind == "files":
            project.makefile(".cue.md", **{f"s{number}": turn(user=text)})
        else:
            test = f"import cueline\ndef test():\n    cueline.assert_passes(cueline.parse({turn(user=text)!r}))"
            project.makepyfile(**{f"test_{number}": test})


def outcomes(project):
    assert "<error" in (project.path / "r.xml").read_text()
    return [each["outcome"] for each in json.loads((project.path / "r.json").read_text())["scenarios"]]


@pytest.mark.parametrize(
    ("kind", "flags", "expected"), [("files", [], ["error"]), ("python", XDIST, ["passed", "error"])]
)
def test_an_exit_without_cleanup(project, kind, flags, expected):
    write(project, kind, "hi", "exit")
    project.runpytest_subprocess(*FLAGS, *flags)
    assert outcomes(project) == expected
    assert "unfinished" in (project.path / "r.xml").read_text()


@pytest.mark.parametrize("conftest", ["import nothing_of_that_name", "import os; os._exit(0)"])
def test_a_conftest_that_ends_the_process(project, monkeypatch, conftest):
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)
    write(project, "files", "hi")
    project.runpytest_subprocess(*FLAGS).assert_outcomes(passed=1)
    project.makeconftest(conftest)
    project.runpytest_subprocess(*FLAGS)
    assert outcomes(project) == ["error"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signal")
@pytest.mark.parametrize(
    ("kind", "flags", "expected"),
    [
        ("files", ["--cueline-jobs=3"], ["passed", "error", "passed"]),
        ("files", XDIST, ["passed", "error", "error"]),
        ("python", [], ["passed", "error"]),
    ],
)
def test_sigterm_reports_what_finished(project, kind, flags, expected):
    write(project, kind, "hi", "wait", "hi")
    command = [sys.executable, "-m", "pytest", *FLAGS, *flags]
    with subprocess.Popen(command, cwd=project.path, env=os.environ, stdout=subprocess.DEVNULL) as process:
        try:
            while not (project.path / "waiting").exists():
                assert process.poll() is None
                time.sleep(0.01)
            process.send_signal(signal.SIGTERM)
            while process.poll() is None and '"passed": 0' in (project.path / "r.json").read_text():
                time.sleep(0.01)
        finally:
            (project.path / "go").touch()
        assert process.wait(30) == pytest.ExitCode.INTERRUPTED
    assert outcomes(project) == expected


def test_help_leaves_the_reports_alone(project):
    write(project, "files")
    project.runpytest_subprocess(*FLAGS, "--help")
    assert (project.path / "r.json").read_text() == "all passed"


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such locale")
def test_ascii_as_the_systems_encoding(project, monkeypatch):
    (project.path / "a.cue.md").write_text(f"# SCENARIO 谢\n{turn()}", encoding="utf-8")
    project.makepyfile(app=AGENT)
    for name, value in {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}.items():
        monkeypatch.setenv(name, value)
    done = project.runpytest_subprocess(*FLAGS, "--cueline-shard=1/1", "--cueline-record=录", "--cueline-html=果")
    done.assert_outcomes(passed=1)
    assert json.loads((project.path / "r.json").read_bytes())["scenarios"][0]["name"] == "谢"


@pytest.mark.parametrize("flags", [[], XDIST], ids=["alone", "xdist"])
def test_a_broken_config_leaves_an_error_in_the_reports(project, flags):
    write(project, "files", "hi")
    project.makefile(".toml", cueline='target = "open')
    project.runpytest_subprocess(*FLAGS, *flags)
    assert outcomes(project) == ["error"]


def test_a_module_that_cannot_be_collected_leaves_an_error_in_the_reports(project):
    write(project, "python", "hi")
    project.makepyfile(test_broken="import missing_module")
    project.runpytest_subprocess(*FLAGS, "--continue-on-collection-errors")
    assert outcomes(project) == ["passed", "error"]
