"""The HTML report, opened from disk in real Chromium."""

import subprocess
import sys

import pytest
from playwright.sync_api import expect

from cueline.model.messages import Activity, Image, Message, Reply, ToolCall, Usage
from cueline.model.results import Judging, Price, Repeats, Report, Shard
from cueline.model.verdict import Difference
from cueline.reports.files import write_reports
from cueline.support.errors import Problem
from cueline.support.intervals import wilson
from tests.reports.samples import check, result, run, turn
from tests.support.pages import MARKUP, box, mixed, names, simple

PIXEL = "data:image/gif;base64,R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7"


def test_failures_come_first_and_are_open(show):
    page = show(*mixed())
    assert names(page) == ["Refund", "Crash", "Polite", "Later", "Greets", "Price"]
    expect(page.locator(".conversation")).to_have_count(3)
    for part in ("ContainsAll", "'price' is missing", "a/b.cue.md:9"):
        expect(page.locator(".check.failed")).to_contain_text(part)
    expect(page.locator(".problem.error")).to_contain_text("a/b.cue.md:3: KeyError: 'id'")


def test_warnings_are_listed_once_and_shown_as_text_in_their_scenarios(show):
    warnings = (Problem("a/b.cue.md", 9, MARKUP),)
    strict = result(run(turn("Hi", check("passed"))), name="Strict", outcome="error", reason="why", warnings=warnings)
    page = show(simple("Clean", "passed"), simple("Doubtful", "passed", warnings=warnings), strict)
    expect(page.locator("#warnings summary")).to_have_text("1 warning")
    expect(page.locator("#warnings p")).to_have_text([f"a/b.cue.md:9: {MARKUP}"])
    expect(page.locator("#warnings p")).to_be_visible()
    expect(page.locator(".scenario.error .problem.warning")).to_have_text(f"Warning: a/b.cue.md:9: {MARKUP}")
    page.fill("#search", "warning")
    assert names(page) == ["Strict", "Doubtful"]


def test_the_label_start_and_commit_are_shown(show):
    page = show(*mixed(), label="nightly", started="2026-03-01T02:30:00.125Z", commit="0123456789abcdef" * 2)
    assert page.inner_text("#origin") == "Label: nightly · Started: 2026-03-01 02:30:00 UTC · Commit: 0123456789ab"


def test_a_long_failure_opens_on_its_check_reason_and_turn(show):
    fine = [turn("Fine.\n" * 9, check("passed"))] * 11
    page = show(result(run(*fine, turn("No.", check("passed"), check()), turn(None, error="Lost"))))
    findings = page.locator(".findings li")
    expect(findings).to_have_text(["Turn 12ContainsAll 'price' is missing", "Turn 13Error Lost"])
    expect(findings.first).to_be_in_viewport()
    assert page.locator(".turn-number").all_inner_texts() == [f"Turn {number}" for number in range(1, 14)]
    expect(page.locator(".check.failed")).not_to_be_in_viewport()
    findings.first.get_by_role("button").click()
    expect(page.locator(".check.failed")).to_be_in_viewport()


def test_each_paragraph_has_its_own_direction(show):
    page = show(simple("Mixed", "passed", "First مرحبا last\nطلبك Order جاهز\nשלום Lamp בדרך\nThen שוב again"))
    for left_to_right in ("First مرحبا last", "جاهز Order طلبك", "בדרך Lamp שלום", "Then שוב again"):
        first, second, third = (box(page, word)["x"] for word in left_to_right.split())
        assert first < second < third, left_to_right


@pytest.mark.parametrize(
    "block",
    [
        "| Item | ONE |\n|---|---|\n| 急須 and a long name | TWO |",
        "Item | ONE\n--- | ---\na \\| b and more | TWO",
        "```python\niiii = ONE\n\nWWWW = TWO\n```",
        "    iiii = ONE\n    WWWW = TWO",
        "iiii  ONE\nWWWWW x\nWW    TWO",
        "+------+-----+\n| iiii | ONE |\n| WWWW | TWO |",
    ],
    ids=["table", "table without borders", "fenced", "indented", "spaces", "drawn"],
)
def test_columns_line_up_and_the_text_stays_whole(show, block):
    reply = f"iiiii said.  So  it is.\n\n{block}\n\nMMMMM"
    page = show(simple("Table", "passed", reply))
    assert box(page, "ONE")["x"] == pytest.approx(box(page, "TWO")["x"], abs=0.5)
    assert box(page, "iiiii")["width"] < box(page, "MMMMM")["width"] / 2
    assert page.text_content(".agent .text") == reply


def test_thinking_is_folded(show):
    page = show(simple("Capital", "passed", Reply("Sydney.", thinking="<think>Canberra? No.</think>")))
    thinking = page.locator(".agent details pre")
    expect(thinking).to_have_text("<think>Canberra? No.</think>")
    expect(thinking).to_be_hidden()
    page.get_by_text("Thinking", exact=True).click()
    expect(thinking).to_be_visible()


