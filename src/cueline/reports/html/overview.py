"""The top of the page: the verdict, the counts, the pass rates and the plots."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime

from cueline.model.results import Report, ScenarioResult
from cueline.model.verdict import Outcome
from cueline.reports.findings import distinct_warnings
from cueline.reports.html.plots import Histogram, histogram
from cueline.reports.lines import plain_text
from cueline.reports.pass_k import pass_k_lines
from cueline.reports.terminal.summary import ending_lines, judge_lines, replay_lines, user_lines
from cueline.reports.text import counted, visible
from cueline.reports.usage import cost_lines, seconds
from cueline.support.intervals import wilson

_MOST_RATES = 4
_SHORT_COMMIT = 12


@dataclass(frozen=True)
class Rate:
    """The pass rate of a group of scenarios."""

    label: str
    passed: int
    tested: int

    @property
    def share(self) -> float:
        return self.passed / self.tested

    @property
    def interval(self) -> tuple[float, float]:
        return wilson(self.passed, self.tested)

    @property
    def percent(self) -> str:
        """Rounded down, so that 100% means all."""
        return f"{self.passed * 100 // self.tested}%"


@dataclass(frozen=True)
class Overview:
    """What the template shows above the list of scenarios."""

    outcome: str
    headline: str
    origin: list[str]
    facts: list[str]
    notices: list[str]
    warnings: list[str]
    rate: Rate | None
    rates: list[Rate]
    latency: Histogram | None
    tokens: Histogram | None


def overview(report: Report, noun: str = "scenario") -> Overview:
    """Computes the top of the page. `noun` is what the headline calls one result."""
    counts = Counter(result.outcome for result in report.scenarios)
    tested = [result for result in report.scenarios if result.outcome is not Outcome.SKIPPED]
    live = (run for result in report.scenarios for run in result.runs if not run.replayed)
    replies = [turn.reply for run in live for turn in run.turns if turn.reply]
    outcome, headline = _verdict(counts, noun)
    return Overview(
        outcome=outcome.value,
        headline=headline,
        origin=origin_facts(report),
        facts=_facts(report),
        notices=_notices(report),
        warnings=[visible(str(warning)) for warning in distinct_warnings(report.scenarios)],
        rate=_rate("All", tested) if tested else None,
        rates=_lowest_rates(tested),
        latency=histogram([reply.latency for reply in replies if reply.latency is not None], seconds),
        tokens=histogram([reply.usage.total_tokens for reply in replies if reply.usage], "{:,.0f}".format),
    )


def origin_facts(report: Report) -> list[str]:
    """The report's label, start and commit, as far as it has them."""
    facts = {
        "Label": report.label,
        "Started": report.started and _time_text(report.started),
        "Commit": report.commit and report.commit[:_SHORT_COMMIT],
    }
    return [f"{name}: {visible(value)}" for name, value in facts.items() if value]


def _time_text(started: str) -> str:
    try:
        time = datetime.fromisoformat(started)
        return f"{time.astimezone(UTC) if time.tzinfo else time:%Y-%m-%d %H:%M:%S} UTC"
    except (ValueError, OverflowError):
        return started


def _verdict(counts: Counter[Outcome], noun: str) -> tuple[Outcome, str]:
    whole = counted(counts.total(), noun)
    words = {Outcome.ERROR: "could not be tested", Outcome.UNSURE: "left the judge unsure"}
    for outcome in (Outcome.FAILED, Outcome.ERROR, Outcome.UNSURE, Outcome.PASSED):
        if counts[outcome]:
            return outcome, f"{counts[outcome]:,} of {whole} {words.get(outcome, outcome.value)}"
    return Outcome.SKIPPED, "Nothing was tested"


def _facts(report: Report) -> list[str]:
    targets = list(dict.fromkeys(visible(result.target) for result in report.scenarios if result.target))
    facts = [f"Target: {targets[0]}" if len(targets) == 1 else counted(len(targets), "target")] if targets else []
    facts.append(f"Took {seconds(report.duration)}")
    lines = (*pass_k_lines(report), *judge_lines(report), *user_lines(report), *cost_lines(report))
    return facts + [plain_text([each]).strip() for each in lines]


def _notices(report: Report) -> list[str]:
    notices = [plain_text([each]).strip() for each in (*replay_lines(report), *ending_lines(report))]
    if count := sum(result.interrupted for result in report.scenarios):
        notices.append(f"The run was stopped before {counted(count, 'scenario')} finished.")
    if report.shard:
        notices.append(f"This is shard {report.shard.index} of {report.shard.count}, not the whole suite.")
    return notices


def _lowest_rates(tested: list[ScenarioResult]) -> list[Rate]:
    """By target if there are several, and otherwise by tag."""
    by_target = len({result.target for result in tested if result.target}) > 1
    groups: defaultdict[str, list[ScenarioResult]] = defaultdict(list)
    for result in tested:
        for label in filter(None, {result.target} if by_target else set(result.tags)):
            groups[label].append(result)
    rates = [_rate(visible(label), results) for label, results in groups.items()]
    return sorted(rates, key=lambda rate: (rate.share, rate.label))[:_MOST_RATES]


def _rate(label: str, results: list[ScenarioResult]) -> Rate:
    return Rate(label, sum(result.outcome is Outcome.PASSED for result in results), len(results))
