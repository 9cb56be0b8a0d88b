import re
import shlex
import subprocess
import sys

import pytest


def run(folder, command):
    done = subprocess.run([sys.executable, "-m", *shlex.split(command)], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_what_it_writes_passes_by_the_commands_that_it_prints(tmp_path):
    commands = re.findall(r":  +((?:cueline run|pytest) .*)", run(tmp_path, "cueline init"))
    assert len(commands) == 2
    for command in commands:
        assert "1 passed" in run(tmp_path, command)
    assert run(tmp_path, "cueline lint -q").endswith("no errors.\n")
    assert "Semantic" not in (tmp_path / "scenarios" / "order.cue.md").read_text()


def test_it_overwrites_nothing(tmp_path):
    run(tmp_path, "cueline init")
    for path in contents(tmp_path):
        path.write_text("# mine\n")
    before = contents(tmp_path)
    assert run(tmp_path, "cueline init").count("Kept") == 3
    assert contents(tmp_path) == before


@pytest.mark.parametrize("place", [".", "inner"])
def test_it_does_not_hide_a_config(tmp_path, place):
    (tmp_path / "pyproject.toml").write_text('[tool.cueline]\ntarget = "mine:agent"\n')
    (folder := tmp_path / place).mkdir(exist_ok=True)
    command = re.search(r"cueline run .*", run(folder, "cueline init"))[0]
    assert not list(tmp_path.rglob("cueline.toml"))
    assert "1 passed" in run(folder, command)


def test_a_file_in_the_way_is_named(project):
    project.write("scenarios", "")
    done = project.cueline("init")
    assert done.returncode == 2
    assert "cannot write scenarios" in done.stderr
