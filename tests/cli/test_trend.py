"""`cueline trend`, from results files to its output and exit code."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from cueline.cli import main
from cueline.model.messages import Reply, Usage
from cueline.model.results import Price, Shard
from tests.support.compared import result
from tests.support.trends import nightly, written

GOOD, BAD = "p" * 10, "f" * 10


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Path()


def trend(paths, exit_code):
    done = CliRunner().invoke(
        main, ["trend", *map(str, paths), "--json", "t.json", "--html", "t.html"], catch_exceptions=False
    )
    assert done.exit_code == exit_code, done.output
    return json.loads(Path("t.json").read_bytes()) | {"output": done.output}


def statuses(found):
    return {(each["id"], each["target"]): each["status"] for each in found["scenarios"]}


@pytest.mark.parametrize(
    ("history", "status", "since", "exit_code"),
    [
        (f"{GOOD} {GOOD} {BAD} {BAD}", "worse", 2, 1),
        (f"{GOOD} {GOOD} {BAD} {GOOD}", "recovered", None, 0),
        (f"{GOOD} {GOOD} {BAD} {BAD} pppppfffff", "worse", 2, 1),
        (f"{GOOD} {GOOD} {BAD} {GOOD} {GOOD} {BAD}", "worse", 5, 1),
        (f"{BAD} " * 20 + f"{GOOD} {BAD}", "worse", 21, 1),
        (f"{GOOD} - eee {BAD} eee", "worse", 3, 1),
        (f"{GOOD} {GOOD} {BAD} -", "absent", 2, 0),
        (f"{GOOD} {GOOD} {BAD} s", "skipped", 2, 0),
        (f"{BAD} {BAD} {GOOD}", "passing", None, 0),
        ("pppppppfff ppppppppff ppppppffff pppppppppf pppppfffff", "flaky", None, 0),
        ("p p p p p f f f f f", "worse", 5, 1),
        ("p p p p f", "suspected", 4, 0),
        ("p f p p f p f", "flaky", None, 0),
        ("p " * 20 + "f f f f f p", "recovered", None, 0),
        ("f f f", "failing", None, 0),
        ("- - f", "failing", None, 0),
        ("p e u p", "passing", None, 0),
        ("p p e", "untested", None, 3),
        (f"{GOOD} {GOOD} peeeeeeeee", "passing", None, 3),
    ],
)
def test_a_history_gets_its_status(here, history, status, since, exit_code):
    found = trend(nightly(here, a=history, steady="p " * len(history.split()))[::-1], exit_code)
    [scenario] = [each for each in found["scenarios"] if each["id"] == "a"]
    assert (scenario["status"], scenario["drop"] and scenario["drop"]["since"]) == (status, since)
    assert any("was worse when last played" in each for each in found["warnings"]) == (status in ("absent", "skipped"))


def test_the_output_names_the_report_and_lists_flaky_scenarios_apart(here):
    found = trend(nightly(here, refund=f"{GOOD} {GOOD} {BAD}", stock="ppf pfp ppp"), 1)
    worse, flaky = found["output"].split("Flaky")
    assert "++x  refund\n    100% of 20 runs to 0% of 10 (p under 0.0001) since #3 n3.json (2026-03-03 02:00)" in worse
    assert "stock" not in worse and "66+  stock" in flaky
    assert found["format"] == 1


@pytest.mark.parametrize(("history", "exit_code"), [("p p p f", 1), ("p p p f p", 0), ("p p f p p f", 1)])
def test_single_runs_that_break_together_fail_the_suite(here, history, exit_code):
    found = trend(nightly(here, **{f"s{number}": history for number in range(12)}), exit_code)
    assert "worse" not in statuses(found).values()
    assert (found["suites"][0]["drop"] or {}).get("since") == (len(history.split()) - 1 if exit_code else None)


def test_new_failing_scenarios_are_no_drop(here):
    old = {f"old{number}": "ppf " * 6 for number in range(5)}
    trend(nightly(here, **old, **{f"new{number}": "- - - pfff ffff pfff" for number in range(20)}), 0)


def test_undated_files_come_first_as_given_and_zones_count(here):
    paths = [
        written(here, "late", [result("p")], 1, time="02:00:00.000Z"),
        written(here, "z", [result("p")]),
        written(here, "early", [result("p")], 1, time="03:00:00.000+05:00"),
        written(here, "a", [result("p")]),
    ]
    assert [each["files"] for each in trend(paths, 0)["reports"]] == [
        ["z.json"],
        ["a.json"],
        ["early.json"],
        ["late.json"],
    ]


def test_a_file_and_its_copies_count_once(here):
    paths = nightly(here, a="ppp fff")
    found = trend([*paths, *paths, shutil.copy(paths[1], "copy.json")], 0)
    assert (len(found["reports"]), len(found["warnings"])) == (2, 3)


def test_the_releases_results_open(here):
    stored = Path(__file__).parents[1] / "contract" / "samples_8b1e61f" / "result.json"
    done = CliRunner().invoke(main, ["trend", str(stored), shutil.copy(stored, "copy.json")], catch_exceptions=False)
    assert "copy.json repeats the results" in done.output and "Only one report" in done.output


def test_an_edit_starts_the_history_anew(here):
    nights = [result(GOOD), result(BAD, detail="eleven"), result(BAD, detail="eleven")]
    found = trend([written(here, f"n{day}", [each], day) for day, each in enumerate(nights, 1)], 0)
    assert (found["scenarios"][0]["status"], found["scenarios"][0]["edited"]) == ("failing", 1)


@pytest.mark.parametrize(
    ("nights", "expected", "exit_code"),
    [
        ([{"x": GOOD, "y": GOOD}, {"x": GOOD, "y": BAD}], {"x": "passing", "y": "worse"}, 1),
        ([{"x": GOOD}, {"y": BAD}, {"x": GOOD}, {"y": BAD}], {"x": "passing", "y": "failing"}, 0),
        ([{"x": GOOD}, {"y": GOOD}, {"x": BAD}, {"y": GOOD}], {"x": "worse", "y": "passing"}, 1),
        ([{"x": GOOD}, {"x": GOOD}, {"y": BAD}], {"y": "worse"}, 1),
        ([{"x": GOOD, "y": GOOD}, {"x": GOOD, "y": BAD}, {"x": GOOD}], {"x": "passing", "y": "absent"}, 0),
    ],
)
def test_targets(here, nights, expected, exit_code):
    paths = [
        written(here, f"n{day}", [result(runs, target=name) for name, runs in night.items()], day)
        for day, night in enumerate(nights, 1)
    ]
    assert statuses(trend(paths, exit_code)) == {("a", name): status for name, status in expected.items()}


@pytest.mark.parametrize("dated", [True, False])
def test_shards_make_one_report_with_their_time_and_cost(here, dated):
    reply = Reply("ten", usage=Usage(1000, 100), latency=0.5)
    fields = {"duration": 2.0, "prices": {"shop": Price(1, 10)}}
    paths = [
        written(
            here,
            f"n{day}-{index}",
            [result(GOOD, f"s{index}", reply=reply)],
            day if dated else None,
            Shard(index, 2, "h"),
            f"02:0{index}:00Z",
            **fields,
        )
        for index in (1, 2)
        for day in (1, 2)
    ]
    first, second = trend(paths, 0)["reports"]
    assert (first["files"], second["files"]) == (["n1-1.json", "n1-2.json"], ["n2-1.json", "n2-2.json"])
    assert (first["duration"], first["cost"]) == (4.0, pytest.approx(0.04))
    assert (first["targets"]["shop"]["tokens"], first["targets"]["shop"]["latency"]) == (22_000, 0.5)
    assert "lacks 1 shard" in trend(paths[:3], 3)["output"]
    if dated:
        CliRunner().invoke(main, ["report", "n1-1.json", "n1-2.json", "--json", "merged.json"])
        assert len(trend([*paths, "merged.json"], 0)["reports"]) == 2


def test_a_first_report_passes_but_reports_with_nothing_in_common_do_not(here):
    paths = nightly(here, a="p -", b="- p")
    assert "nothing to compare yet" in trend(paths[:1], 0)["output"]
    assert "Nothing could be compared" in trend(paths, 2)["output"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["n1.json", "gone.json"], "gone.json: there is no such file"),
        (["n1.json", "--json", "n1.json"], "n1.json has the results"),
        (["empty.json"], "no scenario"),
        (["twice.json"], "twice.json has 'a' twice"),
    ],
)
def test_bad_input(here, arguments, message):
    nightly(here, a="p")
    written(here, "empty", [])
    written(here, "twice", [result("p"), result("f")])
    done = CliRunner().invoke(main, ["trend", *arguments])
    assert (done.exit_code, message in done.output) == (2, True), done.output


@pytest.mark.skipif(sys.platform != "linux", reason="The workflow runs on Ubuntu.")
def test_the_documented_workflow_keeps_a_history_and_stops_on_wrong_usage(here, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "nightly.md").read_text(encoding="utf-8")
    steps = yaml.safe_load(page.split("```yml\n")[1].split("```")[0])["jobs"]["trend"]["steps"]
    script = "\n".join(step["run"] for step in steps if "cueline " in step.get("run", ""))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    assert subprocess.run(["bash", "-ec", script], capture_output=True).returncode == 2
    shutil.rmtree("history")

    Path("history").mkdir()
    for number in range(60):
        written(here / "history", f"1999-{number:02}", [result("p", "old")])
    Path("agent.py").write_text("def agent(messages): return 'No'")
    Path("cueline.toml").write_text('[tool.cueline.profiles.nightly]\ntarget = "agent.py:agent"')
    Path("a.cue.md").write_text("## [USER]\nHi\n## [AGENT]\n### CHECK Contains\nYes\n")
    done = subprocess.run(["bash", "-ec", script], capture_output=True, text=True)
    # The failed run went on to the trend, which has nothing in common with the old reports.
    assert "1 failing, 1 absent" in done.stdout, done.stdout + done.stderr
    assert sorted(path.name for path in Path("history").iterdir())[0] == "1999-01.json"
