import json

import pytest

from cueline.analysis.compare.comparison import compare
from cueline.model.messages import Activity, Arguments, Image, Message, Reply, ToolCall, Usage
from cueline.model.results import Report
from cueline.reports import json_report
from cueline.reports.reading import read_report
from cueline.support.errors import UsageError
from tests.support.compared import result

LEAST = """{"format": 1, "summary": {"passed": 1, "failed": 0, "error": 0, "unsure": 0, "skipped": 0},
 "scenarios": [{"id": "a", "target": "shop", "name": "Refund", "file": "refund.cue.md", "line": 6,
   "outcome": "passed", "runs": [{"outcome": "passed", "turns": [{"reply": {"text": "..."},
     "checks": [{"name": "Contains", "line": 14, "outcome": "passed", "reason": ""}]}]}]}]}"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "results.json"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_reads_what_was_written(path, encoding):
    calls = [ToolCall("f", {"a": 1}), ToolCall("g", "{broken", result=None)]
    report = Report.of([result("pfe", reply=Reply("سلام", tool_calls=calls, usage=Usage(1, 2), latency=0.5))], 2.5)
    inputs = Activity({"type": "event"}), Arguments({"a": 1}), Message("user", ("See", Image("data:,")))
    for run, sent in zip(report.scenarios[0].runs, inputs, strict=True):
        run.turns[0].input = sent
    path.write_text(json_report.render(report), encoding=encoding, newline="\r\n")
    assert read_report(path) == report


def test_the_least_that_the_format_demands(path):
    path.write_text(LEAST)
    comparison = compare(read_report(path), Report.of([result("p")]))
    assert (comparison.scenarios[0].status, comparison.inputs_known) == ("compared", False)


def test_a_turn_that_was_not_run(path):
    data = json.loads(LEAST)
    check = {"name": "Contains", "line": 20, "outcome": "skipped", "reason": ""}
    data["scenarios"][0]["runs"][0]["turns"].append({"reply": None, "checks": [check], "unknown": 1})
    path.write_text(json.dumps(data))
    assert [turn.outcome for turn in read_report(path).scenarios[0].runs[0].turns] == ["passed", "skipped"]


def test_the_summary_cannot_hide_a_failure(path):
    path.write_text(LEAST.replace('"outcome": "passed"', '"outcome": "failed"'))
    assert read_report(path).exit_code == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "no such file"),
        ("", "it is empty"),
        ("caf\xe9!", "not UTF-8"),
        (LEAST[:90], "not valid JSON"),
        ("[]", "no 'format' number"),
        ('{"format": 2}', "format 2.*Upgrade cueline"),
        ('{"format": 1}', "missing required field"),
        (LEAST.replace('"runs": [', '"runs": [3, '), r"scenarios\[0\].runs\[0\]"),
        (LEAST.replace('"passed", "reason"', '"fine", "reason"'), r"'fine'.*checks\[0\]"),
    ],
)
def test_errors_name_the_file_and_the_fault(path, content, message):
    if content is not None:
        path.write_text(content, encoding="latin-1")
    with pytest.raises(UsageError, match=f"results.json: .*{message}"):
        read_report(path)
