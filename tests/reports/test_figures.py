"""Diffs, latency, tokens, cost and the time left."""

import io

import click
import pytest

import cueline
from cueline import Reply, Usage, checks
from cueline.analysis.compare.comparison import compare
from cueline.model.results import Judging, Price, Repeats, Report
from cueline.project.config import find_project
from cueline.reports.terminal import progress
from cueline.reports.terminal.comparison import comparison_markdown
from cueline.reports.terminal.screen import Screen
from cueline.reports.terminal.summary import totals
from cueline.support.errors import UsageError
from tests.reports.samples import check, result, run, turn


def diff(reply, wanted):
    with pytest.raises(cueline.CheckFailed) as failure:
        cueline.chat(lambda messages: reply).with_prompt("Hi").should(wanted).assert_all()
    return [each[12:] for each in str(failure.value).partition("- expected  + actual\n")[2].splitlines()]


@pytest.mark.parametrize(
    ("reply", "wanted", "lines"),
    [
        ("a\nB\nc", checks.Equals("a\nb\nc"), ["  a", "- b", "+ B", "  c"]),
        ("a\xa0b", checks.Equals("a b"), ['- "a b"', '+ "a\\u00a0b"']),
        ("x" * 900 + "1", checks.Equals("x" * 900 + "2"), [f"- …{'x' * 40}2", f"+ …{'x' * 40}1"]),
        ('{"b":3,"a":1}', checks.Equals({"a": 1, "b": 2}), ["  {", '    "a": 1,', '-   "b": 2', '+   "b": 3', "  }"]),
        ('{"a":1}', checks.Equals('{"a": 1}'), ['- {"a": 1}', '+ {"a":1}']),
        ('{"a": {"b": "5"}, "c": 1}', checks.JsonCheck({"a.b": 5, "c": 1}), ["- a.b: 5", '+ a.b: "5"']),
        ("a", checks.Not(checks.Equals("a")), []),
    ],
)
def test_a_diff_shows_what_differs(reply, wanted, lines):
    assert diff(reply, wanted) == lines


def test_a_diff_holds_no_secret(monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "fake-key-diff-123")
    assert diff("It is fake-key-diff-123", checks.Equals("No")) == ["- No", "+ It is [secret]"]


def test_a_long_diff_is_cut_short():
    lines = diff("a\n" * 5000, checks.Equals("b\n" * 5000))
    assert (len(lines), lines[-1]) == (41, "… and more, which --json has whole")


def played(latency=1.0, usage=None):
    return run(turn(Reply("ok", latency=latency, usage=usage), check("passed")))


def test_percentiles_tokens_and_cost_leave_out_replays():
    runs = [played(number / 100, Usage(10_000, 1000)) for number in range(1, 102)]
    runs[100].replayed = True
    runs[0].judging = Judging(1, input_tokens=500_000, output_tokens=100_000)
    text = totals(Report.of([result(*runs)], prices={"t": Price(2, 10), "judge": Price(1, 5)}))
    assert "Latency: p50 500 ms, p95 950 ms, p99 990 ms, max 1.00 s" in text
    assert "Tokens: 1,000,000 in, 100,000 out\n" in text
    assert "Cost: 4.00 (t 3.00, judge 1.00)" in text


def test_what_is_not_known_is_not_counted_as_free():
    results = [result(played(usage=Usage(1_000_000, 0)), played())]
    assert "Cost" not in totals(Report.of(results))
    assert "Cost: unknown (no price for t)" in totals(Report.of(results, prices={"u": Price(2, 2)}))
    assert "at least 2.00 (no tokens reported for 1 of 2" in totals(Report.of(results, prices={"t": Price(2, 2)}))


@pytest.mark.parametrize(
    "price",
    ["1", "{input=1}", "{input=1,output=1,x=1}", *(f"{{input={x},output=1}}" for x in ("-1", "nan", "true", "'a'"))],
)
def test_a_bad_price_is_named(tmp_path, price):
    (tmp_path / "cueline.toml").write_text(f"[prices]\nshop = {price}")
    with pytest.raises(UsageError, match=r"cueline\.toml: .*the price of 'shop'"):
        find_project([tmp_path])


def test_the_time_left_goes_by_the_scenarios_that_were_played(monkeypatch):
    monkeypatch.setattr(progress, "monotonic", lambda: 0)
    bar = progress.Progress(Screen(io.StringIO()), 12)
    monkeypatch.setattr(progress, "monotonic", lambda: 7)
    bar.count(result(outcome="skipped"))
    assert "left" not in click.unstyle(bar._draw())
    bar.count(result(played()))
    assert "2/12  7 s, about 1 min 10 s left  1 passed, 1 skipped" in click.unstyle(bar._draw())


def test_compare_warns_of_results_that_stop_early():
    old, new = (Report.of([result(played(), repeats=Repeats(1, 1, 1, (0, 1), early))]) for early in (False, True))
    assert "The new results were set to stop early in 1 scenario" in comparison_markdown(compare(old, new))
    assert "stop early" not in comparison_markdown(compare(old, old))
