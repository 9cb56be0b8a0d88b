"""The one reader of a results file."""

import json
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from cueline.analysis.compare.pairs import UNKNOWN_INPUT
from cueline.model.results import FORMAT, Report
from cueline.model.verdict import Outcome, worst
from cueline.reports.unfinished import is_unfinished
from cueline.support.disk import is_folder
from cueline.support.errors import UsageError

_REMEDY = "Name a file written by 'cueline run --json FILE'."


def read_report(path: str | Path) -> Report:
    """Raises `UsageError`. Unknown fields are passed over, and the summary is counted anew."""
    data = _json_in(Path(path))
    if not isinstance(data, dict) or type(data.get("format")) is not int or data["format"] < 1:
        raise _unreadable(path, "it has no 'format' number")
    if data["format"] > FORMAT:
        raise _unreadable(path, f"it has format {data['format']}, and this cueline reads {FORMAT}", "Upgrade cueline.")
    _fill_in(data)
    try:
        report = msgspec.convert(data, Report)
    except msgspec.ValidationError as error:
        raise _unreadable(path, str(error)) from None
    if report.started is not None and not _is_time(report.started):
        raise _unreadable(path, f"'started' is {report.started!r}, not a time such as 2026-03-01T02:30:00.125Z")
    if is_unfinished(report):
        why = "they are unfinished, since the command that writes them is still running or stopped early"
        raise _unreadable(path, why, "Wait for it, or run it again.")
    counted = Report.of(report.scenarios)
    return msgspec.structs.replace(report, summary=counted.summary, pass_k=counted.pass_k)


def _is_time(text: str) -> bool:
    """Without a zone, it could not be ordered among the others."""
    try:
        return datetime.fromisoformat(text).tzinfo is not None
    except ValueError:
        return False


def _json_in(path: Path) -> Any:
    try:
        content = path.read_bytes()
        # Windows tools add a BOM, and PowerShell's redirection writes UTF-16.
        text = content.decode(json.detect_encoding(content))
        if text.strip():
            # Not the standard decoder: it lets in NaN and lone surrogates, which no report can write.
            return msgspec.json.decode(text)
        why = "it is empty"
    except FileNotFoundError:
        why = "there is no such file"
    except OSError as error:
        why = "it is a folder" if is_folder(path) else str(error.strerror)
    except UnicodeDecodeError:
        why = "it is not UTF-8 text"
    except msgspec.DecodeError as error:
        why = f"it is not valid JSON: {str(error).removeprefix('JSON is malformed: ')}"
    except RecursionError:
        why = "it is nested too deeply"
    raise _unreadable(path, why)


def _fill_in(data: dict[str, Any]) -> None:
    """Adds defaults for the optional fields, which files from other tools may leave out."""
    for scenario in _objects(data, "scenarios"):
        for number, run in enumerate(_objects(scenario, "runs"), 1):
            run.setdefault("number", number)
            for turn in _objects(run, "turns"):
                turn.setdefault("line", scenario.get("line"))
                turn.setdefault("input", UNKNOWN_INPUT)
                if "outcome" not in turn:
                    turn["outcome"] = _outcome_of(turn)


def _outcome_of(turn: dict[str, Any]) -> Outcome:
    given = [check.get("outcome") for check in _objects(turn, "checks")]
    own = Outcome.ERROR if turn.get("error") else Outcome.PASSED if turn.get("reply") else Outcome.SKIPPED
    return worst([own, *(outcome for outcome in Outcome if outcome in given)])


def _objects(parent: dict[str, Any], key: str) -> Iterator[dict[str, Any]]:
    """Anything of the wrong shape is left for validation, which names its place."""
    if isinstance(items := parent.get(key), list):
        yield from (item for item in items if isinstance(item, dict))


def _unreadable(path: str | Path, why: str, remedy: str = _REMEDY) -> UsageError:
    return UsageError(f"cannot read results from {path}: {why}. {remedy}")
