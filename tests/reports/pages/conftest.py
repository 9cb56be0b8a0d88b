"""Opens the HTML pages from disk in real Chromium."""

import shutil

import pytest

from cueline.model.results import Report
from cueline.reports.files import write_reports

pytestmark = pytest.mark.extras

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    assert path, "These tests need Chromium on PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture(scope="module")
def tab(browser):
    """Tests share it, since a new tab costs more than most of them do."""
    return browser.new_page()


@pytest.fixture
def page(tab, tmp_path):
    """Any console message during the test fails it, and so does a request for anything but its own pages."""
    noise = []

    def note_request(request):
        if not (request.is_navigation_request() and request.url.startswith(tmp_path.as_uri())):
            noise.append(request.url)

    listeners = {"request": note_request, "console": lambda each: noise.append(each.text)}
    listeners["pageerror"] = lambda error: noise.append(str(error))
    tab.set_viewport_size({"width": 1280, "height": 720})
    tab.emulate_media(color_scheme="light")
    for event, listener in listeners.items():
        tab.on(event, listener)
    yield tab
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert noise == []


@pytest.fixture
def show(page, tmp_path):
    """Opens the report of some results."""

    def show(*results, shard=None, **fields):
        report, file = Report.of(results, **fields), tmp_path / "report.html"
        report.shard = shard
        write_reports(report, {"html": file})
        page.goto(file.as_uri())
        return page

    return show
