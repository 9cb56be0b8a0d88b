import os
import re
from xml.etree import ElementTree

import pytest
import xmlschema
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from cueline.model.results import Report
from cueline.reports import github, junit, transcript
from cueline.reports.lines import line, plain_text
from cueline.reports.terminal.failures import explain
from cueline.support.errors import Problem
from tests.reports.samples import check, result, run, turn

ODD = "\x00\x1b[2J <b>]]> & \uffff \ud83d"
PIECES = ["::", ":", "#", "##[", "error", "[", "]", " ", "\t", "\xa0", "\n", "\r", "\x85", "\u2028", "%0A", "x"]


def every_outcome(text="no"):
    outcomes = ("passed", "failed", "unsure")
    played = [result(run(turn(text, check(each, reason=text))), name=f"{each} {text}") for each in outcomes]
    broken = result(run(turn(None, error=text)), name="broken")
    return Report.of([*played, broken, result(name="later", outcome="skipped", reason=text)], 1234.56789)


def is_command(text):
    return text.lstrip().startswith("::") or "##[" in text


@pytest.mark.skipif("CUELINE_JUNIT_SCHEMA" not in os.environ, reason="make fetches the schema, and sets this variable")
@pytest.mark.parametrize("report", [every_outcome(), every_outcome(ODD), Report.of([])])
@pytest.mark.parametrize("style", ["jenkins", "legacy"])
def test_junit_validates_against_the_schema_of_jenkins(report, style):
    xmlschema.XMLSchema(os.environ["CUELINE_JUNIT_SCHEMA"]).validate(junit.render(report, style))


def test_junit_keeps_outcomes_apart_and_spells_out_what_xml_cannot_hold():
    [suite] = ElementTree.fromstring(junit.render(every_outcome(ODD)).encode())
    assert [[each.tag for each in case] for case in suite] == [[], ["failure"], ["error"], ["error"], ["skipped"]]
    assert [suite.get(name) for name in ("tests", "failures", "errors", "skipped")] == ["5", "1", "2", "1"]
    assert suite[1][0].get("message") == r"ContainsAll: \x00\x1b[2J <b>]]> & \uffff \ud83d"
    assert "a/b.cue.md:9" in suite[1][0].text


def test_junit_tells_the_targets_of_one_scenario_apart():
    one, other = (result(run(turn("ok", check("passed")))) for _ in range(2))
    other.target = "u"
    [suite] = ElementTree.fromstring(junit.render(Report.of([one, other])))
    assert [case.get("name") for case in suite] == ["Price (t)", "Price (u)"]


def cases_of(*files, style="jenkins"):
    results = [result(run(turn("ok", check("passed")))) for _ in files]
    for each, file in zip(results, files, strict=True):
        each.file, each.id = file, f"{file}::Price"
    cases = ElementTree.fromstring(junit.render(Report.of(results), style)).iter("testcase")
    return [(case.get("classname"), case.get("name"), case.get("file")) for case in cases]


@pytest.mark.parametrize(
    ("file", "classname"),
    [("refund.md", "refund"), ("a/b.cue.md", "a.b"), ("../v1.2/a.b.cue.yaml", "v1_2.a_b"), ("t/test_a.py", "t.test_a")],
)
def test_junit_names_a_class_and_a_file_in_the_chosen_style(file, classname):
    assert cases_of(file) == [(classname, "Price", None)]
    assert cases_of(file, style="gitlab") == [(file, "Price", file)]
    assert cases_of(file, style="legacy") == [(file, "Price", None)]


def test_junit_tells_apart_the_cases_of_files_with_one_class():
    names = [name for _, name, _ in cases_of("a.cue.md", "a.cue.yaml", "b.cue.md")]
    assert names == ["Price (a.cue.md)", "Price (a.cue.yaml)", "Price"]


@pytest.mark.parametrize(
    ("count", "notice"),
    [(10, []), (13, ["::notice title=cueline::GitHub has no room for 3 more errors and 3 more warnings."])],
)
def test_ten_annotations_of_each_level_are_given_and_the_rest_counted(tmp_path, count, notice):
    failing = run(turn("no", check()))
    report = Report.of(result(failing, name=str(n), warnings=[Problem("a.md", n, "odd")]) for n in range(count))
    commands = list(github.annotations(report, tmp_path))
    assert [each.split()[0] for each in commands[:20]] == ["::error"] * 10 + ["::warning"] * 10
    assert [each.partition(" See")[0] for each in commands[20:]] == notice


def test_an_annotation_is_escaped_and_counts_from_the_workspace(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_WORKSPACE", str(tmp_path))
    failing = [run(turn("no", check(reason="100%\nsure, a: b")), number=number) for number in (1, 2)]
    report = Report.of([result(*failing, name="a,b::c")])
    assert list(github.annotations(report, tmp_path / "x,y")) == [
        "::error file=x%2Cy/a/b.cue.md,line=9,title=Failed%3A a%2Cb%3A%3Ac::ContainsAll: 100%25%0Asure, a: b"
    ]
    [outside] = github.annotations(report, tmp_path.parent)
    assert outside.startswith("::error title=")
    assert "::a/b.cue.md:9: " in outside


@given(st.lists(st.sampled_from(PIECES)).map("".join))
@example("a\n  ::error::x\r::add-mask::y ##[error]z")
def test_nothing_an_agent_says_is_a_workflow_command(text):
    report = every_outcome(text)
    halves = plain_text([line(text[: len(text) // 2], text[len(text) // 2 :])])
    for shown in (*map(explain, report.scenarios), transcript.render(report), halves):
        assert not any(map(is_command, shown.splitlines()))


def test_the_summary_is_appended_within_the_limit_and_holds_no_markup(tmp_path, monkeypatch):
    (file := tmp_path / "summary.md").write_text("earlier\n" + " " * 1_000_000)
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(file))
    text = "````\n<img src=x> @someone " + "é" * 3000
    report = Report.of(result(run(turn(text, check())), name=f"<i>{number}") for number in range(30))
    assert github.append_summary(report) == []
    assert 1_030_000 < file.stat().st_size <= 1024 * 1024
    page = MarkdownIt().render(file.read_text(encoding="utf-8"))
    assert page.startswith("<p>earlier")
    assert set(re.findall(r"<(\w+)", page)) == {"p", "h3", "pre", "code"}
    assert f"{30 - page.count('FAILED')} more scenarios did not pass" in page


def test_a_summary_that_cannot_be_written_is_a_warning(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path))
    assert "cannot write the job summary" in plain_text(github.append_summary(every_outcome()))
