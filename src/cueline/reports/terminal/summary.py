"""The counts that end a report."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from cueline.model.results import Judging, Report, Simulating
from cueline.model.verdict import Outcome
from cueline.reports.findings import distinct_warnings, with_several_targets
from cueline.reports.lines import OUTCOME_STYLES, Line, Span, line, plain_text
from cueline.reports.pass_k import pass_k_lines
from cueline.reports.terminal.check_counts import check_count_lines
from cueline.reports.text import counted, one_line
from cueline.reports.usage import cost_lines, usage_lines

_ORDER = (Outcome.PASSED, Outcome.FAILED, Outcome.ERROR, Outcome.UNSURE, Outcome.SKIPPED)


def tally(counts: Counter[Outcome]) -> Line:
    """Such as `3 passed, 1 failed`."""
    spans: list[Span] = []
    for outcome in _ORDER:
        if count := counts[outcome]:
            words = counted(count, "error") if outcome is Outcome.ERROR else f"{count:,} {outcome}"
            spans += [Span(", "), Span(words, OUTCOME_STYLES[outcome])]
    return line(*spans[1:])


def totals_line(report: Report) -> Line:
    """Such as `3 passed, 1 failed, 2 warnings in 0.52 s`."""
    counts = tally(Counter(result.outcome for result in report.scenarios)) or line("Nothing ran")
    if warnings := distinct_warnings(report.scenarios):
        counts = line(*counts, ", ", Span(counted(len(warnings), "warning"), "yellow"))
    return line(*counts, f" in {report.duration:.2f} s")


def replay_notice(count: int, targets: Iterable[str] = ()) -> str:
    """Says that replies were replayed, and whose. A replay that names no target takes the one recorded last."""
    names = ", ".join(f"'{one_line(name)}'" for name in sorted(set(targets)) if name)
    whose = f", recorded from {names}" if names else ""
    replayed = f"Replies were replayed from recordings in {counted(count, 'scenario')}{whose}."
    return f"{replayed} That does not test today's agent."


def replay_lines(report: Report) -> Iterator[Line]:
    if targets := [result.target for result in report.scenarios if result.replayed]:
        yield line(Span(replay_notice(len(targets), targets), "yellow"))


def ending_lines(report: Report) -> Iterator[Line]:
    """Counts the replies that were cut off, refused or filtered, which a pass would otherwise hide."""
    turns = (turn for result in report.scenarios for run in result.runs for turn in run.turns)
    endings = Counter(turn.reply.ending for turn in turns if turn.reply and turn.reply.ending)
    words = {"cut_off": "cut off at the token limit", "refused": "refused", "filtered": "filtered"}
    if endings:
        listed = ", ".join(f"{count:,} {words[each]}" for each, count in endings.items())
        yield line(Span(f"Replies: {listed}", "yellow"))


def judge_lines(report: Report) -> Iterator[Line]:
    tallies = [run.judging for result in report.scenarios for run in result.runs if run.judging]
    if any(each.verdicts or each.labelled for each in tallies):
        yield line(Span(judge_text(tallies), "dim"))


def judge_text(tallies: Sequence[Judging]) -> str:
    """Such as `Judge: 12 verdicts, 4 from the cache`."""
    facts = [counted(sum(each.verdicts for each in tallies), "verdict")]
    if labelled := sum(each.labelled for each in tallies):
        facts.append(f"{counted(labelled, 'label')} used in its place")
    if cached := sum(each.cached for each in tallies):
        facts.append(f"{cached:,} from the cache")
    if cascades := [each for each in tallies if each.escalated is not None]:
        escalated, asked = sum(each.escalated or 0 for each in cascades), sum(each.verdicts for each in cascades)
        facts.append(f"{escalated:,} ({escalated / asked:.0%}) needed the second judge")
    if tokens := sum(each.input_tokens + each.output_tokens for each in tallies):
        facts.append(counted(tokens, "token"))
    return f"Judge: {', '.join(facts)}"


def user_lines(report: Report) -> Iterator[Line]:
    if tallies := [run.simulating for result in report.scenarios for run in result.runs if run.simulating]:
        yield line(Span(user_text(tallies), "dim"))


def user_text(tallies: Sequence[Simulating]) -> str:
    """Such as `Simulated user: 6 model calls, 900 tokens`."""
    tokens = sum(each.input_tokens + each.output_tokens for each in tallies)
    calls = counted(sum(each.calls for each in tallies), "model call")
    return f"Simulated user: {calls}" + (f", {counted(tokens, 'token')}" if tokens else "")


def target_lines(report: Report) -> Iterator[Line]:
    """The table of targets, if any scenario has several."""
    if results := with_several_targets(report.scenarios):
        from cueline.reports.terminal.matrix import matrix_lines

        yield from matrix_lines(results, report)


def closing_lines(report: Report) -> Iterator[Line]:
    """The notices, the usage and the cost, and last the totals."""
    yield from check_count_lines(report)
    for part in (replay_lines, ending_lines, pass_k_lines, usage_lines, judge_lines, user_lines, cost_lines):
        yield from part(report)
    yield from target_lines(report)
    yield totals_line(report)


def totals(report: Report) -> str:
    """The closing lines as plain text."""
    return plain_text(closing_lines(report))
