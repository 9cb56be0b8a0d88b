"""Several targets in one run, and playing again what did not pass."""

import asyncio
import json
import re
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import cueline
from cueline.cli import main
from cueline.support.errors import UsageError
from tests.support.chat_server import ChatServer, Response

APP = """
import os, cueline

def good(messages):
    return cueline.Reply(text="yes", usage=cueline.Usage(input_tokens=1000, output_tokens=500))

def mixed(messages):
    return "no" if messages[-1]["content"] in os.environ.get("WRONG", "b") else "yes"

def bad(messages):
    return "no"

def swap(run):
    yield good

def nothing(run):
    yield
"""
CONFIG = """
[targets]
good.spec = "matrix_app.py:good"
mixed.spec = "matrix_app.py:mixed"
bad.spec = "matrix_app.py:bad"
dead.spec = "matrix_app.py:${CUELINE_TEST_UNSET}"
one.spec = "matrix_app.py:${ONE}"
two.spec = "matrix_app.py:${TWO}"
twin.spec = "matrix_app.py:good"

[prices]
good = { input = 1000, output = 2000 }
"""
FILES = {"matrix_app.py": APP, "cueline.toml": CONFIG}
FILES |= {f"{name}.cue.md": f"## [USER]\n{name}\n## [AGENT]\n### CHECK Equals\nyes\n" for name in "abc"}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    write_files(tmp_path)


@pytest.fixture
def pytester(pytester, monkeypatch):
    """Other installed plugins are slow to load."""
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTEST_PLUGINS", "cueline.pytest_plugin")
    return pytester


def write_files(folder, config=""):
    for name, text in (FILES | {"cueline.toml": config + CONFIG}).items():
        (folder / name).write_text(text)


def run(line, exit_code, **env):
    done = CliRunner().invoke(main, [*line.split(), "--json=r.json"], env=env, catch_exceptions=False)
    assert done.exit_code == exit_code, done.output
    return done.output


def results(file="r.json"):
    scenarios = json.loads(Path(file).read_text())["scenarios"]
    return [f"{each['file'][0]} {each['target']} {each['outcome']}" for each in scenarios]


def table(output):
    rows = output[output.index("\nTarget  ") + 1 :].splitlines()[1:]
    return {cells[0]: cells[1:] for cells in (re.split(r"  +", row.strip()) for row in rows) if len(cells) > 5}


GOOD_AND_MIXED = [f"{id} {name} passed" for id in "abc" for name in ("good", "mixed")]
GOOD_AND_MIXED[3] = "b mixed failed"


def test_the_table_tells_a_difference_from_noise(folder):
    output = run("run --matrix good --matrix mixed --matrix dead", 1)
    assert "FAILED b.cue.md:1: b (mixed)" in output
    assert "CUELINE_TEST_UNSET" in output
    assert "The same error ended 2 other scenarios" in output
    rows = table(output)
    assert rows["good"][:2] + rows["good"][3:] == ["3/3 (100%)", "44% to 100%", "4,500", "6.00"]
    assert rows["mixed"][:2] + rows["mixed"][3:] == ["2/3 (67%)", "21% to 94%", "-", "-", "within noise"]
    assert rows["dead"] == ["0/3 (0%)", "0% to 56%", "-", "-", "-", "not compared"]
    rows = table(run("run --matrix mixed --matrix good --matrix bad --runs 10", 1))
    assert [(rows[name][0], rows[name][-1]) for name in ("good", "bad")] == [
        ("30/30 (100%)", "better"),
        ("0/30 (0%)", "worse"),
    ]


def test_the_only_target_that_replied_is_named(folder):
    assert "Latency of good:" in run("run --matrix dead --matrix good", 3)


