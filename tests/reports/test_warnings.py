"""Warnings and thinking in the reports that are text."""

from xml.etree.ElementTree import fromstring

import pytest

from cueline.api.functions import require_pass
from cueline.engine.warnings import add_warnings
from cueline.model.messages import Reply
from cueline.model.results import Report
from cueline.reports import github, junit, transcript
from cueline.reports.lines import plain_text
from cueline.reports.terminal.failures import explain
from cueline.reports.terminal.report import report_lines
from cueline.support.errors import NotChecked, Problem
from tests.reports.samples import check, result, run, turn

SHARED = Problem("a/b.cue.md", 9, "the reply has 'Voucher'")
OWN = Problem("cueline.toml", 2, "no tool is named\n::error::\x1b[2J")


def report(strict):
    results = [result(run(turn("Voucher", check("passed"))), name=name) for name in "AB"]
    add_warnings(results[0], [SHARED], strict=strict)
    add_warnings(results[1], [SHARED, OWN], strict=strict)
    return Report.of(results)


@pytest.mark.parametrize(("strict", "counts"), [(False, "2 passed"), (True, "2 errors")])
def test_the_terminal_shows_and_counts_each_warning_once(strict, counts):
    text = plain_text(report_lines(report(strict)))
    assert (text.count(SHARED.message), text.count("no tool is named")) == (1, 1)
    assert f"{counts}, 2 warnings in " in text
    assert "\x1b" not in text
    assert not any(each.lstrip().startswith("::") for each in text.split("\n"))
    assert SHARED.message not in plain_text(report_lines(report(strict), warned=[SHARED]))


@pytest.mark.parametrize("strict", [False, True])
def test_the_files_and_github_have_the_warnings(strict, tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_WORKSPACE", str(tmp_path))
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary := tmp_path / "summary.md"))
    github.append_summary(report(strict))
    for text in (summary.read_text(encoding="utf-8"), transcript.render(report(strict))):
        assert SHARED.message in text and "no tool is named" in text and "2 warnings" in text
    assert [each for each in github.annotations(report(strict), tmp_path) if each.startswith("::warning")] == [
        "::warning file=a/b.cue.md,line=9,title=cueline::the reply has 'Voucher'",
        "::warning file=cueline.toml,line=2,title=cueline::no tool is named%0A\\::error::\\x1b[2J",
    ]
    case = fromstring(junit.render(report(strict))).find("testsuite/testcase")
    assert case.findtext("system-out") == f"a/b.cue.md:9: warning: {SHARED.message}"


def test_an_error_that_strict_made_gives_its_warnings_as_the_cause(tmp_path):
    error = fromstring(junit.render(report(True))).find("testsuite/testcase/error")
    with pytest.raises(NotChecked) as raised:
        require_pass(report(True))
    for text in (error.get("message"), error.text, str(raised.value), next(github.annotations(report(True), tmp_path))):
        assert "'strict'" in text and str(SHARED) in text


def test_thinking_is_shown_apart_from_the_answer():
    failed = result(run(turn(Reply("Sydney.", thinking="<think>Canberra?</think>"), check())))
    assert "  thinking: <think>Canberra?</think>\n  agent:    Sydney." in explain(failed)
    expected = "### [THINKING]\n\n    <think>Canberra?</think>\n\n### [ACTUAL ANSWER]\n\n    Sydney."
    assert expected in transcript.render(Report.of([failed]))
