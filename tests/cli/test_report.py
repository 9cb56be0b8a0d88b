import json
from pathlib import Path

import jsonschema
import pytest
from click.testing import CliRunner

from cueline.cli import main
from cueline.model.results import Price, Report, Shard
from cueline.reports.files import write_reports
from cueline.reports.reading import read_report
from scripts.generate import result_schema_text
from tests.reports.samples import check, result, run, turn


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def part(name, shard=None, outcome="passed", line=1, **fields):
    scenario = result(run(turn("ok", check(outcome))), name=name, **fields)
    scenario.line = line
    report = Report.of([scenario], 1, {"t": Price(1, 2), "judge": Price(line, 1)})
    report.shard = shard and Shard(*shard)
    return report


def merged(*reports, flags=("--json", "all.json", "--junit", "all.xml")):
    for number, report in enumerate(reports):
        write_reports(report, {"json": Path(f"{number}.json")})
    return CliRunner().invoke(main, ["report", *(f"{number}.json" for number in range(len(reports))), *flags])


def test_the_junit_style_is_a_choice():
    assert merged(part("a"), flags=("--junit", "all.xml", "--junit-style", "gitlab")).exit_code == 0
    assert '<testcase classname="a/b.cue.md" name="a" file="a/b.cue.md"' in Path("all.xml").read_text()


@pytest.mark.parametrize(("outcome", "code"), [("passed", 0), ("failed", 1), ("unsure", 3)])
def test_shards_merge_in_file_order(outcome, code):
    assert merged(part("a", (1, 2, "s"), outcome, line=20), part("b", (2, 2, "s"), line=3)).exit_code == code
    report = read_report("all.json")
    assert [each.name for each in report.scenarios] == ["b", "a"]
    assert (report.shard, report.prices) == (None, {"t": Price(1, 2)})


@pytest.mark.parametrize(
    ("reports", "message"),
    [
        ([part("a"), part("a")], "in 0.json and again in 1.json"),
        ([part("a", (2, 3, "s"))], "shards 1/3, 3/3 are missing"),
        ([part("a", (1, 2, "s")), part("b")], "shard 2/2 is missing"),
        ([part("a", (1, 2, "s")), part("b", (1, 2, "s"))], "shard 1/2 is given twice"),
        ([part("a", (1, 2, "s")), part("b", (2, 2, "other"))], "different suites"),
        ([part("a", (1, 2, "s")), part("b", (2, 3, "s"))], "different splits"),
        ([part("a", (1, 2, "s")), part("b", (3, 2, "s"))], "claims to be shard 3/2"),
    ],
)
def test_a_refusal_writes_nothing(reports, message, tmp_path):
    done = merged(*reports)
    assert done.exit_code == 2
    assert message in done.output
    assert not list(tmp_path.glob("all.*"))


def test_one_scenario_may_have_two_targets():
    other = part("a")
    other.scenarios[0].target = "u"
    assert merged(part("a"), other).exit_code == 0


def test_an_unreadable_file_that_every_part_met_counts_once():
    assert merged(*[part("a", outcome="error", unreadable=True)] * 2).exit_code == 2
    assert read_report("all.json").summary.error == 1


def test_an_input_is_not_overwritten_and_nothing_is_no_pass():
    assert "has the results" in merged(part("a"), flags=("--junit", "0.json")).output
    assert merged(Report.of([])).exit_code == 2


def test_a_real_report_validates_and_converts_to_itself(project):
    project.write("cueline.toml", 'target = "shop.py:agent"\n[prices]\n"shop.py:agent" = {input = 2, output = 10}')
    project.write(
        "shop.py",
        "from cueline import *\ndef agent(messages):\n    assert messages[-1]['content'] != 'raise'\n"
        "    calls = [ToolCall('a', {'x': 1}), ToolCall('b', '{', result=None)]\n"
        "    return Reply('ten', tool_calls=calls, usage=Usage(500_000, 0), state={'n': 1})",
    )
    project.scenario("good", front="runs: 2\ntags: [a]")
    project.scenario("broken", said="raise")
    project.scenario("later", front="skip: not yet")
    project.write("equal.cue.md", "# SCENARIO E\n## [USER]\nHi\n## [AGENT]\n### CHECK Equals\nnine\n")
    project.write("unreadable.cue.md", "## [USER]\nHi\n### CHECK Nope\n")
    assert project.cueline("run", "--json", "r.json").returncode == 2
    data = json.loads((project.root / "r.json").read_bytes())
    assert data["summary"] == {"passed": 1, "failed": 1, "error": 2, "unsure": 0, "skipped": 1}
    validator = jsonschema.Draft202012Validator(json.loads(result_schema_text()))
    validator.validate(data)
    assert not validator.is_valid(data | {"scenarios": [data["scenarios"][0] | {"outcome": "fine"}]})
    assert "Cost: 3.00" in CliRunner().invoke(main, ["report", "r.json", "--json", "again.json"]).output
    assert json.loads((project.root / "again.json").read_bytes()) == data
