"""Code that catches its cancellation and carries on is reported as timed out, and the process ends."""

import json
import signal
import subprocess
import sys
import time

import pytest

APP = """
import asyncio, contextlib, pathlib
from cueline import Reply
from cueline.api import pool
from cueline.engine import schedule
from cueline.support.calling import calls

calls._LEAST_SECONDS_TO_STOP = schedule.SECONDS_TO_TEAR_DOWN = pool._SECONDS_TO_CLOSE = pool._SECONDS_TO_STOP = 0.05

async def for_ever():
    pathlib.Path("waiting").touch()
    while True:
        try:
            await asyncio.sleep(0.01)
        except BaseException:
            pass

async def stream():
    yield "o"
    await for_ever()

async def agent(messages):
    match messages[-1]["content"]:
        case "agent":
            await for_ever()
        case "task":
            await asyncio.create_task(for_ever())
        case "gather":
            await asyncio.gather(for_ever(), for_ever())
        case "group":
            async with asyncio.TaskGroup() as group:
                group.create_task(for_ever())
        case "own-timeout":
            async with asyncio.timeout(0.01):
                await for_ever()
        case "stream":
            return "".join([part async for part in stream()])
        case "background":
            agent.task = asyncio.create_task(for_ever())
    return "ok"

class NeverCloses(contextlib.AbstractAsyncContextManager):
    def session(self, run):
        return contextlib.nullcontext(self)

    async def send(self, input, history):
        return Reply("ok")

    async def __aexit__(self, *exception):
        await for_ever()

never_closes = NeverCloses()

async def judge(question):
    await for_ever()

async def stuck(text):
    await for_ever()

async def around(run):
    if run.scenario == "set-up":
        await for_ever()
    yield
    if run.scenario == "teardown":
        await for_ever()
    pathlib.Path(f"torn down {run.scenario}").touch()
"""
IN_THE_AGENT = ("agent", "task", "gather", "group", "own-timeout", "stream")
STUCK = (*IN_THE_AGENT, "set-up", "teardown", "check", "judge")
CHECKS = {"check": "Stuck", "judge": "SemanticCondition\nIt is polite."}
PYTHON = """
import cueline, msgspec, pathlib, app
scenarios = cueline.load("a.cue.md")
pathlib.Path("r.json").write_bytes(msgspec.json.encode(cueline.run(scenarios)))
"""
COMMANDS = {
    "command": (["-m", "cueline", "run", "--json", "r.json"], 3),
    "pytest": (["-m", "pytest", "-p", "cueline.pytest_plugin", "--cueline-json", "r.json"], 1),
    "python": (["-c", PYTHON], 0),
    "python in a loop": (["-c", f"import asyncio\nasync def main(): exec({PYTHON!r})\nasyncio.run(main())"], 0),
}


def start(folder, words, names, timeout, target="agent"):
    (folder / "app.py").write_text(APP)
    settings = f'target = "app:{target}"\njudge = "app:judge"\naround = "app:around"\njobs = 2\n'
    (folder / "cueline.toml").write_text(f'{settings}timeout = {timeout}\n[checks]\nStuck = "app:stuck"')
    usual = "Contains\nok"
    texts = (
        f"# SCENARIO {name}\n## [USER]\n{name}\n## [AGENT]\n### CHECK {CHECKS.get(name, usual)}\n" for name in names
    )
    (folder / "a.cue.md").write_text("\n".join(texts))
    return subprocess.Popen([sys.executable, *words], cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def finish(process, folder):
    try:
        stdout, stderr = process.communicate(timeout=60)
    finally:
        process.kill()
    assert stderr == b"", stdout
    return {each["name"]: each for each in json.loads((folder / "r.json").read_bytes())["scenarios"]}


@pytest.mark.slow
@pytest.mark.parametrize("door", COMMANDS)
def test_the_timeout_is_reported_and_the_others_go_on(tmp_path, monkeypatch, door):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    words, code = COMMANDS[door]
    process = start(tmp_path, words, [*STUCK, "background", "fine"], timeout=0.3)
    results = finish(process, tmp_path)
    assert process.returncode == code
    assert {name: each["outcome"] for name, each in results.items()} == dict.fromkeys(STUCK, "error") | {
        "background": "passed",
        "fine": "passed",
    }
    for name in STUCK:
        assert "timed out: no answer within 0.3 s. It went on" in json.dumps(results[name]), name
    assert all((tmp_path / f"torn down {name}").exists() for name in (*IN_THE_AGENT, "check", "judge"))


@pytest.mark.slow
@pytest.mark.parametrize("door", COMMANDS)
def test_a_target_that_never_closes_loses_no_result(tmp_path, monkeypatch, door):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    process = start(tmp_path, COMMANDS[door][0], ["fine"], timeout=30, target="never_closes")
    assert finish(process, tmp_path)["fine"]["outcome"] == "passed"
    assert (tmp_path / "waiting").exists()
    assert process.returncode == 0


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signal")
def test_sigterm_ends_it_too(tmp_path):
    process = start(tmp_path, COMMANDS["command"][0], ["agent"], 600)
    while not (tmp_path / "waiting").exists():
        assert process.poll() is None
        time.sleep(0.01)
    process.send_signal(signal.SIGTERM)
    assert finish(process, tmp_path)["agent"]["interrupted"]
    assert process.returncode == 3
