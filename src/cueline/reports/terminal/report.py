"""What the terminal shows once a suite has run."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from cueline.model.results import Report, ScenarioResult
from cueline.model.verdict import Outcome
from cueline.reports.findings import distinct_warnings, titled, went_wrong
from cueline.reports.lines import BLANK, OUTCOME_STYLES, Line, Span, line
from cueline.reports.terminal.failures import explanation, headline, repeat_lines
from cueline.reports.terminal.summary import closing_lines
from cueline.reports.text import counted, shown_path
from cueline.support.errors import Problem


def report_lines(
    report: Report,
    root: Path | None = None,
    *,
    advice: Iterable[Line] = (),
    warned: Iterable[Problem] = (),
    all_targets: bool = False,
) -> Iterator[Line]:
    """Pass rates, what was skipped, what went wrong, warnings, any `advice`, and then the counts.

    `warned` are the warnings that were printed before the run. `all_targets` names the target of every result.
    """
    shown, results = set(warned), titled(report.scenarios, all_targets=all_targets)
    repeated = [result for result in results if result.outcome is Outcome.PASSED and result.repeats]
    for result in repeated:
        yield headline(result, root)
        yield from repeat_lines(result, root)
    skipped = [result for result in results if result.outcome is Outcome.SKIPPED]
    for result in skipped:
        yield line(*headline(result, root), f" ({result.reason})" if result.reason else "")
    if repeated or skipped:
        yield BLANK
    for first, *others in _problems(results):
        yield from explanation(first, root, shown)
        shown.update(first.warnings)
        if others:
            yield line(f"  The same error ended {counted(len(others), 'other scenario')}.")
        yield BLANK
    if warnings := [warning for warning in distinct_warnings(report.scenarios) if warning not in shown]:
        yield from problem_lines(warnings, root, warning=True)
        yield BLANK
    if unfinished := sum(result.interrupted for result in report.scenarios):
        label = Span("Interrupted", OUTCOME_STYLES[Outcome.ERROR])
        yield line(label, f": {counted(unfinished, 'scenario')} did not finish.")
    yield from advice
    yield from closing_lines(report)


def _problems(results: Iterable[ScenarioResult]) -> Iterable[list[ScenarioResult]]:
    """A bad key or a dead server is one problem, however many scenarios it stops."""
    groups: dict[object, list[ScenarioResult]] = {}
    for result in results:
        if went_wrong(result) and not result.interrupted:
            groups.setdefault((result.target, _only_error(result) or id(result)), []).append(result)
    return groups.values()


def _only_error(result: ScenarioResult) -> str | None:
    turns = [turn for run in result.runs for turn in run.turns]
    if result.outcome is not Outcome.ERROR or any(turn.reply is not None for turn in turns):
        return None
    errors = {error for error in (*(run.reason for run in result.runs), *(turn.error for turn in turns)) if error}
    if not result.runs and not result.unreadable:
        errors = {result.reason}
    return errors.pop() if len(errors) == 1 else None


def problem_lines(problems: Iterable[Problem], root: Path | None, *, warning: bool = False) -> Iterator[Line]:
    """Scenarios of one file may share a problem, which is shown once."""
    for problem in dict.fromkeys(problems):
        label = Span("warning: ", "yellow") if warning else Span("")
        yield line(f"{shown_path(problem.file, root)}:{problem.line}: ", label, problem.message)
