"""A smoke test in Firefox. Playwright drives only its own build of it, so this speaks WebDriver BiDi."""

import json
import shutil
import subprocess
from itertools import count

import pytest
from msgspec.structs import replace
from websockets.sync.client import connect

from cueline.model.results import Report
from cueline.reports.files import write_reports
from tests.support.pages import MARKUP, mixed, simple

# Firefox would otherwise call its maker's services when it starts.
PREFERENCES = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
}
SEARCH_AND_OPEN = """
  const field = document.getElementById("search");
  field.value = "long name";
  field.dispatchEvent(new Event("input"));
  document.querySelector("summary").click();
"""
SEEN = """JSON.stringify((() => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const edges = (selector, edge) => new Set(all(selector).map((each) => each.getBoundingClientRect()[edge])).size;
  return {
    names: all(".name").map((each) => each.textContent),
    marks: all(".agent mark").map((each) => each.textContent),
    replies: all(".agent .text").map((each) => each.textContent),
    tops: edges(".agent", "top"),
    lefts: edges(".table > span > span > :nth-child(2)", "left"),
  };
})())"""


@pytest.fixture
def firefox(tmp_path):
    """A function that sends a command. An error or a console message fails the test."""
    path = shutil.which("firefox") or shutil.which("firefox-esr")
    assert path, "This test needs Firefox on PATH."
    (profile := tmp_path / "profile").mkdir()
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    command = [path, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next((line.split()[-1] for line in process.stderr if "WebDriver BiDi listening" in line), None)
            assert address, "Firefox ended before it listened."
            with connect(f"{address}/session", proxy=None, open_timeout=120, ping_interval=None) as socket:
                numbers = count()

                def send(method, **params):
                    socket.send(json.dumps({"id": next(numbers), "method": method, "params": params}))
                    answer = json.loads(socket.recv(timeout=120))
                    assert answer["type"] == "success", answer
                    return answer["result"]

                send("session.new", capabilities={})
                yield send
                send("browser.close")
        finally:
            process.terminate()


def test_the_grid_search_and_address_work(firefox, tmp_path):
    table = "| a | b |\n|---|---|\n| a long name | 2 |"
    results = [*mixed(), simple("Table", "passed", table), replace(simple("Table", "failed", MARKUP), target="other")]
    write_reports(Report.of(results), {"html": (file := tmp_path / "report.html")})
    context = firefox("browsingContext.create", type="tab")["context"]
    firefox("session.subscribe", events=["log.entryAdded"], contexts=[context])

    def evaluate(expression):
        done = firefox("script.evaluate", expression=expression, target={"context": context}, awaitPromise=False)
        assert done["type"] == "success", done
        return done["result"].get("value")

    firefox("browsingContext.navigate", context=context, url=file.as_uri(), wait="complete")
    assert len(json.loads(evaluate(SEEN))["names"]) == 7
    evaluate(SEARCH_AND_OPEN)
    firefox("browsingContext.reload", context=context, wait="complete")
    seen = json.loads(evaluate(SEEN))
    assert seen == {"names": ["Table"], "marks": ["long name"], "replies": [table, MARKUP], "tops": 1, "lefts": 1}
