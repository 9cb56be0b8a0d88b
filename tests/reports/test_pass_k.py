import json

import pytest

import cueline
from cueline.model.results import Repeats, Report, ScenarioResult
from cueline.model.verdict import Outcome
from cueline.reports import html, json_report, junit, transcript
from cueline.reports.pass_k import pass_k_text
from cueline.reports.terminal.summary import totals


def repeated(passed, played, outcome="failed", *, stop_early=False, target="a"):
    repeats = Repeats(passed, played, played, (0, 1), stop_early)
    place = {"id": "s", "name": "s", "file": "s.md", "line": 1}
    return ScenarioResult(**place, target=target, outcome=Outcome(outcome), repeats=repeats, runs=[])


def test_it_gives_tau_benchs_figures(corpus):
    rows = map(json.loads, (corpus / "tau-bench/airline.jsonl").read_text("utf-8").splitlines())
    passes = {}
    for row in rows:
        passes[row["task"]] = passes.get(row["task"], 0) + int(row["reward"])
    chances = Report.of(repeated(count, 4) for count in passes.values()).pass_k
    assert chances == pytest.approx([0.500, 0.356, 0.283, 0.267], abs=0.001)


def test_k_goes_to_the_fewest_runs_and_biased_counts_are_left_out():
    results = [repeated(2, 2), repeated(2, 4), repeated(0, 1, stop_early=True), repeated(0, 3, "skipped")]
    assert Report.of(results).pass_k == pytest.approx([0.75, (1 + 1 / 6) / 2])
    assert Report.of([]).pass_k == []


def test_each_target_has_its_own_line():
    text = totals(Report.of([repeated(2, 2), repeated(1, 2, target="b")]))
    assert "pass on a: pass^1 100%, pass^2 100%" in text
    assert "pass on b: pass^1 50%, pass^2 0%" in text


def test_only_all_passes_show_as_100_percent():
    assert pass_k_text([0.999] * 20) == "pass^1 99%, pass^2 99%, pass^5 99%, pass^10 99%, pass^20 99%"


def test_every_report_has_it_with_the_simulated_turns():
    text = "## [SIMULATE]\nsay: Hi\nanswers: [{when: [Contains, Hi], say: Bye}]\nuntil: [Contains, Bye]\n"
    report = cueline.run(
        cueline.parse(f"{text}### CHECK Contains\nabsent\n"), lambda messages: messages[-1]["content"], runs=2
    )
    assert json.loads(json_report.render(report))["pass_k"] == [0, 0]
    for module in (html, junit, transcript):
        for expected in ("pass^2 0%", "simulated: answer 1", "holds: the reply contains"):
            assert expected in module.render(report), module
