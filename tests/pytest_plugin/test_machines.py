import json
import re
import subprocess
import sys
from contextlib import ExitStack

import pytest

from tests.support.checking import turn

AGENT = """
import os
def agent(messages):
    word = messages[-1]["content"]
    with open(os.path.join(os.path.dirname(__file__), "calls.txt"), "a") as file:
        file.write(word + "\\n")
    if word == os.environ.get("CRASH"):
        os._exit(1)
    return "no" if word == os.environ.get("WRONG") else "ok"
"""
SERVER = """
from execnet.gateway_base import get_execmodel
from execnet.script import socketserver
socketserver.execmodel = get_execmodel("thread")
listening = socketserver.bind_and_listen("127.0.0.1:0", socketserver.execmodel)
print(listening.getsockname()[1], flush=True)
socketserver.startserver(listening)
"""
NAMES = [f"s{number}" for number in range(12)]


@pytest.fixture
def run(project):
    project.makepyfile(noting=AGENT)
    text = "\n-----\n".join(f"# SCENARIO {name}\n{turn(user=name)}" for name in NAMES)
    (project.path / "a.cue.md").write_text(text)

    def run(*flags, out="out.json"):
        common = ("-pxdist.plugin", "--cueline-target=noting:agent", "--cueline-jobs=4", f"--cueline-json={out}")
        return project.runpytest_subprocess(*common, *flags, timeout=120), json.loads((project.path / out).read_text())

    return run


def calls(project):
    return sorted((project.path / "calls.txt").read_text().split())


def test_each_scenario_is_played_and_reported_once_and_a_crash_is_an_error(project, run, monkeypatch):
    monkeypatch.setenv("CRASH", "s4")
    done, report = run("-n2", "--cueline-junit=out.xml", "--cueline-markdown=out.md")
    done.assert_outcomes(passed=11, failed=1)
    for file, entry in (("out.xml", r'<testcase[^>]* name="(s\d+)'), ("out.md", r"(?m)^# .*?\b(s\d+)\b")):
        assert re.findall(entry, (project.path / file).read_text(encoding="utf-8")) == NAMES
    assert [each["name"] for each in report["scenarios"]] == NAMES
    [crashed] = [each for each in report["scenarios"] if each["outcome"] != "passed"]
    assert (crashed["id"], crashed["target"], crashed["outcome"]) == ("a.cue.md::s4", "noting:agent", "error")
    assert "crashed" in crashed["reason"]
    assert calls(project) == sorted(NAMES)


@pytest.mark.parametrize(
    ("trouble", "flag", "first"), [("CRASH", "--max-worker-restart=0", "error"), ("WRONG", "-x", "failed")]
)
def test_scenarios_that_never_ran_are_errors(project, run, monkeypatch, trouble, flag, first):
    monkeypatch.setenv(trouble, "s0")
    _, report = run("-n1", flag)
    assert calls(project) == ["s0"]
    assert [(each["name"], each["outcome"]) for each in report["scenarios"]] == [
        ("s0", first),
        *((name, "error") for name in NAMES[1:]),
    ]


def test_two_socket_workers_give_one_whole_report_though_one_dies(project, run, monkeypatch):
    monkeypatch.setenv("CRASH", "s11")
    with ExitStack() as stack:
        workers = []
        for _ in range(2):
            server = stack.enter_context(subprocess.Popen([sys.executable, "-c", SERVER], stdout=subprocess.PIPE))
            stack.callback(server.kill)
            workers.append(f"--tx=socket=127.0.0.1:{int(server.stdout.readline())}//chdir={project.path}")
        done, report = run("--dist=load", "--max-worker-restart=0", "-v", *workers)
    done.stdout.fnmatch_lines_random(["*gw0*PASSED*", "*gw1*PASSED*"])
    assert [(each["name"], each["outcome"]) for each in report["scenarios"]] == [
        *((name, "passed") for name in NAMES[:-1]),
        ("s11", "error"),
    ]


def test_shards_run_every_test_once_and_merge(project, run):
    project.makepyfile(test_it="import noting\ndef test_it():\n    noting.agent([{'content': 'test'}])")
    _, first = run("--cueline-shard=1/2", out="1.json")
    _, second = run("--cueline-shard=2/2", "-n1", out="2.json")
    assert calls(project) == sorted([*NAMES, "test"])
    assert [(each["shard"]["index"], len(each["scenarios"])) for each in (first, second)] == [(1, 6), (2, 6)]
    assert project.run(sys.executable, "-m", "cueline", "report", "1.json", "2.json", "--json=all.json").ret == 0
    assert [each["name"] for each in json.loads((project.path / "all.json").read_text())["scenarios"]] == NAMES
    project.runpytest_subprocess("--cueline-shard=3/2").stderr.fnmatch_lines(["*--cueline-shard: a shard is I/N*"])


def test_an_unrelated_run_imports_nothing_heavy(project):
    project.makepyfile(
        """
        import sys
        def test_it():
            assert not {"asyncio", "msgspec", "cueline.model", "cueline.support"} & set(sys.modules)
        """
    )
    project.runpytest_subprocess().assert_outcomes(passed=1)