def test_filters_combine_and_clear(show):
    page = show(*mixed())
    page.click("#outcomes .passed")
    assert names(page) == ["Greets", "Price"]
    page.click("#outcomes .failed")
    page.select_option("#tag", "shop")
    assert names(page) == ["Refund", "Price"]
    page.fill("#search", "greets")
    assert (names(page), page.inner_text("#count")) == ([], "No scenario matches.")
    page.click("#clear")
    assert len(names(page)) == 6


def test_search_reaches_into_closed_conversations(show):
    page = show(*mixed())
    for query, found in {
        "m-9": ["Price"],
        "un cafe\u0301": ["Price"],
        "keyerror": ["Crash"],
        ".*": [],
        "text": [],
    }.items():
        page.fill("#search", query)
        assert names(page) == found


def test_markup_and_control_characters_are_text_everywhere(show):
    said = MARKUP + "\x00\x1b\u202e\ud800"
    card = {"contentType": "application/vnd.microsoft.card.hero", "content": {"title": said}}
    reply = Reply(said, tool_calls=[ToolCall(said, {said: 1})], state=said, activities=[{"attachments": [card]}])
    failing = result(run(turn(reply, check(name=said, reason=said), said=said, written=said)), name=said, tags=(said,))
    failing.target = said
    page = show(failing, label=said, commit=said, started=said)
    for place in (".name", ".user .text", ".agent .text", ".written .text", ".call b", ".title", ".reason", ".tag"):
        expect(page.locator(place)).to_have_text(MARKUP + r"\x00\x1b\u202e\ud800")
    expect(page.locator("header")).to_contain_text(MARKUP)
    assert page.locator(".said, img").count() == 0


def test_the_policy_stops_a_script_that_is_not_ours(browser, tmp_path):
    write_reports(Report.of(mixed()), {"html": (file := tmp_path / "report.html")})
    file.write_bytes(file.read_bytes().replace(b"</body>", b"<script>document.title = 'ran'</script></body>"))
    with browser.new_page() as page:
        page.goto(file.as_uri())
        assert page.title() == "1 of 6 scenarios failed · cueline"


def test_embedded_images_show_and_others_are_only_named(show, tmp_path):
    asked = turn("Nice", check())
    asked.input = Message("user", (Image(PIXEL, "lamp"), Image("photos/mug.png")))
    page = show(result(run(asked), run(asked, number=2)))
    expect(page.get_by_alt_text("lamp")).to_have_js_property("naturalWidth", 1)
    expect(page.locator(".user")).to_contain_text("Image not loaded: photos/mug.png")
    assert (tmp_path / "report.html").read_text(encoding="utf-8").count(PIXEL) == 1


def test_a_reply_shows_its_calls_ending_and_state_exactly(show):
    calls = [ToolCall("pay", {"id": 2**63 + 1}, result=None), ToolCall("wait")]
    reply = Reply("", tool_calls=calls, ending="cut_off", state=0, usage=Usage(1200, 5), latency=1.5, first_token=0.2)
    page = show(result(run(turn(reply, check()), turn(None, check("skipped"), said="Bye"))))
    expect(page.locator(".call pre")).to_have_text(['{"id": 9223372036854775809}', "null", "{}"])
    for part in ("Empty reply", "Cut off", "State0", "1.50 s · first token 200 ms · 1,200 tokens in, 5 out"):
        expect(page.locator(".agent")).to_contain_text(part)
    expect(page.locator(".not-run .user")).to_contain_text("not run")


def test_what_differed_is_marked(show):
    page = show(result(run(turn("It is $13.", check(differences=(Difference("It is $12.", "It is $13."),))))))
    expect(page.locator(".diff div")).to_have_text(["- expected + actual", "- It is $12.", "+ It is $13."])
    expect(page.locator(".diff .underline")).to_have_text(["2", "3"])


def test_the_cost_is_shown_if_there_are_prices(show):
    page = show(simple("Dear", "passed", Reply("Hi", usage=Usage(1_000_000, 500_000))), prices={"t": Price(1, 4)})
    expect(page.locator("header")).to_contain_text("Cost: 3.00")


def test_cards_and_suggested_actions(show):
    body = [
        {"type": "TextBlock", "text": "Order", "weight": "Bolder"},
        {"type": "ColumnSet", "columns": [{"items": [{"type": "Image", "url": "lamp.png"}]}]},
        {"type": "FactSet", "facts": [{"title": "Items", "value": 0}, None]},
        {"type": "Input.Text", "label": "Why?", "placeholder": "Reason"},
        {"type": "Container", "items": 7},
        {"type": "Rating"},
    ]
    attachments = [
        {"contentType": "application/vnd.microsoft.card.adaptive", "content": {"body": body}},
        {
            "contentType": "application/vnd.microsoft.card.hero",
            "content": {"title": "Mug", "buttons": [{"title": "Buy"}]},
        },
        {"contentType": "application/vnd.microsoft.card.hero", "content": "broken"},
    ]
    sent = {"type": "message", "attachments": attachments, "suggestedActions": {"actions": [{"title": "Help"}]}}
    asked = turn(Reply(None, activities=[{"text": "Slow"}, sent], carried=[0]), check())
    asked.input = Activity({"type": "invoke", "name": "order/open"})
    page = show(result(run(asked)))
    expect(page.locator(".card .title")).to_have_text(["Order", "Mug"])
    expect(page.locator(".facts p, .field, .action")).to_have_text(["Items", "0", "Reason", "Buy", "Help"])
    for part in ("Image not loaded: lamp.png", "Rating", "Attachment: ", "earlier input: Slow"):
        expect(page.locator(".agent")).to_contain_text(part)
    expect(page.locator(".user")).to_contain_text("order/open")


