"""GitHub Actions: annotations on the lines that failed, and the job's summary."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from cueline.core.disk import real_path
from cueline.core.results import Report, ScenarioResult
from cueline.core.secrets import clipped
from cueline.reports.failures import explain
from cueline.reports.findings import findings, went_wrong
from cueline.reports.lines import Line, Span, line, plain_text
from cueline.reports.summary import closing_lines
from cueline.reports.text import counted, defused, one_line, visible

# GitHub keeps no more than this of a job's annotations, and drops a step's summary whole if it is larger.
_MOST_ANNOTATIONS = 50
_SUMMARY_BYTES = 1024 * 1024
_LAST_LINE_BYTES = 200
_LONGEST_EXPLANATION = 10_000
_DATA = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY = _DATA | str.maketrans({":": "%3A", ",": "%2C"})


def annotations(report: Report, root: Path) -> Iterator[str]:
    """Workflow commands, one to a line. `root` is the project's, from which the results' paths count."""
    commands = (command for result in _problems(report) for command in _annotations(result, root))
    return islice(commands, _MOST_ANNOTATIONS)


def _problems(report: Report) -> list[ScenarioResult]:
    problems = (result for result in report.scenarios if went_wrong(result) and not result.interrupted)
    return sorted(problems, key=lambda result: result.outcome.rank)


def _annotations(result: ScenarioResult, root: Path) -> Iterator[str]:
    for finding in findings(result):
        file = _in_workspace(root / finding.file)
        properties = {"file": file, "line": str(finding.line)} if file else {}
        properties["title"] = defused(one_line(clipped(f"{result.outcome.capitalize()}: {result.name}")))
        message = finding.message if file else f"{finding.file}:{finding.line}: {finding.message}"
        listed = ",".join(f"{name}={value.translate(_PROPERTY)}" for name, value in properties.items())
        yield f"::error {listed}::{defused(visible(clipped(message, 2000))).translate(_DATA)}"


def _in_workspace(file: Path) -> str | None:
    file, workspace = real_path(file), os.path.realpath(os.environ.get("GITHUB_WORKSPACE") or ".")
    return file.relative_to(workspace).as_posix() if file.is_relative_to(workspace) else None


def append_summary(report: Report) -> list[Line]:
    """Gives a warning to show if it cannot: a summary is no reason to change the exit code."""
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
