"""The grid of scenarios by targets, and the page of `cueline compare`."""

import pytest
from click.testing import CliRunner
from msgspec.structs import replace
from playwright.sync_api import expect

from cueline.cli import main
from cueline.model.messages import Reply
from cueline.model.results import Report
from cueline.reports import json_report
from tests.reports.samples import check, result, run, turn
from tests.support import compared
from tests.support.pages import MARKUP, counts, names, simple


def against(target, *results):
    return [replace(each, target=target) for each in results]


def two_targets():
    return [
        *against("big", simple("Greets", "passed"), simple("Price", "passed", "Ten"), simple("Only big", "passed")),
        *against(MARKUP, simple("Price", "failed", "No idea"), simple("Greets", "passed")),
    ]


def labels(page):
    return [each.get_attribute("aria-label").split(",")[0] for each in page.locator(".scenario .cell").all()]


def test_several_targets_open_on_a_grid(show):
    unreadable = replace(result(name="Broken", outcome="error", reason="bad YAML", unreadable=True), target="")
    page = show(*two_targets(), unreadable)
    assert names(page) == ["Price", "Broken", "Greets", "Only big"]
    expect(page.locator("#columns .cell")).to_have_text(["big3/3 passed", f"{MARKUP}1/2 passed"])
    outcomes = ["passed", "failed", "passed", "passed", "passed", "no result"]
    assert labels(page) == [f"{target}: {each}" for target, each in zip(["big", MARKUP] * 3, outcomes, strict=True)]
    lefts = [round(cell.bounding_box()["x"]) for cell in page.locator(".cell").all()]
    assert lefts == lefts[:2] * 4
    assert page.locator(".conversation, .said").count() == 0
    assert counts(page) == "Failed 1 Error 1 Passed 4 Targets differ 1"
    page.get_by_role("button", name="Targets differ").click()
    assert names(page) == ["Price"]


def test_replies_stand_side_by_side_under_one_input_and_stack_on_a_phone(show):
    page = show(*two_targets())
    page.click(".cell.failed")
    expect(page.locator(".user")).to_have_count(1)
    expect(page.locator(".agent .text")).to_have_text(["Ten", "No idea"])
    left, right = (each.bounding_box() for each in page.locator(".agent").all())
    assert (left["y"], left["x"] + left["width"] < right["x"]) == (right["y"], True)
    page.set_viewport_size({"width": 360, "height": 700})
    upper, lower = (each.bounding_box() for each in page.locator(".agent").all())
    assert (upper["y"] < lower["y"], page.evaluate("document.documentElement.scrollWidth")) == (True, 360)


def test_turns_after_simulations_of_different_lengths_still_line_up(show):
    def played(target, length):
        simulated = [turn("Go on", said=f"To {target}", simulated=True) for _ in range(length)]
        return against(target, result(run(*simulated, turn("Bye", check(), line=20))))

    page = show(*played("a", 1), *played("b", 2))
    assert page.locator(".turn-number").all_inner_texts() == ["Turn 1", "Turn 2", "Turn 2 / 3"]
    expect(page.locator(".turn").first.locator(".user .text")).to_have_text(["To a", "To b"])
    expect(page.locator(".turn").last.locator(".agent .text")).to_have_text(["Bye", "Bye"])


def test_targets_that_share_no_scenario_stay_a_list_and_no_result_is_lost(show):
    page = show(*against("a", simple("One", "passed"), simple("One", "failed")), *against("b", simple("Two", "passed")))
    assert (names(page), page.locator(".target").all_inner_texts()) == (["One", "One", "Two"], ["a", "a", "b"])


@pytest.fixture
def compare(page, tmp_path):
    def compare(old, new, exit_code):
        for name, results in {"old": old, "new": new}.items():
            (tmp_path / name).write_text(json_report.render(Report.of(results, label=f"{name} prompt")))
        old, new, out = (tmp_path / name for name in ("old", "new", "out.html"))
        done = CliRunner().invoke(main, ["compare", str(old), str(new), "--html", str(out)])
        assert done.exit_code == exit_code, done.output
        page.goto(out.as_uri())
        return page

    return compare


def test_compare_shows_each_changed_scenario_with_the_runs_that_explain_it(compare):
    one = compared.result
    old = [one("p" * 12, "Worse"), one("pf", "Same"), one("pf", "Noise"), one("p", "Edited"), one("p", "Removed")]
    new = [one("pfpf", "Same"), one("pp", "Noise"), one("p", "Edited", said="Yo"), one("p", "Added")]
    page = compare(old, [*new, one("p" + "f" * 11, "Worse", reply=Reply(MARKUP))], exit_code=1)
    assert page.inner_text("h1.failed") == "Regressed: the suite and 1 scenario"
    for part in ("Old · Label: old prompt", "5 of 6 scenarios changed", "Pass rate over 3 scenarios"):
        expect(page.locator("body")).to_contain_text(part)
    assert names(page) == ["Worse", "Noise", "Edited", "Added", "Removed"]
    worse, noise, edited = page.locator(".scenario[open]").all()
    expect(worse.locator(".agent .text")).to_have_text(["ten", MARKUP])
    assert len({each.bounding_box()["y"] for each in worse.locator(".agent").all()}) == 1
    expect(worse.locator("[aria-pressed=true]")).to_have_class(["passed", "failed"])
    expect(noise.locator("[aria-pressed=true]")).to_have_class(["failed", "passed"])
    expect(edited.locator(".user .text")).to_have_text(["Hi", "Yo"])
    page.get_by_role("button", name="Removed").click()
    page.click(".name")
    expect(page.locator(".side-name b")).to_have_text(["Old"])


@pytest.mark.parametrize(("new", "exit_code", "tone", "listed"), [("p", 0, "passed", []), ("e", 3, "error", ["a"])])
def test_a_comparison_is_green_only_if_it_exits_with_0(compare, new, exit_code, tone, listed):
    page = compare([compared.result("p")], [compared.result(new)], exit_code)
    assert (page.get_attribute("h1", "class"), names(page)) == (tone, listed)


def test_compare_has_a_row_for_each_target_and_repeats_the_warnings(compare):
    old, new = ([compared.result(runs, target=target) for target in "xy"] for runs in "pf")
    new[0].runs[0].replayed = True
    page = compare(old, new, exit_code=0)
    assert page.locator(".target").all_inner_texts() == ["x", "y"]
    expect(page.locator("header .notice")).to_contain_text("The new results were replayed")