def test_repeats_open_on_the_run_that_explains_the_outcome(show):
    runs = [run(turn("Good", check("passed"))), run(turn("Bad", check()), number=2)]
    runs[0].judging = Judging(verdicts=2, cached=1)
    page = show(result(*runs, repeats=Repeats(1, 2, 2, wilson(1, 2))))
    expect(page.locator(".repeats")).to_contain_text("1/2 passed (95% interval 9% to 91%), 2 needed")
    expect(page.locator(".agent .text")).to_have_text("Bad")
    page.click(".runs .passed")
    expect(page.locator(".agent .text")).to_have_text("Good")
    expect(page.locator(".run")).to_contain_text("Judge: 2 verdicts, 1 from the cache")


def test_plots_leave_out_replayed_replies_and_a_partial_report_says_so(show):
    results = [simple(str(n), "passed", Reply("Hi", latency=n, usage=Usage(n * 100, 0))) for n in (1, 2, 3, 50)]
    results[-1].runs[0].replayed = True
    page = show(*results, shard=Shard(1, 3, "suite"))
    expect(page.locator(".figure")).to_contain_text(["51.0% to 100.0%", "2.00 s median · 3.00 s", "200 median · 300"])
    expect(page.locator(".plot rect")).to_have_count(6)
    expect(page.locator(".notice")).to_contain_text(["replayed from recordings in 1 scenario", "shard 1 of 3"])


@pytest.mark.parametrize(
    ("outcomes", "headline"),
    [
        ([], "Nothing was tested"),
        (["skipped"], "Nothing was tested"),
        (["passed", "unsure"], "1 of 2 scenarios left the judge unsure"),
        (["passed", "error"], "1 of 2 scenarios could not be tested"),
        (["passed", "skipped"], "1 of 2 scenarios passed"),
    ],
)
def test_the_headline_is_green_only_if_the_suite_passed(show, outcomes, headline):
    page = show(*(simple(outcome, outcome) for outcome in outcomes))
    assert page.inner_text("h1") == headline
    assert page.locator("h1.passed").count() == headline.endswith("passed")


def test_a_large_suite_is_drawn_a_page_at_a_time_and_searched_whole(show):
    page = show(*(simple(f"Case {n}.", "passed" if n else "failed") for n in range(5000)))
    assert (len(names(page)), page.inner_text(".figure b")) == (100, "99%")
    page.click("#more")
    assert page.inner_text("#count") == "Showing 200 of 5,000"
    page.fill("#search", "4999.")
    assert names(page) == ["Case 4999."]


def test_the_keyboard_is_enough(show):
    page = show(*mixed())
    page.keyboard.type("/greets")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator(".agent .text")).to_have_text("Hello")


def test_the_theme_follows_the_system_until_it_is_switched(show):
    page = show(*mixed())
    background = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(background) != light
    page.click("#theme")
    assert page.evaluate(background) == light


def test_replies_are_side_by_side_and_stack_on_a_phone(show):
    page = show(result(run(turn("x" * 500, check(), written="Hello")), name="y" * 200))
    real, written = page.locator(".agent"), page.locator(".written")
    assert real.bounding_box()["y"] == written.bounding_box()["y"]
    page.set_viewport_size({"width": 360, "height": 700})
    assert real.bounding_box()["y"] < written.bounding_box()["y"]
    assert real.bounding_box()["width"] < page.evaluate("document.documentElement.scrollWidth") == 360


@pytest.mark.parametrize(
    "door",
    [
        ["cueline", "run", "--target", "agent.py:agent", "--html", "out.html"],
        ["pytest", "--cueline-target=agent.py:agent", "--cueline-html=out.html"],
    ],
    ids=["command", "pytest"],
)
def test_both_doors_write_it(browser, tmp_path, door):
    (tmp_path / "agent.py").write_text("def agent(messages):\n    return 'No.'\n")
    scenario = "# SCENARIO Hi\nIt <b>greets</b>.\n## [USER]\nHi\n\n## [AGENT]\n\n### CHECK Contains\nHello\n"
    (tmp_path / "a.cue.md").write_text(scenario)
    done = subprocess.run([sys.executable, "-m", *door, "a.cue.md"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1, done.stdout + done.stderr
    with browser.new_page() as page:
        page.goto((tmp_path / "out.html").as_uri())
        expect(page.locator(".check.failed")).to_contain_text("a.cue.md:8")
        expect(page.locator(".description")).to_have_text("It <b>greets</b>.")
