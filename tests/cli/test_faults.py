"""A fault gives an error with its cause, and costs no finished result."""

import errno
import json
import os
import socket
import struct
import threading
from pathlib import Path

import pytest
from click.testing import CliRunner

import cueline
from cueline.cli import main
from tests.support.checking import turn

AGENT = """
import asyncio, sys, threading

async def leave():
    sys.exit(0)

async def agent(messages):
    said = messages[-1]["content"]
    if said == "hang":
        await asyncio.to_thread(threading.Event().wait)
    if said == "exit":
        await asyncio.gather(leave())
    return await asyncio.to_thread(str, "ten")

def blocking(messages):
    threading.Event().wait()
"""


@pytest.fixture
def full(project, monkeypatch):
    """The disk fills up halfway through each file in this folder."""
    write_bytes = Path.write_bytes

    def write(path, content):
        if path.parent.name != "full":
            return write_bytes(path, content)
        write_bytes(path, content[: len(content) // 2])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    project.write("cueline.toml", 'target = "faults_app.py:agent"')
    project.write("full/r.json", "an earlier run's")
    monkeypatch.setattr(Path, "write_bytes", write)
    monkeypatch.setattr("cueline.targets.specs.import_object", lambda *_: lambda messages: "ten")
    monkeypatch.chdir(project.root)
    return project.root / "full"


@pytest.mark.parametrize(("contains", "code"), [("ten", 3), ("nine", 1)])
def test_a_full_disk_costs_one_report_only(project, full, contains, code):
    project.scenario("a", contains=contains)
    done = CliRunner().invoke(main, ["run", "--json", "full/r.json", "--junit", "r.xml", "--resume", "kept"])
    assert done.exit_code == code
    assert "r.json: No space left" in done.stderr
    assert "About a" in Path("r.xml").read_text()
    assert not list(full.iterdir())
    again = CliRunner().invoke(main, ["run", "--json", "r.json", "--resume", "kept"])
    assert "Took 1 finished run" in again.stdout
    merged = CliRunner().invoke(main, ["report", "r.json", "--json", "full/r.json", "--markdown", "r.md"])
    assert (merged.exit_code, Path("r.md").exists()) == (code, True)


@pytest.mark.parametrize(
    "words",
    [
        "compare r.json r.json --json full/r.json",
        "compare r.json r.json --markdown full/r.json",
        "calibrate cases.csv --judge faults_app.py:judge --json full/r.json",
        "audit --target faults_app.py:agent --json full/r.json",
    ],
)
def test_no_command_succeeds_without_the_file_that_it_was_to_write(project, full, monkeypatch, words):
    monkeypatch.setattr("cueline.project.specs.import_object", lambda *_: lambda question: True)
    project.scenario("a")
    project.write("cases.csv", "reply,criterion,label\nHello,It greets.,true\n")
    assert CliRunner().invoke(main, ["run", "--json", "r.json"]).exit_code == 0
    assert CliRunner().invoke(main, words.replace("full/", "roomy/").split()).exit_code == 0
    done = CliRunner().invoke(main, words.split())
    assert done.exit_code == 3
    assert "r.json: No space left" in done.stderr
    assert not list(full.iterdir())


def test_a_full_disk_under_a_recording_is_an_error_with_the_run_kept(project, full):
    project.scenario("a")
    assert CliRunner().invoke(main, ["run", "--record", "full", "--json", "r.json"]).exit_code == 3
    [result] = json.loads(Path("r.json").read_text())["scenarios"]
    assert "No space left" in result["reason"]
    assert result["runs"][0]["outcome"] == "passed"
    assert [each.name for each in full.iterdir()] == ["r.json"]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="this system has no device that is always full")
def test_output_to_a_full_disk_costs_no_report(project):
    project.scenario("a")
    with Path("/dev/full").open("w") as stdout:
        done = project.cueline("run", "--json", "r.json", stdout=stdout)
    assert (done.returncode, (project.root / "r.json").exists()) == (0, True)
    assert "No space left" in done.stderr


def test_neither_a_hung_thread_nor_an_exit_in_a_task_ends_or_holds_the_command(project):
    project.write("app.py", AGENT)
    project.write("cueline.toml", 'target = "app.py:agent"\n[targets.blocking]\nspec = "app.py:blocking"')
    project.scenario("a", said="exit")
    project.scenario("b", said="hang", front="timeout: 0.2")
    project.scenario("c", front="timeout: 0.2\ntarget: blocking")
    project.scenario("d")
    with project.start("run", "--json", "r.json") as process:
        try:
            stdout, stderr = process.communicate(timeout=30)
        finally:
            process.kill()
    assert (process.returncode, stderr) == (3, "")
    assert "SystemExit: 0" in stdout
    results = json.loads((project.root / "r.json").read_text())["scenarios"]
    assert [each["outcome"] for each in results] == ["error", "error", "error", "passed"]


@pytest.mark.parametrize("kind", ["", "activity:"])
@pytest.mark.parametrize("sent", [b"", b'HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{"text": "ok"}', b"SSH-2.0\r\n"])
def test_a_reset_and_half_a_response_are_errors(kind, sent):
    def serve():
        with listener.accept()[0] as connection:
            connection.recv(65536)
            connection.sendall(sent)
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/chat"
        with pytest.raises(cueline.CuelineError, match=f"{url} gave no whole answer"):
            cueline.assert_passes(cueline.parse(turn()), kind + url)


@pytest.mark.parametrize("name", ["x" * 300, "loop"], ids=["too long", "a loop of links"])
@pytest.mark.parametrize(
    "words",
    [
        "run PATH",
        "run PATH::name",
        "run --config PATH",
        "run --target PATH/app.py:agent",
        "report PATH",
        "chat --save PATH/a.cue.md",
        "lint rows.txt",
    ],
)
def test_a_path_that_the_system_refuses_is_wrong_usage(project, monkeypatch, name, words):
    monkeypatch.chdir(project.root)
    Path("loop").symlink_to("loop")
    project.write("a.cue.md", turn())
    project.write("rows.txt", f"---\nexamples: {name}/rows.csv\n---\n{turn()}")
    done = CliRunner().invoke(main, words.replace("PATH", name).split(), catch_exceptions=False)
    assert done.exit_code == 2
    assert name in done.output
