import pytest
from markdown_it import MarkdownIt

from cueline.analysis.compare.comparison import compare
from cueline.model.messages import Reply, Usage
from cueline.model.results import Report
from cueline.model.verdict import Outcome
from cueline.reports.lines import plain_text
from cueline.reports.terminal.comparison import comparison_lines, comparison_markdown
from cueline.support.errors import UsageError
from tests.support.compared import result

GOOD, BAD = "p" * 10, "f" * 10


def compared(old, new):
    return compare(Report.of(old), Report.of(new))


def shown(comparison):
    return plain_text(comparison_lines(comparison))


@pytest.mark.parametrize(
    ("old", "new", "verdict", "code"),
    [
        (GOOD, BAD, "regressed", 1),
        (BAD, GOOD, "improved", 0),
        ("p", "f", "no evidence", 0),
        ("ppp", "fff", "no evidence", 0),
        ("pppp", "ffff", "regressed", 1),
        (GOOD, "peeeeuuuuss", "no evidence", 0),
        (GOOD, "ee", None, 3),
        ("uu", GOOD, None, 3),
        (GOOD, "se", None, 3),
        (GOOD, "ss", None, 2),
    ],
)
def test_verdicts(old, new, verdict, code):
    comparison = compared([result(old)], [result(new)])
    assert (comparison.verdict, comparison.exit_code) == (verdict, code)
    assert shown(comparison).splitlines()[-1] in comparison_markdown(comparison)


def test_gains_elsewhere_and_errors_do_not_hide_a_regression():
    old = [result(GOOD), result(GOOD, "x"), *(result(BAD, id) for id in "bcd")]
    comparison = compared(old, [result(BAD), result("e", "x"), *(result(GOOD, id) for id in "bcd")])
    assert (comparison.suite.verdict, comparison.exit_code) == ("improved", 1)
    assert shown(comparison).endswith("Regressed: 1 scenario, but 1 could not be tested")


def test_scenarios_are_corrected_for_their_number():
    old, new = ([result(runs), *(result("ppff", str(n)) for n in range(49))] for runs in ("pppp", "ffff"))
    change = compared(old, new).scenarios[0].change
    assert (change.verdict, change.p_worse, change.p) == ("no evidence", pytest.approx(1 / 70), pytest.approx(50 / 70))
    assert change.runs_needed == 8


def test_uneven_runs_do_not_fake_a_change():
    suite = compared([result("p" * 50), result("f", "b")], [result("p"), result("f" * 50, "b")]).suite
    assert (suite.old_rate, suite.verdict) == (suite.new_rate, "no evidence")


def test_pairing():
    old = [result("p", "a", "one"), result("p", "b", "one"), result("f", "b", "two"), result("p", "c")]
    comparison = compared(old, [result("p", "a", "two"), result("f", "b", "two"), result("p", "d")])
    assert [(pair.id, pair.status, pair.old and pair.old.target) for pair in comparison.scenarios] == [
        ("a", "compared", "one"),
        ("b", "compared", "two"),
        ("d", "added", None),
        ("b", "removed", "one"),
        ("c", "removed", "shop"),
    ]
    assert "b (one)" in shown(comparison)
    with pytest.raises(UsageError, match="new results have 'a' twice"):
        compared([result("p")], [result("p"), result("f")])


@pytest.mark.parametrize(
    ("edit", "part"), [({"said": "Yo"}, "inputs"), ({"written": "Ten"}, "written replies"), ({"detail": "9"}, "checks")]
)
def test_an_edited_scenario_stands_apart_but_a_moved_one_does_not(edit, part):
    comparison = compared([result(GOOD), result("p", "b")], [result(BAD, **edit), result("p", "b", line=40)])
    assert [pair.status for pair in comparison.scenarios] == ["edited", "compared"]
    assert comparison.exit_code == 0
    assert f"edited {part}" in shown(comparison)


@pytest.mark.parametrize(("id", "flag"), [("b", "interrupted"), ("b.cue.md", "unreadable")])
def test_what_never_ran_is_not_green(id, flag):
    lost = result("", id, outcome=Outcome.ERROR, **{flag: True})
    comparison = compared([result("p"), result("p", "b")], [result("p"), lost])
    assert comparison.exit_code == 3
    assert flag in shown(comparison)


def test_a_known_failures_runs_count():
    assert compared([result(GOOD, outcome=Outcome.FAILED)], [result(BAD, outcome=Outcome.SKIPPED)]).exit_code == 1


def test_costs_come_from_scenarios_measured_on_both_sides():
    slow, fast = Reply("", latency=3.0, usage=Usage(900, 300)), Reply("", latency=1.0, usage=Usage(5, 5))
    text = shown(
        compared(
            [result("p", reply=fast), result("p", "b")],
            [result("p", id, reply=each) for id, each in (("a", slow), ("b", fast))],
        )
    )
    assert "Seconds a reply: 1.000 -> 3.000\nTokens a reply: 10 -> 1,200" in text


@pytest.mark.parametrize("name", ["a|b", "a\\|b", "`x` ``y", "<img src=x> **b** [l](u) @all", "a\n# b\x1b[2J"])
def test_names_stay_text(name):
    comparison = compared([result("p", name, name)], [result("p", name, name)])
    tokens = MarkdownIt().enable("table").parse(comparison_markdown(comparison))
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} == {"text", "code_inline"}
    spelled = name.replace("\n", "\\n").replace("\x1b", "\\x1b")
    assert [child.content for child in inline if child.type == "code_inline"] == [spelled] * 3
    assert "\x1b" not in shown(comparison)


def test_a_large_suite_fits_a_comment_with_the_worst_first():
    old = [result(GOOD + "e", f"{'x' * 300}{n}") for n in range(400)]
    new = [result(BAD if n == 299 else GOOD, f"{'x' * 300}{n}") for n in range(300)]
    text = comparison_markdown(compared(old, new))
    assert len(text) < 65536
    assert "x299 ` | regressed" in text
    assert "And 260 more" in text
