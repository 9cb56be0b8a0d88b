"""`cueline demo`."""

import sys
from collections.abc import Sequence
from pathlib import Path

import click

from cueline.api.runner import Runner
from cueline.model.results import Report
from cueline.model.verdict import Outcome
from cueline.project.config import find_project
from cueline.project.suite import collect
from cueline.reports.findings import first_problem
from cueline.reports.lines import BLANK, Span, line
from cueline.reports.terminal.failures import headline
from cueline.reports.terminal.progress import Progress
from cueline.reports.terminal.report import report_lines
from cueline.reports.terminal.screen import Screen

_EXAMPLE = Path(__file__).parents[2] / "demo"
_NEXT_STEPS = """\
  1. Write a function that takes `messages` and returns the reply, say `agent` in app.py.
  2. Write the conversation that you expect in hello.cue.md:

       ## [USER]
       Hello!

       ## [AGENT]

       ### CHECK SemanticCondition
       It greets the user.

  3. Run: cueline run hello.cue.md --target app.py:agent
"""


@click.command("demo")
def command() -> None:
    """Test an example agent, then catch a faulty one.

    It needs no key. The local judge downloads its model the first time.
    """
    screen = Screen(sys.stdout)
    _title(screen, "Testing a small shop agent, with a judge that runs on this machine")
    sound = _play(screen, [_EXAMPLE / "scenarios"], "shop")
    if not sound.passed:
        screen.say("The example should have passed, so the demo stops here.")
        sys.exit(sound.exit_code)

    screen.say()
    _title(screen, "The refund scenario again, against a faulty version that only says that it refunded")
    faulty = _play(screen, [_EXAMPLE / "scenarios" / "refund.cue.md"], "faulty")
    if not faulty.summary.failed:
        screen.say("The faulty version should have failed a check.")
        sys.exit(faulty.exit_code or 1)
    screen.say("That failure is the point: the reply sounds right, but the refund tool was never called.")

    screen.say()
    _show_simulated_user(screen)

    screen.say()
    _title(screen, "Next, test your own agent")
    screen.show(map(line, _NEXT_STEPS.split("\n")))
    screen.say(f"The example's agent and scenarios are in {_EXAMPLE}")


def _show_simulated_user(screen: Screen) -> None:
    _title(screen, "A simulated user, 50 times, against an agent that asks for three details in a random order")
    if not (sound := _play(screen, [_EXAMPLE / "simulated"], "support", runs=50)).passed:
        sys.exit(sound.exit_code)
    screen.say()
    screen.say("The same scenario catches three faulty versions:")
    for target in ("skips-confirmation", "writes-more", "never-finishes"):
        [result] = _run(screen, [_EXAMPLE / "simulated"], target).scenarios
        if result.outcome is not Outcome.FAILED:
            screen.say(f"The version {target} should have failed a check.")
            sys.exit(1)
        screen.show([line(f"  {target}: ", Span("caught", "green"), f" by {first_problem(result.runs[0], result)}")])


def _title(screen: Screen, text: str) -> None:
    screen.show([line(Span(text, "bold")), BLANK])


def _run(screen: Screen, paths: Sequence[Path], target: str, runs: int = 1) -> Report:
    project = find_project(paths, _EXAMPLE / "cueline.toml", profile="")
    entries = collect(paths, project).entries
    with Progress(screen, len(entries)) as progress:
        runner = Runner(project, project.valid_settings({"target": target, "runs": runs}))
        return runner.run_blocking(entries, on_start=progress.start, on_result=progress.count)


def _play(screen: Screen, paths: Sequence[Path], target: str, runs: int = 1) -> Report:
    report = _run(screen, paths, target, runs)
    # Paths are shown from the example's folder, since the way there from the working folder is long.
    screen.show(headline(result) for result in report.scenarios if result.outcome is Outcome.PASSED)
    screen.show(report_lines(report))
    return report
