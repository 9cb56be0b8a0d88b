"""After a kill at any moment, no finished run is lost, no file is half written, and no old report is left."""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from tests.support import killing

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")

MOMENTS = 10
AGENTS = """
def answer(name):
    with open("calls.txt", "a") as calls:
        calls.write(".")
    return f"ten from {name}"

async def old(messages):
    return "ten from the old agent"

async def new(messages):
    return answer("the new agent")
"""
FILES = ("r.json", "r.junit", "r.html", "r.markdown")
REPORTS = " ".join(f"--{name.removeprefix('r.')} out/{name}" for name in FILES)
RUNS = 6


@pytest.fixture(scope="module")
def cueline():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-P", killing.__file__], **pipes) as server:

        def run(folder, words, moment=None):
            print(json.dumps([str(folder), words.split(), moment]), file=server.stdin, flush=True)
            return int(server.stdout.readline()), (folder / "output.txt").read_text(encoding="utf-8")

        yield run


def calls(folder):
    return len(file.read_text()) if (file := folder / "calls.txt").exists() else 0


def assert_reports_are_whole_and_current(folder):
    texts = {name: (folder / "out" / name).read_text(encoding="utf-8") for name in FILES}
    summary, suites = json.loads(texts["r.json"])["summary"], ElementTree.fromstring(texts["r.junit"])
    assert texts["r.html"].rstrip().endswith("</html>")
    assert texts["r.markdown"].endswith("\n")
    if calls(folder):
        assert not [name for name, text in texts.items() if "old agent" in text]
    if 0 < calls(folder) < RUNS:
        assert (summary["passed"], summary["error"], suites.get("errors")) == (0, 1, "1")
        assert all("unfinished" in text for text in texts.values())


@pytest.mark.parametrize(
    ("earlier", "killed", "afterwards"),
    [
        ("", "", None),
        ("", "--resume kept", "--resume kept"),
        ("", "--record tapes", "--record-missing tapes"),
        ("--record tapes", "--record tapes", "--record-missing tapes"),
    ],
    ids=["reports", "resume", "record", "record a second target"],
)
def test_a_kill_loses_nothing(cueline, project, tmp_path_factory, earlier, killed, afterwards):
    project.write("app.py", AGENTS)
    project.write("cueline.toml", "jobs = 1\nruns = 2")
    for name in "abc":
        project.scenario(name)
    assert cueline(project.root, f"run --target app.py:old {REPORTS} {earlier}")[0] == 0
    new = f"run --target app.py:new {REPORTS}"

    def copy():
        return shutil.copytree(project.root, tmp_path_factory.mktemp("killed") / "project")

    code, output = cueline(copy(), f"{new} {killed}", 0)
    assert code == 0, output
    operations = int(output.split()[-1])
    for moment in random.Random(earlier + killed).sample(range(1, operations + 1), min(MOMENTS, operations)):
        print("Killed at operation", moment)
        folder = copy()
        assert cueline(folder, f"{new} {killed}", moment)[0] == -signal.SIGKILL
        assert_reports_are_whole_and_current(folder)
        for recording in folder.glob("tapes/*.json"):
            assert json.loads(recording.read_bytes())["runs"]
        if earlier:
            code, output = cueline(folder, "run --target app.py:old --replay tapes -v")
            assert (code, output.count("from the old agent")) == (0, RUNS), output
        if afterwards is None:
            continue
        was_reported = calls(folder) == RUNS and "unfinished" not in (folder / "out/r.markdown").read_text("utf-8")
        code, output = cueline(folder, f"{new} {afterwards}")
        assert code == 0, output
        # Only the run in progress is played twice. A journal ends once its runs are in the reports.
        assert calls(folder) <= RUNS + 1 or (was_reported and "--resume" in afterwards)
        if "tapes" in afterwards:
            code, output = cueline(folder, "run --target app.py:new --replay tapes -v")
            assert (code, output.count("from the new agent")) == (0, RUNS), output
