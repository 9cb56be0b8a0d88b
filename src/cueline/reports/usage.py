"""What a suite took: time, tokens and money. A replayed run called nothing, so it does not count."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import ceil

from cueline.model.results import Price, Report
from cueline.reports.findings import with_several_targets
from cueline.reports.lines import Line, Span, line


@dataclass(slots=True)
class Spent:
    """The time and the tokens of one target's replies."""

    latencies: list[float] = field(default_factory=list)
    input_tokens: int = 0
    output_tokens: int = 0
    replies: int = 0
    unmeasured: int = 0
    """Replies that did not reveal their tokens."""


def spent_by_target(report: Report) -> dict[str, Spent]:
    """What each target took, by its name."""
    targets: dict[str, Spent] = {}
    for result in report.scenarios:
        for reply in (turn.reply for run in result.runs if not run.replayed for turn in run.turns if turn.reply):
            spent = targets.get(result.target) or targets.setdefault(result.target, Spent())
            spent.replies += 1
            if reply.latency is not None:
                spent.latencies.append(reply.latency)
            if reply.usage is None:
                spent.unmeasured += 1
            else:
                spent.input_tokens += reply.usage.input_tokens
                spent.output_tokens += reply.usage.output_tokens
    return targets


def usage_lines(report: Report) -> Iterator[Line]:
    """The latency and the tokens of each target."""
    targets = spent_by_target(report)
    # Also if only one of them replied.
    several = len(targets) > 1 or with_several_targets(report.scenarios)
    for name, spent in targets.items():
        of = f" of {name}" if several else ""
        if times := sorted(spent.latencies):
            percents = (50, 95, 99) if len(times) >= 100 else (50, 95)  # With fewer, p99 is the maximum.
            figures = [f"p{percent} {seconds(percentile(times, percent))}" for percent in percents]
            text = f"{', '.join(figures)}, max {seconds(times[-1])}" if len(times) > 1 else seconds(times[0])
            yield line(Span(f"Latency{of}: {text}", "dim"))
        if spent.unmeasured < spent.replies:
            gap = f" (not reported for {spent.unmeasured:,} of {spent.replies:,} replies)" if spent.unmeasured else ""
            yield line(Span(f"Tokens{of}: {spent.input_tokens:,} in, {spent.output_tokens:,} out{gap}", "dim"))


def costs_of(report: Report) -> tuple[list[tuple[str, float]], list[str]]:
    """The cost of each target, the judge and the simulated user, and in words what could not be priced."""
    costs: list[tuple[str, float]] = []
    gaps: list[str] = []
    for name, spent in spent_by_target(report).items():
        if (price := _price_of(name, report.prices)) is None:
            gaps.append(f"no price for {name}")
            continue
        if spent.unmeasured:
            gaps.append(f"no tokens reported for {spent.unmeasured:,} of {spent.replies:,} replies of {name}")
        if spent.unmeasured < spent.replies:
            costs.append((name, price.of(spent.input_tokens, spent.output_tokens)))
    live = [run for result in report.scenarios for run in result.runs if not run.replayed]
    for name in ("judge", "user"):
        tallies = [tally for run in live if (tally := run.judging if name == "judge" else run.simulating)]
        tokens = sum(each.input_tokens for each in tallies), sum(each.output_tokens for each in tallies)
        if any(tokens) and name in report.prices:
            costs.append((name, report.prices[name].of(*tokens)))
        elif any(tokens):
            gaps.append(f"no price for the {name}")
    return costs, gaps


def cost_lines(report: Report) -> Iterator[Line]:
    """The cost, if any price is set. It names what could not be priced."""
    if not report.prices:
        return
    costs, gaps = costs_of(report)
    if costs or gaps:
        total = ("at least " if gaps else "") + money(sum(cost for _, cost in costs)) if costs else "unknown"
        parts = [f"{name} {money(cost)}" for name, cost in costs] * (len(costs) > 1) + gaps
        yield line(Span(f"Cost: {total}" + (f" ({', '.join(parts)})" if parts else ""), "dim"))


def cost_text(target: str, spent: Spent, prices: Mapping[str, Price]) -> str | None:
    """What one target cost, if its price and any of its tokens are known."""
    if (price := _price_of(target, prices)) is None or spent.unmeasured == spent.replies:
        return None
    return "at least " * bool(spent.unmeasured) + money(price.of(spent.input_tokens, spent.output_tokens))


def _price_of(target: str, prices: Mapping[str, Price]) -> Price | None:
    """Under pytest, the id of a fixture's parameter follows the target's name in brackets."""
    return prices.get(target) or prices.get(target.partition("[")[0])


def money(amount: float) -> str:
    """Without a currency, since prices have none."""
    if 0 < amount < 0.0001:
        return "under 0.0001"
    return f"{amount:,.2f}" if amount >= 1 else f"{amount:.4f}"


def percentile(ordered: Sequence[float], percent: int) -> float:
    """By nearest rank, so that it is a value that was really measured."""
    return ordered[ceil(len(ordered) * percent / 100) - 1]


def seconds(value: float) -> str:
    if value < 0.9995:
        return f"{value * 1000:.{0 if value >= 0.01 else 1}f} ms"
    return f"{value:.2f} s" if value < 60 else f"{round(value) // 60} min {round(value) % 60} s"
