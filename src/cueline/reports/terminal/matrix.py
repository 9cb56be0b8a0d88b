"""The table that sets the targets of a matrix side by side."""

from collections.abc import Iterator, Sequence

from cueline.analysis.compare.comparison import compare
from cueline.model.results import Report, ScenarioResult
from cueline.model.verdict import Outcome
from cueline.reports.lines import Line, Span, line
from cueline.reports.text import one_line
from cueline.reports.usage import Spent, cost_text, percentile, seconds, spent_by_target
from cueline.support.intervals import wilson

_UNKNOWN = "-"


def matrix_lines(results: Sequence[ScenarioResult], report: Report) -> Iterator[Line]:
    """A row for each target of `results`, which are those of the report's scenarios that have several targets."""
    by_target: dict[str, list[ScenarioResult]] = {}
    for result in results:
        by_target.setdefault(result.target, []).append(result)
    first = next(iter(by_target))
    spent = spent_by_target(Report.of(results))
    titles = ("Target", "Runs passed", "95% interval", "Latency p50", "Tokens", "Cost", "Against the first")
    rows = [[Span(title, "bold") for title in titles]]
    for name, own in by_target.items():
        used = spent.get(name, Spent())
        cells = (one_line(name), *_pass_rate(own), *_usage(used), cost_text(name, used, report.prices) or _UNKNOWN)
        rows.append([*map(Span, cells), Span("") if name == first else _difference(by_target[first], own)])
    widths = [max(len(cell.text) for cell in column) for column in zip(*rows, strict=True)]
    for name_cell, *figures, difference in rows:
        aligned = (Span(f"  {cell.text:>{widths[at]}}", cell.style) for at, cell in enumerate(figures, 1))
        yield line(Span(name_cell.text.ljust(widths[0]), name_cell.style), *aligned, "  ", difference)


def _pass_rate(results: Sequence[ScenarioResult]) -> tuple[str, str]:
    """Errors count as not passed, and so does a scenario that never began."""
    outcomes = [run.outcome for result in results for run in result.runs]
    outcomes += [result.outcome for result in results if not result.runs]
    passed, played = outcomes.count(Outcome.PASSED), len(outcomes) - outcomes.count(Outcome.SKIPPED)
    if not played:
        return _UNKNOWN, _UNKNOWN
    low, high = wilson(passed, played)
    return f"{passed:,}/{played:,} ({_percent(passed / played)})", f"{_percent(low)} to {_percent(high)}"


def _percent(share: float) -> str:
    """Rounding must not turn nearly all into all, or a few into none."""
    return f"{share if share in (0, 1) else min(max(share, 0.01), 0.99):.0%}"


def _usage(spent: Spent) -> tuple[str, str]:
    latency = seconds(percentile(sorted(spent.latencies), 50)) if spent.latencies else _UNKNOWN
    if spent.unmeasured == spent.replies:
        return latency, _UNKNOWN
    return latency, f"{'at least ' * bool(spent.unmeasured)}{spent.input_tokens + spent.output_tokens:,}"


def _difference(first: Sequence[ScenarioResult], other: Sequence[ScenarioResult]) -> Span:
    """What `cueline compare` would say of the two."""
    # Python tests may play one scenario against a target more than once. The last result stands.
    old, new = ({result.id: result for result in side} for side in (first, other))
    if not (ids := [id for id in old if id in new]):
        return Span("not compared", "yellow")
    comparison = compare(Report.of(old[id] for id in ids), Report.of(new[id] for id in ids))
    text, style = {
        "regressed": ("worse", "bold red"),
        "improved": ("better", "bold green"),
        "no evidence": ("within noise", ""),
        None: ("not compared", "yellow"),
    }[comparison.verdict]
    if comparison.verdict and (left_out := len(comparison.having("untested", "edited"))):
        text += f", {left_out:,} of {len(ids):,} not compared"
    return Span(f"{text}, more errors", "bold magenta") if comparison.errors_rose else Span(text, style)
