"""Measures cueline against its targets, and prints Markdown tables. A missed target is shown, and is not an error."""

import argparse
import os
import platform
from functools import partial
from importlib.metadata import version

from bench import growth, report_page, workload
from bench.harness import Cost, Harness, medians, open_harness
from bench.suites import Suite

_TARGET = f"openai:{workload.MODEL}"
_CONVERSATIONS = Suite(200, turns=4, delay=0.2)
_SHARES = {Suite(1): 0.35, Suite(1000): 0.45, Suite(10_000): 0.65, _CONVERSATIONS: 0.82}
# A difference of milliseconds needs more rounds than one of seconds.
_MORE_ROUNDS = 7


def cueline(_suite: Suite, *flags: str) -> list[str]:
    return ["-m", "cueline", "run", "--target", _TARGET, "--jobs", str(workload.JOBS), *flags]


def cueline_in_pytest(_suite: Suite) -> list[str]:
    return ["-m", "pytest", "-q", "-p", "cueline", f"--cueline-target={_TARGET}", f"--cueline-jobs={workload.JOBS}"]


def peer(suite: Suite) -> list[str]:
    return ["-m", "bench.peer", str(suite.scenarios), str(suite.turns)]


def floor(suite: Suite) -> list[str]:
    return ["-m", "bench.floor", str(suite.scenarios), str(suite.turns)]


def against_peer(harness: Harness, rounds: int) -> None:
    programs = (floor, peer, cueline)
    for program in programs:
        harness.verify(program)
    _head("Scenarios × turns", "Floor", "pydantic-evals", "cueline", "Share of pydantic-evals", "Target")
    for suite, limit in _SHARES.items():
        least, theirs, ours = medians(rounds, *(partial(harness.play, each, suite) for each in programs))
        share = ours.seconds / theirs.seconds
        _row(suite, *map(_shown, (least, theirs, ours)), f"{share:.2f}", _target(share, limit, ".2f"))


def under_pytest(harness: Harness, rounds: int) -> None:
    harness.verify(cueline_in_pytest)
    command, plugin = medians(
        rounds, *(partial(harness.play, each, _CONVERSATIONS) for each in (cueline, cueline_in_pytest))
    )
    ratio = plugin.seconds / command.seconds
    _head("Scenarios × turns", "Command", "pytest", "Ratio", "Target")
    _row(_CONVERSATIONS, _shown(command), _shown(plugin), f"{ratio:.2f}", _target(ratio, 1.3, ".2f"))


def when_unused(harness: Harness, rounds: int) -> None:
    (folder := harness.folder / "unrelated").mkdir()
    (folder / "test_sum.py").write_text("def test_sum():\n    assert 1 + 1 == 2\n")
    _head("Cost of", "Without", "With", "Added", "Target")
    for name, without, with_it, limit in (
        ("`import cueline`", ["-c", "pass"], ["-c", "import cueline"], 30),
        # Any -p makes pytest search the installed packages, so the other side loads an empty plugin.
        (
            "The plugin in an unrelated pytest run",
            ["-m", "pytest", "-p", "bench"],
            ["-m", "pytest", "-p", "cueline"],
            20,
        ),
    ):
        harness.python(with_it, folder)
        measures = (lambda arguments=each: harness.python(arguments, folder)[0] for each in (without, with_it))
        before, after = (1000 * cost.seconds for cost in medians(rounds * _MORE_ROUNDS, *measures))
        added = after - before
        _row(name, *(f"{each:.0f} ms" for each in (before, after, added)), _target(added, limit, "d", " ms"))


def replay(harness: Harness, rounds: int) -> None:
    suite = Suite(2500, turns=4)
    folder = str(harness.folder / "recordings")
    harness.play(lambda suite: cueline(suite, "--record", folder), suite)
    [cost] = medians(rounds, lambda: harness.play(lambda suite: cueline(suite, "--replay", folder), suite, live=False))
    _head("Scenarios × turns", "Replay", "Turns a second")
    _row(suite, _shown(cost), f"{suite.scenarios * suite.turns / cost.seconds:,.0f}")


def scoring(harness: Harness, rounds: int) -> None:
    suite = Suite(2500, turns=4)
    folder, log = str(harness.folder / "recordings"), suite.log_in(harness.folder)
    harness.play(lambda suite: cueline(suite, "--record", folder), suite)
    replayed, scored = medians(
        rounds,
        lambda: harness.play(lambda suite: cueline(suite, "--replay", folder), suite, live=False),
        lambda: harness.score(log, suite.scenarios),
    )
    # Neither waits for anything, so CPU time is the steadier measure.
    share = scored.cpu_seconds / replayed.cpu_seconds
    _head("Conversations × turns", "Replay", "Score", "Share of replay's CPU", "Target")
    _row(suite, _shown(replayed), _shown(scored), f"{share:.2f}", _target(share, 0.5, ".2f"))


