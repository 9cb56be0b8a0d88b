"""Runs programs as whole processes against the stub, and refuses the time of one that did not do the work."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any, NamedTuple

from bench import workload
from bench.suites import Suite

_PROJECT = Path(__file__).parent.parent
_MAXRSS_PER_MEGABYTE = 2**20 if sys.platform == "darwin" else 2**10

Program = Callable[[Suite], list[str]]
"""Gives the arguments of Python."""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


class Harness:
    def __init__(self, folder: Path, port: int) -> None:
        self.folder = folder
        self._port = port
        # Nothing is inherited, so no proxy, key, tracing or PYTHONDONTWRITEBYTECODE of the caller's applies.
        self._environment = {
            "HOME": str(folder),
            "PYTHONPATH": str(_PROJECT),
            "PYTHONUTF8": "1",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "OPENAI_BASE_URL": f"http://127.0.0.1:{port}/v1",
            "OPENAI_API_KEY": "not-a-real-key",
        }

    def python(self, arguments: Sequence[str], folder: Path, exit_code: int = 0) -> tuple[Cost, str]:
        started = perf_counter()
        with subprocess.Popen(
            [sys.executable, *arguments],
            cwd=folder,
            env=self._environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        ) as process:
            assert process.stdout
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
            seconds = perf_counter() - started
            process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != exit_code:
            sys.exit(f"{' '.join(arguments)} exited with {process.returncode}, not {exit_code}:\n{output[-2000:]}")
        return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / _MAXRSS_PER_MEGABYTE), output

    def play(
        self, program: Program, suite: Suite, *, wrong: Mapping[str, str] | None = None, live: bool = True
    ) -> Cost:
        """`wrong` replies must be to last turns, since programs differ in whether they go on after a failure."""
        arguments, folder = program(suite), suite.written_in(self.folder)
        self._reset(delay=suite.delay, wrong=wrong)
        cost, output = self.python(arguments, folder, exit_code=1 if wrong else 0)
        seen = self._reset()
        passed = re.findall(r"([\d,]+) passed", output)
        seen["passed"] = int(passed[-1].replace(",", "")) if passed else 0
        expected = {
            "passed": suite.scenarios - len(wrong or ()),
            "requests": suite.scenarios * suite.turns if live else 0,
            # With its history, a conversation's requests hold 1, 3, 5... messages.
            "messages": suite.scenarios * suite.turns**2 if live else 0,
            "most_in_flight": min(seen["most_in_flight"], workload.JOBS),
        }
        for name, count in expected.items():
            if seen[name] != count:
                sys.exit(f"{' '.join(arguments)} on {suite}: '{name}' is {seen[name]}, not {count}.")
        return cost

    def score(self, folder: Path, conversations: int, *flags: str) -> Cost:
        """Scores the log in the folder. Each of its three checks must have seen every conversation."""
        cost, output = self.python(["-m", "cueline", "score", "log.jsonl", *flags], folder)
        if output.count(f"broken by 0 of {conversations:,} conversations") != 3:
            sys.exit(f"not every conversation of {folder.name} was checked:\n{output[-2000:]}")
        return cost

    def verify(self, program: Program) -> None:
        """Plants a wrong reply for each of the three checks. This also fills the bytecode caches."""
        first, second, third = (workload.order(scenario, 1) for scenario in range(3))
        wrong = {
            first: workload.reply("B-7"),
            second: workload.reply(second).replace("days", "weeks"),
            third: f"{workload.reply(third)} Have a {workload.FORBIDDEN}.",
        }
        self.play(program, Suite(5, turns=2), wrong=wrong)

    def _reset(self, **state: Any) -> Any:
        """Gives the stub's counts since the last reset."""
        connection = HTTPConnection("127.0.0.1", self._port)
        try:
            connection.request("POST", "/reset", json.dumps(state))
            return json.load(connection.getresponse())
        finally:
            connection.close()


@contextmanager
def open_harness() -> Iterator[Harness]:
    command = [sys.executable, "-m", "bench.stub"]
    with (
        TemporaryDirectory(prefix="cueline-bench-") as folder,
        subprocess.Popen(command, cwd=_PROJECT, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as stub,
    ):
        assert stub.stdout
        yield Harness(Path(folder), int(stub.stdout.readline()))


def medians(rounds: int, *measures: Callable[[], Cost]) -> list[Cost]:
    """Each round starts with another measure, so that a drift in the machine's speed falls on all alike."""
    costs: list[list[Cost]] = [[] for _ in measures]
    for number in range(rounds):
        for offset in range(len(measures)):
            index = (number + offset) % len(measures)
            costs[index].append(measures[index]())
    return [Cost(*map(median, zip(*each, strict=True))) for each in costs]
