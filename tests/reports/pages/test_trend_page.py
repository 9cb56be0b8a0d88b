"""The page of a trend, opened from disk in real Chromium."""

import pytest
from playwright.sync_api import expect

from cueline.model.messages import Reply, Usage
from cueline.model.results import Price
from cueline.reports.trend.history import read_trend
from cueline.reports.trend.page import render
from tests.support.compared import result
from tests.support.pages import MARKUP
from tests.support.trends import written

pytestmark = pytest.mark.extras


def test_the_page_plots_the_history_keeps_text_as_text_and_makes_no_request(page, tmp_path):
    reply = Reply("ten", usage=Usage(100, 10), latency=0.5)
    paths = [
        written(
            tmp_path,
            f"n{day}",
            [result(runs * 10, MARKUP, MARKUP, reply=reply), result("ppf", "stock"), result("p", "greet")],
            day,
            label=MARKUP,
            commit=MARKUP,
            duration=day,
            prices={MARKUP: Price(1, 2)},
        )
        for day, runs in enumerate("ppff", 1)
    ]
    (file := tmp_path / "trend.html").write_text(render(read_trend(paths)), encoding="utf-8")
    page.set_viewport_size({"width": 375, "height": 800})
    page.goto(file.as_uri())

    expect(page.locator("h1")).to_have_text("Worse: 1 scenario")
    expect(page.locator("#worse .name")).to_have_text([MARKUP])
    expect(page.locator("#worse p")).to_contain_text(f"since #3 {MARKUP}")
    expect(page.locator("#flaky .name")).to_have_text(["stock"])
    expect(page.locator(".said, img")).to_have_count(0)
    expect(page.locator(".chart")).to_have_count(5)
    dots = [each.bounding_box() for each in page.locator(".wide .colour-0 circle").all()]
    assert dots[0]["y"] == dots[1]["y"] < dots[2]["y"] == dots[3]["y"]
    assert dots[0]["x"] < dots[1]["x"] < dots[2]["x"] < dots[3]["x"]
    strip, failed = (page.locator(f"#worse {part}").bounding_box() for part in (".strip", "rect.failed"))
    assert failed["x"] == pytest.approx(strip["x"] + strip["width"] / 2, abs=1)
    expect(page.locator("#passing .name")).to_be_hidden()
    page.click("#passing summary")
    expect(page.locator("#passing .name")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 375
