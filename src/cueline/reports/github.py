"""GitHub Actions: annotations on the lines that failed or have a warning, and the job's summary."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from cueline.model.results import Report, ScenarioResult
from cueline.reports.findings import Finding, distinct_warnings, findings, titled, went_wrong
from cueline.reports.lines import Line, Span, line, plain_text
from cueline.reports.terminal.failures import explain
from cueline.reports.terminal.report import problem_lines
from cueline.reports.terminal.summary import closing_lines
from cueline.reports.text import counted, defused, one_line, visible
from cueline.support.disk import real_path
from cueline.support.errors import Problem
from cueline.support.secrets import clipped

# GitHub keeps this many annotations of each level from a step, and drops a step's summary whole if it is larger.
_MOST_ANNOTATIONS = 10
_SUMMARY_BYTES = 1024 * 1024
_LAST_LINE_BYTES = 200
_LONGEST_EXPLANATION = 10_000
_LONGEST_WARNINGS = 50_000
_DATA = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY = _DATA | str.maketrans({":": "%3A", ",": "%2C"})


def annotations(report: Report, root: Path) -> Iterator[str]:
    """Workflow commands, one to a line. `root` is the project's, from which the results' paths count."""
    errors = [
        (place, f"{result.outcome.capitalize()}: {result.name}", finding)
        for result in _problems(report)
        for place, finding in enumerate(findings(result))
    ]
    # Each scenario's first finding goes first, so that one scenario does not use up the annotations.
    for _, title, finding in sorted(errors, key=lambda error: error[0])[:_MOST_ANNOTATIONS]:
        yield _annotation("error", title, finding, root)
    warnings = list(distinct_warnings(report.scenarios))
    for warning in warnings[:_MOST_ANNOTATIONS]:
        yield _annotation("warning", "cueline", warning, root)
    over = {"more error": len(errors) - _MOST_ANNOTATIONS, "more warning": len(warnings) - _MOST_ANNOTATIONS}
    if left_out := " and ".join(counted(count, noun) for noun, count in over.items() if count > 0):
        yield f"::notice title=cueline::GitHub has no room for {left_out}. See the log or the job summary."


def _problems(report: Report) -> list[ScenarioResult]:
    problems = (result for result in titled(report.scenarios) if went_wrong(result) and not result.interrupted)
    return sorted(problems, key=lambda result: result.outcome.rank)


def _annotation(level: str, title: str, finding: Finding | Problem, root: Path) -> str:
    file = _in_workspace(root / finding.file)
    properties = {"file": file, "line": str(finding.line)} if file else {}
    properties["title"] = defused(one_line(clipped(title)))
    message = finding.message if file else f"{finding.file}:{finding.line}: {finding.message}"
    listed = ",".join(f"{name}={value.translate(_PROPERTY)}" for name, value in properties.items())
    return f"::{level} {listed}::{defused(visible(clipped(message, 2000))).translate(_DATA)}"


def _in_workspace(file: Path) -> str | None:
    file, workspace = real_path(file), os.path.realpath(os.environ.get("GITHUB_WORKSPACE") or ".")
    return file.relative_to(workspace).as_posix() if file.is_relative_to(workspace) else None


def append_summary(report: Report) -> list[Line]:
    """Adds to the job's summary. If that fails, it returns a warning to show, and the exit code stays as it is."""
    if not (name := os.environ.get("GITHUB_STEP_SUMMARY")):
        return []
    try:
        with Path(name).open("ab") as file:
            # Other commands of the same step share the file and its limit.
            file.write(_summary(report, _SUMMARY_BYTES - file.tell()))
    except OSError as error:
        return [line(Span("warning: ", "yellow"), f"cannot write the job summary to {name}: {error.strerror}.")]
    return []


def _summary(report: Report, room: int) -> bytes:
    *facts, totals = closing_lines(report)
    head = f"\n### {'✅' if report.passed else '❌'} cueline: {plain_text([totals])}\n\n"
    content = bytearray((head + (_fenced(plain_text(facts)) if facts else "")).encode())
    problems = _problems(report)
    explained = set(distinct_warnings(problems))
    if warnings := [each for each in distinct_warnings(report.scenarios) if each not in explained]:
        listed = plain_text(problem_lines(warnings, None, warning=True))
        content += _fenced(clipped(listed, _LONGEST_WARNINGS)).encode()
    for shown, result in enumerate(problems):
        section = _fenced(clipped(explain(result), _LONGEST_EXPLANATION)).encode()
        if len(content) + len(section) + _LAST_LINE_BYTES > room:
            left = counted(len(problems) - shown, "more scenario")
            content += f"{left} did not pass. The log and the report files have them all.\n".encode()
            break
        content += section
    return bytes(content) if len(content) <= room else b""


def _fenced(text: str) -> str:
    """Nothing in a code block is markup, a link or a mention, and the text has no fence long enough to close it."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}text\n{text}\n{fence}\n\n"