def large_logs(harness: Harness, _rounds: int) -> None:
    """One round, since it is long."""
    _head("Conversations × turns", "`score --no-passed-text --json`", "Target")
    for count in (10_000, 100_000):
        suite = Suite(count, turns=10)
        cost = harness.score(suite.log_in(harness.folder), count, "--no-passed-text", "--json", "results.json")
        _row(suite, _shown(cost), _target(cost.megabytes, 500, "d", " MB") if count == 100_000 else "")


def at_scale(harness: Harness, _rounds: int) -> None:
    """One round, since each is long."""
    harness.verify(cueline)
    _head("Scenarios × turns", "cueline", "Each scenario", "Target")
    for as_table in (False, True):
        for count in (10_000, 100_000):
            cost = harness.play(cueline, suite := Suite(count, as_table=as_table))
            target = _target(cost.megabytes, 500, "d", " MB") if count == 100_000 else ""
            _row(suite, _shown(cost), f"{1000 * cost.seconds / count:.2f} ms", target)


def with_size(harness: Harness, rounds: int) -> None:
    """How much more CPU time each case takes at ten times its size."""
    _head("Case", "Size", "CPU", "At ten times the size", "Ratio", "Target")
    for name, (size, _) in growth.CASES.items():
        (folder := harness.folder / "growth" / name).mkdir(parents=True)
        _, output = harness.python(["-m", "bench.growth", name, str(rounds)], folder)
        small, large = map(float, output.split()[-2:])
        ratio = large / small
        _row(name, f"{size:,}", f"{small:.3f} s", f"{large:.3f} s", f"{ratio:.1f}", _target(ratio, 15, "d"))


def simulated(harness: Harness, rounds: int) -> None:
    _, output = harness.python(["-m", "bench.simulation", str(rounds * 3)], harness.folder)
    scripted, by_rules = (1e6 * float(each) for each in output.split()[-2:])
    ratio = by_rules / scripted
    _head("A scripted turn", "A turn by rules", "Ratio", "Target")
    _row(f"{scripted:.0f} µs", f"{by_rules:.0f} µs", f"{ratio:.2f}", _target(ratio, 1.5, ".1f"))


def opening_a_page(harness: Harness, rounds: int) -> None:
    pages = report_page.write_pages(harness)
    with report_page.page_timer() as opening:
        release, today = medians(rounds * 3, *(partial(opening, page) for page in pages))
    ratio = today.seconds / release.seconds
    _head("Scenarios × turns", "The first release's page", "Today's", "Ratio", "Target")
    shown = (f"{cost.seconds:.2f} s, {cost.megabytes:.1f} MB" for cost in (release, today))
    _row(Suite(report_page.SCENARIOS, turns=report_page.TURNS), *shown, f"{ratio:.2f}", _target(ratio, 1, ".2f"))


def _shown(cost: Cost) -> str:
    return f"{cost.seconds:.2f} s ({cost.cpu_seconds:.2f} CPU), {cost.megabytes:.0f} MB"


def _target(value: float, limit: float, format: str, unit: str = "") -> str:
    return f"{limit:{format}}{unit}, {'met' if value <= limit else 'MISSED'}"


def _head(*titles: str) -> None:
    print()
    _row(*titles)
    print("|---" * len(titles) + "|")


def _row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


_PARTS = {
    "peer": against_peer,
    "pytest": under_pytest,
    "unused": when_unused,
    "replay": replay,
    "score": scoring,
    "logs": large_logs,
    "scale": at_scale,
    "simulation": simulated,
    "page": opening_a_page,
    "growth": with_size,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("--only", action="append", choices=_PARTS, help="run this part; may be repeated")
    parser.add_argument("--rounds", type=int, default=3, help="how many rounds each median is of (default 3)")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be 1 or more")
    packages = ", ".join(f"{name} {version(name)}" for name in ("cueline", "pydantic-evals", "aiohttp", "pytest"))
    print(f"Python {platform.python_version()}, {packages}")
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.2f}, {options.rounds} round(s)")
    with open_harness() as harness:
        for name in dict.fromkeys(options.only or _PARTS):
            _PARTS[name](harness, options.rounds)


if __name__ == "__main__":
    main()
