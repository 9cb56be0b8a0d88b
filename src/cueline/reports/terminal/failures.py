"""Explains a scenario that did not pass: each turn of the conversation, with the checks that it did not meet."""

from collections.abc import Container, Hashable, Iterator
from pathlib import Path

from cueline.model.messages import Message
from cueline.model.results import SIMULATION_ENDING, CheckResult, RunResult, ScenarioResult, TurnResult
from cueline.model.verdict import Outcome
from cueline.reports.findings import FINE, problem_counts, rate_text
from cueline.reports.lines import BLANK, OUTCOME_STYLES, Line, Span, line, plain_text
from cueline.reports.text import call_text, input_text, reply_text, shown_path, simulated_text, visible
from cueline.support.errors import Problem
from cueline.support.secrets import clipped

_LABEL_WIDTH = 9
# A runaway reply must not push the reason off the screen. The report files have it whole.
_LONGEST_MESSAGE = 4000
_LONGEST_BESIDE_DIFF = 100


def explain(result: ScenarioResult, root: Path | None = None) -> str:
    """Why a scenario did not pass, as plain text. With the project's `root`, paths start at the working folder."""
    return plain_text(explanation(result, root))


def explanation(result: ScenarioResult, root: Path | None = None, shown: Container[Problem] = ()) -> Iterator[Line]:
    """The lines of `explain`. For a warning that was `shown` already, only its place is given."""
    if result.unreadable:
        yield from _problems(result, root)
        return
    yield headline(result, root)
    if result.reason:
        yield from labelled_lines("reason", result.reason)
    for warning in result.warnings:
        message = "see this warning above" if warning in shown else warning.message
        yield from labelled_lines("warning", f"{shown_path(warning.file, root)}:{warning.line}: {message}", "yellow")
    yield from repeat_lines(result, root)
    for alike in _kinds_of_failure(result.runs):
        if result.repeats:
            others = f", and {len(alike) - 1} more like it" if len(alike) > 1 else ""
            yield BLANK
            yield line("  ", Span(f"Run {alike[0].number}{others}:", "bold"))
        yield from _run(alike[0], result.file, root)


def headline(result: ScenarioResult, root: Path | None = None) -> Line:
    """The outcome, the place and the name of a scenario."""
    outcome = Span(result.outcome.upper(), OUTCOME_STYLES[result.outcome])
    return line(outcome, f" {shown_path(result.file, root)}:{result.line}: ", Span(result.name, "bold"))


def repeat_lines(result: ScenarioResult, root: Path | None = None) -> Iterator[Line]:
    """The pass rate and the most frequent problems, if the scenario ran more than once."""
    if result.repeats:
        yield from labelled_lines("runs", "\n".join([rate_text(result.repeats), *problem_counts(result, root)]))


def _problems(result: ScenarioResult, root: Path | None) -> Iterator[Line]:
    file = shown_path(result.file, root)
    yield line(Span("UNREADABLE", OUTCOME_STYLES[Outcome.ERROR]), f" {file}")
    for problem in result.reason.split("\n"):
        if problem.startswith(f"{result.file}:"):
            problem = file + problem.removeprefix(result.file)
        yield line(problem)


def _kinds_of_failure(runs: list[RunResult]) -> list[list[RunResult]]:
    kinds: dict[Hashable, list[RunResult]] = {}
    for run in runs:
        if run.outcome not in FINE:
            kinds.setdefault(_kind(run), []).append(run)
    return list(kinds.values())


def _kind(run: RunResult) -> Hashable:
    """Where and how it went wrong. Reasons quote the reply, which differs each time, so they are left out."""
    errors = ((0, run.reason), *((turn.line, turn.error or "") for turn in run.turns))
    # A simulation takes another number of turns each time, so the place is the line, and not the turn.
    checks = frozenset((turn.line, at.line, at.outcome) for turn in run.turns for at in turn.checks)
    return checks, frozenset((line, error.partition(":")[0]) for line, error in errors)


def _run(run: RunResult, file: str, root: Path | None) -> Iterator[Line]:
    for turn in run.turns:
        place = f"{shown_path(file, root)}:{turn.line}"
        if turn.reply is None and turn.error is None:
            yield line(_label("not run", "dim"), Span(f"{place}: {clipped(input_text(turn.input), 60)}", "dim"))
            continue
        yield from _exchange(turn)
        if turn.error is not None:
            yield from _error(f"{place}: {turn.error}", turn.traceback)
        for check in turn.checks:
            if check.outcome not in FINE:
                yield from _check(check, shown_path(check.file or file, root))
            elif check.name == SIMULATION_ENDING:
                yield from _message("ended", check.reason)
    if run.reason:
        yield from _error(run.reason, run.traceback)


def _exchange(turn: TurnResult) -> Iterator[Line]:
    for message in (*turn.before, turn.input):
        role = message.role if isinstance(message, Message) else "input"
        yield from _message("agent" if role == "assistant" else role, input_text(message))
    if turn.simulated:
        yield line(_label("", "dim"), Span(f"({simulated_text(turn)})", "dim"))
    if turn.reply is None:
        return
    for call in turn.reply.tool_calls or ():
        yield from _message("calls", call_text(call))
    # A prohibition may have failed on it.
    if turn.reply.thinking:
        yield from _message("thinking", turn.reply.thinking)
    yield from _message("agent", reply_text(turn.reply))
    if turn.written and turn.outcome is not Outcome.PASSED:
        yield from _message("written", turn.written)


def _check(check: CheckResult, file: str) -> Iterator[Line]:
    yield line(_label(check.outcome, OUTCOME_STYLES[check.outcome]), f"{file}:{check.line}: ", Span(check.name, "bold"))
    # These would repeat two long texts, where the diff shows what matters in them.
    diff_says_all = check.differences and check.name.startswith("Equals") and len(check.reason) > _LONGEST_BESIDE_DIFF
    if check.detail and not diff_says_all:
        yield from _message("  check", check.detail)
    if check.reason and not diff_says_all:
        yield from labelled_lines("  reason", check.reason)
    if check.differences:
        from cueline.reports.terminal.diff import diff_lines

        for number, each in enumerate(diff_lines(check.differences)):
            yield line(_label("" if number else "  diff", "cyan"), *each)


def _error(message: str, traceback: str | None) -> Iterator[Line]:
    yield from labelled_lines("error", message, OUTCOME_STYLES[Outcome.ERROR])
    if traceback:
        yield from labelled_lines("", traceback.rstrip())


def _message(label: str, text: str) -> Iterator[Line]:
    return labelled_lines(label, clipped(text, _LONGEST_MESSAGE))


def labelled_lines(label: str, text: str, style: str = "cyan") -> Iterator[Line]:
    """Later lines are indented past the labels, so that a reply cannot pose as one of ours."""
    for number, each in enumerate(visible(text).split("\n")):
        yield line(_label("" if number else label, style), each)


def _label(label: str, style: str) -> Span:
    return Span(f"  {label + ':' if label else '':<{_LABEL_WIDTH}} ", style)
