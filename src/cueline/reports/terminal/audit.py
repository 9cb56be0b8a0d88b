"""What the terminal shows of an audit."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from cueline.analysis.audit.results import Audit, Finding
from cueline.reports.lines import BLANK, Line, Span, line
from cueline.reports.terminal.failures import explanation
from cueline.reports.text import call_text, counted, reply_text, shown_path
from cueline.support.secrets import clipped

_SOURCES = {
    "written": "the replies written in the files",
    "target": "the agent's replies",
    "replay": "replayed replies",
}
_LABELS = {"broken_scenario": Span("BLIND ", "bold red"), "missed": Span("MISSED ", "yellow")}
_WEAK = Span("WEAK ", "bold yellow")


def audit_lines(audit: Audit, root: Path, *, verbose: bool = False) -> Iterator[Line]:
    """The findings, what was not probed, and the score. `verbose` adds the fine mutations that were missed."""
    for result in audit.unreadable:
        yield from explanation(result, root)
        yield BLANK
    findings = _by_place(each for scenario in audit.scenarios for each in scenario.findings)
    missed = _by_place(each for scenario in audit.scenarios for each in scenario.missed)
    shows_missed = verbose or audit.below_min_score
    for alike in (*findings, *(missed if shows_missed else ())):
        yield from _finding(alike, root)
    if not_probed := dict.fromkeys(each for scenario in audit.scenarios for each in scenario.not_probed):
        yield line(Span("Not probed:", "bold"))
        for each in not_probed:
            yield line(f"  {shown_path(each.file, root)}:{each.line}: {each.what}: {clipped(each.reason, 300)}")
        yield BLANK
    for scenario in audit.scenarios:
        if scenario.error:
            place = f"{shown_path(scenario.file, root)}:{scenario.line}"
            yield line(Span("INCOMPLETE ", "bold magenta"), f"{place}: {scenario.error}")

    counts = f"{counted(len(findings), 'finding')}, {len(not_probed):,} not probed"
    yield line(f"Audited {counted(len(audit.scenarios), 'scenario')} with {_SOURCES[audit.replies]}: {counts}.")
    if blind := sum(scenario.passes_when_broken for scenario in audit.scenarios):
        yield line(Span(f"{counted(blind, 'scenario')} would pass with a broken agent.", "bold red"))
    if audit.score is None:
        yield line(Span("No score: nothing could be probed from a passing reply.", "bold magenta"))
        return
    # Rounded down, so that a miss never shows as 100%.
    score = Span(f"Score {100 * audit.caught // audit.probed}%", "bold")
    more = " -v shows the rest." if missed and not shows_missed else ""
    yield line(score, f": the checks caught {audit.caught:,} of {audit.probed:,} damaged replies.{more}")
    if audit.below_min_score:
        yield line(Span(f"The score is below --min-score {audit.min_score:g}.", "bold red"))


def _by_place(findings: Iterable[Finding]) -> list[list[Finding]]:
    """Groups the findings that one edit would fix, such as those for the rows of a table."""
    groups: dict[tuple[str, int, str], list[Finding]] = {}
    for finding in findings:
        groups.setdefault((finding.file, finding.line, finding.message), []).append(finding)
    return list(groups.values())


def _finding(alike: list[Finding], root: Path) -> Iterator[Line]:
    finding = alike[0]
    times = f" ({len(alike):,} times)" if len(alike) > 1 else ""
    place = f"{shown_path(finding.file, root)}:{finding.line}"
    yield line(_LABELS.get(finding.kind, _WEAK), f"{place}: {finding.message}{times}")
    label = "written" if finding.kind == "rejects_written" else "passes"
    yield line(f"  {label:<9}{clipped(reply_text(finding.reply))}")
    for call in finding.reply.tool_calls or ():
        yield line(f"  {'':<9}calls {clipped(call_text(call))}")
    for number, text in enumerate(finding.suggestion.splitlines()):
        yield line(f"  {'' if number else 'try':<9}{text}")
    yield BLANK