def test_a_matrix_ranks_as_a_target_does(folder):
    write_files(Path(), 'matrix = ["good", "bad"]')
    Path("c.cue.md").write_text("---\ntarget: mixed\n---\n" + FILES["c.cue.md"])
    run("run b.cue.md c.cue.md", 1)
    assert results() == ["b good passed", "b bad failed", "c mixed passed"]
    assert "only the last counts" in run("run b.cue.md --target bad --target good", 0)
    assert results() == ["b good passed"]
    assert "# SCENARIO c (twin)" in run("run c.cue.md --matrix good --matrix twin -v", 0)
    assert results() == ["c good passed", "c twin passed"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--matrix good --target bad", "'target' and 'matrix' cannot both be set"),
        ("--matrix good --matrix good", "has 'good' twice"),
        ("--matrix good --matrix mixd", "Did you mean 'mixed'?"),
    ],
)
def test_a_bad_matrix_is_wrong_usage(folder, flags, message):
    assert message in run(f"run {flags}", 2)


@pytest.mark.parametrize("matrix", [[], "good", [None]])
def test_a_matrix_is_a_list_of_targets(folder, matrix):
    with pytest.raises(UsageError, match="must be a list"):
        cueline.run(cueline.load("a.cue.md"), matrix=matrix)


def test_around_cannot_replace_the_targets_of_a_matrix(folder):
    assert "--matrix names 'bad'" in run("run --matrix mixed --matrix bad --around matrix_app.py:swap", 3)


def test_the_targets_share_one_pool(folder):
    calls, most = [], []

    def agent_saying(text):
        async def agent(messages):
            calls.append(text)
            most.append(list(calls))
            await asyncio.sleep(0.01)
            calls.remove(text)
            return text

        return agent

    scenarios = [each for name in "abc" for each in cueline.load(f"{name}.cue.md")]
    with pytest.raises(cueline.CheckFailed, match=r"a \(agent #2\)") as raised:
        cueline.assert_passes(scenarios, matrix=[agent_saying("yes"), agent_saying("no")], jobs=3)
    assert [each.outcome for each in raised.value.report.scenarios] == ["passed", "failed"] * 3
    assert max(map(len, most)) == 3
    assert any(set(each) == {"yes", "no"} for each in most)


def test_the_builder_counts_the_runs_of_all_targets(folder):
    chat = cueline.Chat(matrix=["good", "mixed"]).with_prompt("a").should_contain("yes")
    assert chat.assert_reliably(2).total_runs == 4


def test_each_target_replays_its_own_recording_also_where_its_variables_are_unset(folder):
    expected = ["a one failed", "a two passed"]
    run("run a.cue.md --matrix one --matrix two --record rec -j1", 1, ONE="bad", TWO="good")
    assert results() == expected
    run("run a.cue.md --matrix one --matrix two --replay rec", 1)
    assert results() == expected
    run("run a.cue.md --target one --replay rec", 1)


@pytest.mark.parametrize("around", ["", "--around matrix_app.py:nothing"])
def test_a_target_does_not_pass_on_the_recording_of_another(folder, around):
    run(f"run a.cue.md --matrix good --record rec {around}", 0)
    assert "no recording of 'twin'" in run(f"run a.cue.md --matrix good --matrix twin --replay rec {around}", 3)
    run(f"run a.cue.md --matrix good --matrix twin --record-missing rec {around}", 0)
    assert [each["runs"][0].get("replayed") for each in json.loads(Path("r.json").read_text())["scenarios"]] == [
        True,
        None,
    ]
    run(f"run a.cue.md --matrix good --matrix twin --replay rec {around}", 0)


def test_a_matrix_is_resumed(folder):
    (journal := Path("journal/journal.jsonl")).parent.mkdir()
    journal.touch()
    Path("kept").hardlink_to(journal)
    run("run --matrix good --matrix mixed --matrix dead --resume journal", 1)
    Path("kept").rename(journal)
    assert "Took 6 finished runs" in run("run --matrix good --matrix mixed --resume journal", 1, WRONG="abc")
    assert results() == GOOD_AND_MIXED


