"""Search, filters and links in the HTML report."""

import json

import pytest
from playwright.sync_api import expect

from cueline.model.messages import Reply, ToolCall, Usage
from cueline.model.results import Repeats
from cueline.support.intervals import wilson
from tests.reports.samples import check, result, run, turn
from tests.support.pages import counts, marks, mixed, names, simple

NOTE = 'She said "壊れた"\nin C:\\new'


def repeated(name, passed, outcome="passed", **more):
    runs = [run(turn(f"Take {n}", check("passed" if n <= passed else "failed")), number=n) for n in range(1, 11)]
    return result(*runs, name=name, outcome=outcome, repeats=Repeats(passed, 10, 8, wilson(passed, 10)), **more)


def open_names(page):
    return page.locator(".scenario[open] .name").all_inner_texts()


def test_a_reload_shows_the_same_view(show):
    odd = "50% & #1 + 日本 @2"
    page = show(*mixed(), repeated(odd, 8, tags=("a&b",)), repeated("Other", 9, tags=("a&b",)))
    page.click("#outcomes .passed")
    page.click("#traits button")
    page.select_option("#tag", "a&b")
    page.fill("#search", "take")
    page.get_by_text(odd).click()
    page.get_by_text("Run 9").click()
    before = page.inner_html("#scenarios"), counts(page)
    page.reload()
    assert (page.inner_html("#scenarios"), counts(page)) == before
    assert (open_names(page), page.inner_text(".agent .text")) == ([odd], "Take 9")
    assert (page.input_value("#search"), page.input_value("#tag")) == ("take", "a&b")
    expect(page.locator(".filters [aria-pressed=true]")).to_have_text(["Passed 2", "Flaky 2"])


def test_rows_that_were_closed_stay_closed(show):
    page = show(simple("Refund", "failed"))
    page.click(".name")
    page.reload()
    assert open_names(page) == []


def test_a_link_leads_to_its_scenario_beyond_the_first_page(show):
    page = show(*(simple(f"Case {n}", "failed") for n in range(130)))
    page.fill("#search", "case 125")
    page.click(".link")
    expect(page.locator("#search")).to_have_value("")
    page.reload()
    assert open_names(page) == ["Case 125"]
    expect(page.locator(".conversation")).to_be_in_viewport()
    page.go_back()
    expect(page.locator(".name")).to_have_text(["Case 125"])


def test_an_address_from_another_report_hides_nothing(show):
    page = show(*mixed())
    page.goto(f"{page.url}#scenario=gone&tag=gone&outcome=gone&only=flaky&shown=x&run=%")
    expect(page.locator("#missing")).to_have_text('This page has no scenario "gone".')
    assert len(names(page)) == 6


def test_what_a_tool_returns_is_readable_and_searchable(show):
    returned = [NOTE, {"note": NOTE}, json.dumps({"note": NOTE}), [{"text": json.dumps([NOTE])}]]
    replies = [Reply("Done", tool_calls=[ToolCall("find", result=each)]) for each in returned]
    replies.append(Reply("Done", tool_calls=[ToolCall("save", {"note": NOTE})]))
    page = show(*(simple(str(n), "passed", reply) for n, reply in enumerate(replies)), simple("None", "passed"))
    page.fill("#search", 'said "壊れた" in c:\\new')
    assert names(page) == list("01234")
    for name in page.locator(".name").all():
        name.click()
    assert [NOTE in text for text in page.locator(".call").all_text_contents()] == [True] * 5


def test_the_counts_follow_the_search_and_the_tag(show):
    page = show(*mixed())
    assert counts(page) == "Failed 1 Error 1 Unsure 1 Skipped 1 Passed 2"
    page.select_option("#tag", "shop")
    page.click("#outcomes .passed")
    assert counts(page) == "Failed 1 Error 0 Unsure 0 Skipped 0 Passed 1"
    page.fill("#search", "café")
    assert counts(page) == "Failed 0 Error 0 Unsure 0 Skipped 0 Passed 1"


def test_search_finds_the_phrase_and_marks_it(show):
    page = show(
        simple("Whole", "passed", "A Full\nrefund. A full refund!"), simple("Apart", "passed", "Refund in full")
    )
    page.fill("#search", "full  refund")
    assert (names(page), marks(page)) == (["Whole"], ["Full\nrefund", "full refund"])
    page.click(".name")
    assert marks(page, ".agent") == ["Full\nrefund", "full refund"]
    page.fill("#search", "")
    assert marks(page) == []


def test_a_hit_is_marked_across_the_cells_of_a_table(show):
    page = show(simple("Table", "passed", "|a|b|\n|-|-|\n|lamp|39|"))
    page.fill("#search", "mp|3")
    assert marks(page) == ["mp", "|3"]


def test_a_number_is_not_found_in_timings_counts_or_line_numbers(show):
    figures = result(run(turn(Reply("Hi", latency=0.42, usage=Usage(42, 42)), check(line=42, score=0.42))), name="No")
    figures.line = figures.runs[0].duration = 42
    page = show(figures, simple("Yes", "failed", "Order A-42"))
    page.fill("#search", "42")
    assert (names(page), marks(page)) == (["Yes"], ["42"])
    page.fill("#search", "b.cue.md:42")
    assert (names(page), marks(page)) == (["No"], ["b.cue.md:42"] * 2)


@pytest.mark.parametrize("query", ["take 7", "hidden thought"])
def test_a_hit_in_another_run_or_a_folded_part_comes_into_view(show, query):
    flaky = repeated("Flaky", 8)
    flaky.runs[3].turns[0].reply = Reply("Hi", thinking="hidden thought")
    page = show(flaky)
    page.fill("#search", query)
    assert [each.lower() for each in marks(page)] == [query]


def test_flaky_scenarios_are_marked_and_can_be_filtered_for(show):
    page = show(
        repeated("Always", 10), repeated("Mostly", 8), repeated("Seldom", 2, "failed"), repeated("Never", 0, "failed")
    )
    assert page.locator(".scenario:has(.flag:text-is('flaky')) .name").all_inner_texts() == ["Seldom", "Mostly"]
    page.get_by_role("button", name="Flaky").click()
    assert (names(page), counts(page)) == (["Seldom", "Mostly"], "Failed 1 Passed 1 Flaky 2")
    page.click("#outcomes .passed")
    assert names(page) == ["Mostly"]
