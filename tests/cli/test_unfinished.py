"""A command that ends early leaves no earlier report behind, and always ends."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from cueline.cli import main
from cueline.reports.files import FORMATS

REPORTS = [word for name in FORMATS for word in (f"--{name}", f"r.{name}")]
posix = pytest.mark.skipif(sys.platform == "win32", reason="Windows has neither these signals nor these paths")


def assert_unfinished(*files):
    for file in files:
        text = file.read_text(encoding="utf-8")
        assert "unfinished" in text
        if file.suffix == ".json":
            assert json.loads(text)["summary"] == {"passed": 0, "failed": 0, "error": 1, "unsure": 0, "skipped": 0}
        if file.suffix == ".junit":
            assert ElementTree.fromstring(text).find("*/testcase/error") is not None


@pytest.mark.parametrize(
    ("words", "app"),
    [
        (["run", *REPORTS], "def agent(messages):\n    os._exit(0)"),
        (["audit", "--target", "app.py:agent", "--json", "r.json"], "os._exit(0)"),
        (["calibrate", "cases.csv", "--judge", "app.py:agent", "--json", "r.json"], "os._exit(0)"),
    ],
    ids=["run", "audit", "calibrate"],
)
def test_an_exit_without_cleanup_leaves_unfinished_reports(project, words, app):
    project.scenario("a")
    project.write("cases.csv", "reply,criterion,label\nHello,It greets.,true\n")
    project.write("app.py", f"import os\n{app}")
    files = [project.root / word for word in words if word.startswith("r.")]
    for file in files:
        file.write_text("all passed")
    assert project.cueline(*words).returncode == 0
    assert_unfinished(*files)


@pytest.mark.parametrize(
    "words", ["run missing.cue.md", "run --config missing.toml", "report missing.json", "compare a.json b.json"]
)
def test_a_command_that_cannot_start_leaves_an_unfinished_report(tmp_path, monkeypatch, words):
    monkeypatch.chdir(tmp_path)
    Path("r.json").write_text("all passed")
    assert CliRunner().invoke(main, [*words.split(), "--json", "r.json"]).exit_code == 2
    assert_unfinished(Path("r.json"))
    for reader in ("report r.json", "compare r.json r.json"):
        done = CliRunner().invoke(main, reader.split())
        assert (done.exit_code, "r.json: they are unfinished" in done.stderr) == (2, True)


@posix
def test_sigterm_between_two_reports_leaves_the_later_one_unfinished(project):
    project.scenario("a")
    project.write("r.html", "all passed")
    # Writing to a pipe waits for a reader, and none comes.
    os.mkfifo(project.root / "pipe")
    with project.start("run", "--json", "r.json", "--junit", "pipe", "--html", "r.html") as process:
        while not (project.root / "called").exists() or "About a" not in (project.root / "r.json").read_text():
            assert process.poll() is None
            time.sleep(0.01)
        # Python misses a signal that comes just before a blocking call, or during an import's clean-up.
        for _ in range(5):
            process.send_signal(signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                process.wait(10)
        process.kill()
        assert process.wait() == 3
    assert_unfinished(project.root / "r.html")


@posix
def test_standard_output_gets_only_the_real_report(project):
    project.scenario("a")
    piped = project.cueline("run", "--json", "/dev/stdout").stdout
    assert (piped.count('"summary"'), "unfinished" in piped) == (1, False)
    with (project.root / "redirected").open("w") as file:
        project.cueline("run", "--json", "/dev/stdout", stdout=file)
    assert json.loads((project.root / "redirected").read_text())["summary"]["passed"] == 1


@posix
def test_ascii_as_the_systems_encoding_changes_no_command(project):
    project.write("谢.py", "def agent(messages):\n    return 'It costs ten.'")
    project.write("谢.toml", 'target = "谢.py:agent"')
    project.scenario("谢/é")
    project.write(
        "谢/谢.cue.md", "---\ntags: [é]\n---\n# SCENARIO 谢\n## [USER]\n谢\n## [AGENT]\n### CHECK Contains\nten\n"
    )
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    for words in (
        "run 谢/谢.cue.md::谢 -k 谢 --tag é --shard 1/1 --config 谢.toml --record 录 --json 果.json",
        "recordings 录 --prune",
        "report 果.json --junit 果.xml",
    ):
        done = project.cueline(*words.split(), env=ascii_only)
        assert done.returncode == 0, done.stderr
    assert [each["id"] for each in json.loads((project.root / "果.json").read_bytes())["scenarios"]] == [
        "谢/谢.cue.md::谢"
    ]
    replayed = project.cueline("run", "-k", "谢.cue", "--replay", "录", "--config", "谢.toml")
    assert (replayed.returncode, "recorded from '谢.py:agent'" in replayed.stdout) == (0, True)
