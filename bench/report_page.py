"""Times how long Chromium takes to open a large HTML report, as written by this code and by the first release."""

import io
import shutil
import subprocess
import sys
import tarfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from bench import workload
from bench.harness import Cost, Harness
from cueline.model.messages import Message, Reply, ToolCall, Usage
from cueline.model.results import CheckResult, Report, RunResult, ScenarioResult, TurnResult
from cueline.model.verdict import Outcome

SCENARIOS = 5000
TURNS = 3
_RELEASE = "8b1e61f"
_PROJECT = Path(__file__).parent.parent
_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
_RUN_FROM = "import runpy, sys; sys.path.insert(0, sys.argv.pop(1)); runpy.run_module('cueline', run_name='__main__')"
# The page's own clock starts with the navigation. The second frame begins once the first has been painted.
_NOTE_FIRST_CONVERSATION = """
window.drawn = new Promise((resolve) => {
  const look = () => document.querySelector(".conversation")
    ? requestAnimationFrame(() => resolve(performance.now() / 1000))
    : requestAnimationFrame(look);
  look();
});
"""


def write_pages(harness: Harness) -> tuple[Path, Path]:
    """The release's page and today's, from the same results. The release comes from the git history."""
    (folder := harness.folder / "page").mkdir()
    archive = subprocess.run(["git", "archive", _RELEASE, "src"], cwd=_PROJECT, stdout=subprocess.PIPE, check=True)
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    (folder / "results.json").write_bytes(msgspec.json.encode(Report.of(map(_result, range(SCENARIOS)))))
    pages = folder / "release.html", folder / "today.html"
    for page, project in zip(pages, (folder, _PROJECT), strict=True):
        command = ["-c", _RUN_FROM, str(project / "src"), "report", "results.json", "--html", page.name]
        harness.python(command, folder, exit_code=1)
    return pages


@contextmanager
def page_timer() -> Iterator[Callable[[Path], Cost]]:
    """A function that opens a page. It gives the seconds to the first conversation, and the size of the file."""
    from playwright.sync_api import sync_playwright

    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if path is None:
        sys.exit("This part needs Chromium on PATH.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=_FLAGS)

        def opening(file: Path) -> Cost:
            with browser.new_page() as page:
                page.add_init_script(_NOTE_FIRST_CONVERSATION)
                page.goto(file.as_uri(), timeout=120_000)
                if (count := page.inner_text("#count")) != f"Showing 100 of {SCENARIOS:,}":
                    sys.exit(f"{file.name} does not list every scenario: {count}")
                return Cost(page.evaluate("window.drawn"), 0, file.stat().st_size / 1e6)

        yield opening


def _result(number: int) -> ScenarioResult:
    """One scenario in fifty fails on its last turn."""
    outcome = Outcome.PASSED if number % 50 else Outcome.FAILED
    turns = [_turn(number, at, outcome if at == TURNS - 1 else Outcome.PASSED) for at in range(TURNS)]
    runs = [RunResult(number=1, outcome=outcome, duration=1.2, turns=turns)]
    name, file = f"Order {number}", f"orders/{number}.cue.md"
    return ScenarioResult(id=f"{file}::{name}", target="shop", name=name, file=file, line=1, outcome=outcome, runs=runs)


def _turn(number: int, at: int, outcome: Outcome) -> TurnResult:
    order = workload.order(number, at)
    call = ToolCall("find_order", {"id": order}, result={"status": "shipped", "days": 2})
    checks = [
        CheckResult(name=name, line=10 * at + 5, outcome=outcome, detail=order, reason=f'the reply has "{order}"')
        for name in ("ContainsAll", "Regex", "Not ContainsAny")
    ]
    return TurnResult(
        line=10 * at + 3,
        input=Message("user", f"Where is order {order}?"),
        written=workload.reply(order),
        reply=Reply(workload.reply(order), tool_calls=[call], usage=Usage(400, 30), latency=0.4),
        checks=checks,
        outcome=outcome,
    )
