"""pass^k in words."""

from collections.abc import Iterator, Sequence

from cueline.model.results import Report, ScenarioResult, pass_k
from cueline.reports.lines import Line, Span, line

_MOST_SHOWN = 5


def pass_k_lines(report: Report) -> Iterator[Line]:
    """One line for each target that has repeats."""
    targets: dict[str, list[ScenarioResult]] = {}
    for result in report.scenarios:
        if result.repeats:
            targets.setdefault(result.target, []).append(result)
    for name, results in targets.items():
        if chances := pass_k(results):
            on = f" on {name}" if len(targets) > 1 else ""
            yield line(Span(f"All of k runs pass{on}: {pass_k_text(chances)}", "dim"))


def pass_k_text(chances: Sequence[float]) -> str:
    """Such as `pass^1 90%, pass^2 80%`. A long list is thinned out, and the report's JSON has all of it."""
    last = len(chances)
    shown = range(1, last + 1) if last <= _MOST_SHOWN else [*(k for k in (1, 2, 5, 10) if k < last), last]
    return ", ".join(f"pass^{k} {_percent(chances[k - 1])}" for k in shown)


def _percent(chance: float) -> str:
    """100% means that every run passed."""
    return f"{chance if chance == 1 else min(chance, 0.99):.0%}"