def test_the_shards_of_the_command_and_of_xdist_merge_into_one_table(pytester, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    write_files(pytester.path, 'matrix = ["good", "mixed"]')
    done = pytester.runpytest_subprocess("-pxdist.plugin", "-n2", "--cueline-shard=1/2", "--cueline-json=1.json")
    done.assert_outcomes(passed=4)
    assert list(table(done.stdout.str())) == ["good", "mixed"]
    run("run --shard 2/2", 1)
    Path("r.json").rename("2.json")
    assert table(run("report 2.json 1.json", 1))["mixed"][0] == "2/3 (67%)"
    assert results() == GOOD_AND_MIXED


def test_under_pytest_each_target_is_an_item_and_a_fixture_replaces_the_configs_matrix(pytester):
    write_files(pytester.path, 'matrix = ["good", "mixed", "dead"]')
    own = pytester.mkdir("own")
    (own / "d.cue.md").write_text(FILES["a.cue.md"])
    (own / "conftest.py").write_text("import pytest\n@pytest.fixture\ndef cueline_target(): return 'twin'")
    done = pytester.runpytest_subprocess("--cueline-jobs=4", "--cueline-json=r.json")
    done.assert_outcomes(passed=6, failed=4)
    assert "FAILED b.cue.md::b[mixed]" in done.stdout.str()
    assert results()[3:] == [*GOOD_AND_MIXED[2:4], "b dead error", *GOOD_AND_MIXED[4:], "c dead error", "o twin passed"]
    pytester.runpytest_subprocess("--cueline-last-failed").assert_outcomes(failed=4)
    assert pytester.runpytest_subprocess("--cueline-last-failed", "--cache-clear").ret == 5


def test_pytest_remembers_a_failed_row_of_examples(pytester):
    write_files(pytester.path, 'target = "mixed"')
    Path("rows.csv").write_text("said\na\nb\n")
    Path("a.cue.md").write_text("---\nexamples: rows.csv\n---\n" + FILES["a.cue.md"].replace("\na\n", "\n{{said}}\n"))
    pytester.runpytest_subprocess().assert_outcomes(passed=2, failed=2)
    pytester.runpytest_subprocess("--lf").assert_outcomes(failed=2)


def test_each_target_keeps_its_own_rate_limit(folder):
    with ChatServer(default=lambda request: Response(body={"text": "yes"})) as server:
        tables = f'slow = {{ url = "{server.url}/chat", requests_per_minute = 0.01 }}\n'
        Path("cueline.toml").write_text("[targets]\n" + tables + tables.replace("slow", "other"))
        # With one limit for both, the second request would wait for more than an hour.
        playing = cueline.run_async(cueline.load("a.cue.md"), matrix=["slow", "other"])
        assert asyncio.run(asyncio.wait_for(playing, 60)).summary.passed == 2


def test_last_failed_plays_what_did_not_pass_until_nothing_is_left(folder):
    again = "run --matrix good --matrix mixed --last-failed"
    assert "no earlier run" in run(again, 2)
    run("run --matrix good --matrix mixed", 1, WRONG="ab")
    assert "a (mixed)" in run(again, 1, WRONG="ab")
    assert results() == ["a mixed failed", "b mixed failed"]
    assert "not among these scenarios" in run(f"{again} c.cue.md", 2)
    run(f"{again} a.cue.md", 0)
    run(again, 0, WRONG="")
    assert results() == ["b mixed passed"]
    output = run(again, 2)
    assert "nothing failed in the last run" in output
    assert "passed" not in output
    assert results() == []


def test_last_failed_plays_a_file_that_could_not_be_read(folder):
    Path("a.cue.md").write_text("## [USER]\na\n## [AGENT]\n### CHECK Nonsense\n")
    run("run --target good", 2)
    write_files(Path())
    run("run --target good --last-failed", 0)
    assert results() == ["a good passed"]
    run("run --target good --last-failed", 2)


def test_python_plays_what_failed_for_the_command(folder):
    run("run --target mixed", 1)
    scenarios = [each for name in "abc" for each in cueline.load(f"{name}.cue.md")]
    assert [each.name for each in cueline.assert_passes(scenarios, "good", last_failed=True).scenarios] == ["b"]
    with pytest.raises(UsageError, match="nothing failed"):
        cueline.run(scenarios, "good", last_failed=True)
