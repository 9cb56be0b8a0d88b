"""Cases whose time must grow no faster than their size.

`python -m bench.growth NAME ROUNDS` writes into the working folder, and prints the CPU seconds at both sizes. The
command runs inside this process, after a run to warm up, so that start-up and imports are left out.
"""

import json
import sys
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from statistics import median
from tempfile import mkdtemp
from time import process_time

from click.testing import CliRunner

from cueline.cli import main

_APP = """
from contextlib import nullcontext
from cueline import Reply, ToolCall

def agent(messages):
    count = int(messages[-1]["content"].split()[1])
    calls = [ToolCall("verify"), *(ToolCall("refund", {"order": number}) for number in range(count))]
    return Reply("We have refunded 39 dollars.", tool_calls=calls)

class WithoutHistory:
    def session(self, run):
        return nullcontext(self)

    async def send(self, input, history):
        reply = agent([{"content": input.text}])
        return Reply(f"{reply.text} That was turn {len(history) // 2 + 1}.", tool_calls=reply.tool_calls)

without_history = WithoutHistory()

def judge(question):
    return "refunded 39" in question.reply
"""
_ALWAYS = 'always = [["FunctionBefore", ["verify", "refund"]]]\n'
_CONTAINS = "Contains\nrefunded 39"
_JUDGED = "SemanticCondition\nIt confirms the refund."
# It does not read the history, whose conversion has a case of its own.
_TARGET = ("--target", "app.py:without_history")


def _project(turns: int, *checks: str, calls: int = 1, config: str = "") -> None:
    Path("app.py").write_text(_APP)
    Path("cueline.toml").write_text(f'judge = "app.py:judge"\n{config}')
    answer = "## [AGENT]\n" + "".join(f"### CHECK {check}\n" for check in checks)
    steps = (f"## [USER]\nRefund {calls} orders of day {turn}.\n{answer}" for turn in range(turns))
    Path("refund.cue.md").write_text("# SCENARIO Refund\n" + "".join(steps))


def _judged_and_recorded(size: int) -> list[str]:
    _project(size, _JUDGED)
    return ["run", *_TARGET, "--record", "recordings"]


def _history(size: int) -> list[str]:
    _project(size, _CONTAINS)
    return ["run", "--target", "app.py:agent"]


def _function_before(size: int) -> list[str]:
    _project(size, _CONTAINS, config=_ALWAYS)
    return ["run", *_TARGET]


def _simulated(size: int) -> list[str]:
    _project(0)
    keys = "say: Refund 1 order.\nanswers: [{when: [Contains, refunded], say: Refund 1 more.}]\n"
    checks = f"until: [Contains, turn {size}.]\nmax_turns: {size}\n### CHECK Not FunctionCall\ndelete_order\n"
    Path("refund.cue.md").write_text(f"## [SIMULATE]\n{keys}{checks}")
    return ["run", *_TARGET]


def _stop_early(size: int) -> list[str]:
    _project(1, _CONTAINS)
    return ["run", *_TARGET, "--runs", str(size), "--stop-early"]


def _audit_turns(size: int) -> list[str]:
    _project(size, _CONTAINS, _JUDGED, "FunctionCall\nrefund", config=_ALWAYS)
    return ["audit", *_TARGET, "--json", "audit.json"]


def _audit_calls(size: int) -> list[str]:
    _project(1, _CONTAINS, "FunctionCall\nrefund", "Not FunctionCall\ndelete_order", calls=size)
    return ["audit", *_TARGET, "--json", "audit.json"]


def _compare(size: int) -> list[str]:
    for file in ("old.json", "new.json"):
        runs = [{"outcome": "passed" if number % 4 else "failed", "turns": []} for number in range(size)]
        result = {"target": "app", "name": "Refund", "file": "a.cue.md", "line": 1, "outcome": "failed", "runs": runs}
        summary = {"passed": 0, "failed": 5, "error": 0, "unsure": 0, "skipped": 0}
        scenarios = [result | {"id": str(number)} for number in range(5)]
        Path(file).write_text(json.dumps({"format": 1, "summary": summary, "scenarios": scenarios}))
    return ["compare", "old.json", "new.json"]


CASES: dict[str, tuple[int, Callable[[int], list[str]]]] = {
    "Turns, judged and recorded": (50, _judged_and_recorded),
    "Turns, with the history converted for a function": (100, _history),
    "Turns, with FunctionBefore in always": (100, _function_before),
    "Turns of a simulated user": (100, _simulated),
    "Runs, with --stop-early": (300, _stop_early),
    "Turns under audit": (20, _audit_turns),
    "Tool calls under audit": (25, _audit_calls),
    "Repeats under compare": (500, _compare),
}
"""By name, the smaller size, and a function that writes a project of a given size and returns the command."""


def cpu_seconds(name: str, size: int) -> float:
    """Runs a case in a new folder. A command that does not succeed ends the process."""
    with chdir(mkdtemp(dir=Path.cwd())):
        arguments = CASES[name][1](size)
        started = process_time()
        done = CliRunner().invoke(main, arguments, catch_exceptions=False)
        spent = process_time() - started
    if done.exit_code:
        sys.exit(f"cueline {' '.join(arguments)} exited with {done.exit_code}:\n{done.output[-2000:]}")
    return spent


if __name__ == "__main__":
    name, rounds = sys.argv[1], int(sys.argv[2])
    size = CASES[name][0]
    cpu_seconds(name, size)
    print(*(median(cpu_seconds(name, each) for _ in range(rounds)) for each in (size, 10 * size)))
