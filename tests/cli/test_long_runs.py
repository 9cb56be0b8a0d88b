import asyncio
import json
import signal
import subprocess
import sys

import pytest

from cueline.targets import FunctionTarget
from tests.support.chat_server import ChatServer, Response
from tests.support.checking import played, turn

AGENT = """
import os, time

def agent(messages):
    text = messages[-1]["content"]
    with open("calls", "a") as calls:
        calls.write(text)
    if text == os.environ.get("HANG"):
        print("hanging", flush=True)
        time.sleep(60)
    if text == os.environ.get("DOWN"):
        raise OSError("down")
    return "no" if text == "b" else "ok"

other = agent
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cueline.toml").write_text('target = "bot.py:agent"\njobs = 1')
    (tmp_path / "bot.py").write_text(AGENT)
    for name in "abcd":
        (tmp_path / f"{name}.cue.md").write_text(turn(user=name))
    return tmp_path


COMMAND = [sys.executable, "-m", "cueline"]
RESUME = ["run", "--resume", "journal", "--json", "out.json"]


def calls_of(project, *arguments):
    (project / "calls").write_text("")
    subprocess.run([*COMMAND, *arguments], capture_output=True)
    return (project / "calls").read_text()


def stop_at_c(monkeypatch, how):
    with monkeypatch.context() as patch:
        patch.setenv("HANG", "c")
        with subprocess.Popen([*COMMAND, *RESUME], stdout=subprocess.PIPE) as child:
            assert any(line.strip() == b"hanging" for line in child.stdout)
            child.send_signal(how)
            child.communicate(timeout=30)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_only_what_is_left_runs_and_then_everything_does(project, monkeypatch, how):
    stop_at_c(monkeypatch, how)
    with (project / "journal" / "journal.jsonl").open("ab") as journal:
        journal.write(b'{"format": 1, "key": "half a li')
    assert calls_of(project, *RESUME) == "cd"
    outcomes = [each["outcome"] for each in json.loads((project / "out.json").read_text())["scenarios"]]
    assert outcomes == ["passed", "failed", "passed", "passed"]
    assert calls_of(project, *RESUME) == "abcd"


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_request_to_stop_loses_no_finished_result(project, monkeypatch, how):
    stop_at_c(monkeypatch, how)
    outcomes = [each["outcome"] for each in json.loads((project / "out.json").read_text())["scenarios"]]
    assert outcomes == ["passed", "failed", "error", "error"]


def test_an_error_is_played_again_and_a_failure_is_not(project, monkeypatch):
    with monkeypatch.context() as outage:
        outage.setenv("DOWN", "a")
        stop_at_c(monkeypatch, signal.SIGKILL)
    assert calls_of(project, *RESUME) == "acd"


@pytest.mark.parametrize(("status", "calls"), [(402, 2), (503, 2), (500, 4)])
def test_an_outage_keeps_the_journal_and_another_error_does_not(project, status, calls):
    ok = Response(body={"text": "ok"})
    with ChatServer(ok, ok, default=Response(status)) as server:
        flags = [*RESUME, "--target", server.url, "--retries", "0"]
        calls_of(project, *flags)
        server.default, before = ok, len(server.requests)
        calls_of(project, *flags)
    assert len(server.requests) - before == calls
    assert not list((project / "journal").iterdir())


@pytest.mark.parametrize(
    ("flag", "step"),
    [
        ("--judge", "## [USER]\nc\n## [AGENT]\n### CHECK SemanticCondition\nIt is polite."),
        ("--user", "## [SIMULATE]\ngoal: Say c.\n### CHECK Contains\nok"),
    ],
    ids=["judge", "user"],
)
@pytest.mark.parametrize(("status", "played_again"), [(503, ""), (500, "abd")])
def test_so_does_the_outage_of_a_judge_or_a_users_model(project, monkeypatch, flag, step, status, played_again):
    (project / "c.cue.md").write_text(step)
    with ChatServer(default=Response(status)) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "not-a-real-key")
        flags = [*RESUME, flag, "openai:scripted", "--retries", "0"]
        assert calls_of(project, *flags).replace("c", "") == "abd"
        assert server.requests
        assert calls_of(project, *flags).replace("c", "") == played_again


def test_resuming_while_the_server_is_still_down_loses_nothing(project):
    with ChatServer(Response(body={"text": "ok"}), default=Response(503)) as server:
        flags = [*RESUME, "--target", server.url, "--retries", "0"]
        calls_of(project, *flags)
    for _ in range(2):
        calls_of(project, *flags)
        outcomes = [each["outcome"] for each in json.loads((project / "out.json").read_text())["scenarios"]]
        assert outcomes == ["passed", "error", "error", "error"]


def test_a_selection_removes_only_its_own_runs_from_the_journal(project, monkeypatch):
    stop_at_c(monkeypatch, signal.SIGKILL)
    assert calls_of(project, *RESUME, "-k", "a.cue") == ""
    assert calls_of(project, *RESUME) == "acd"
    assert not list((project / "journal").iterdir())


def test_what_changed_runs_again(project, monkeypatch):
    stop_at_c(monkeypatch, signal.SIGKILL)
    (project / "a.cue.md").write_text(turn(body="o", user="a"))
    assert calls_of(project, *RESUME) == "acd"
    stop_at_c(monkeypatch, signal.SIGKILL)
    assert calls_of(project, *RESUME, "--target", "bot.py:other") == "abcd"


def test_shards_split_the_suite_and_merge_only_when_all_are_there(project):
    parts = [calls_of(project, "run", "--shard", f"{index}/3", "--json", f"{index}.json") for index in (1, 2, 3)]
    assert parts == ["ad", "b", "c"]
    assert subprocess.run([*COMMAND, "report", "1.json", "3.json"], capture_output=True).returncode == 2
    subprocess.run([*COMMAND, "report", "3.json", "2.json", "1.json", "--json", "all.json"], capture_output=True)
    assert [each["name"] for each in json.loads((project / "all.json").read_text())["scenarios"]] == list("abcd")
    assert calls_of(project, "run", "--shard", "0/3") == ""


WRITTEN = turn(user="1", written="one") + turn(user="2", written="two") + turn(user="3")


def test_parallel_turns_overlap_with_the_written_history():
    barrier, seen = asyncio.Barrier(3), []

    async def agent(messages):
        seen.append([message["content"] for message in messages])
        await barrier.wait()
        return "ok"

    assert played(WRITTEN, agent, parallel_turns=True, jobs=8, timeout=10).outcome == "passed"
    assert sorted(seen) == [["1"], ["1", "one", "2"], ["1", "one", "2", "two", "3"]]


@pytest.mark.parametrize(
    ("text", "stateful", "settings"),
    [
        (WRITTEN, False, {}),
        (WRITTEN, True, {"parallel_turns": True}),
        (WRITTEN, False, {"parallel_turns": True, "history": "actual"}),
        (turn() + turn(), False, {"parallel_turns": True}),
    ],
)
def test_other_turns_stay_in_series(text, stateful, settings):
    calls = []

    async def agent(messages):
        calls.append(1)
        await asyncio.sleep(0.01)
        return "no"

    assert played(text, FunctionTarget(agent, stateful=stateful), jobs=8, **settings).outcome == "failed" and calls == [
        1
    ]
