"""Reads the file that the setting `labels` names, and adds to it. It has the format of `calibrate`'s cases."""

import codecs
import csv
import io
import os
from functools import lru_cache
from pathlib import Path
from typing import Any

from cueline.formats.cases import Case, case_of, read_cases
from cueline.formats.source import file_text
from cueline.formats.tables import Row, column_name, delimited_records, is_json_lines
from cueline.model.judging.judge import Question
from cueline.model.judging.labels import Label, LabelKey, Labels
from cueline.model.messages import Message
from cueline.support.disk import exists, is_folder, replace_file
from cueline.support.errors import Problem, ScenarioError, UsageError
from cueline.support.plain import json_text

_COLUMNS = ("kind", "criterion", "reply", "prompt", "tool_calls", "label")
_DELIMITERS = {".csv": ",", ".tsv": "\t"}


def read_labels(path: Path) -> Labels:
    """Raises `UsageError` with the line of each fault. A file that is not there yet has no labels."""
    if is_folder(path):
        raise UsageError(f"'labels' names the folder {path}. Name a file, such as labels.jsonl.")
    try:
        return _labels_in(path, _text_in(path))
    except ScenarioError as error:
        raise UsageError(f"the labels cannot be read:\n{error}") from None


def _text_in(path: Path) -> str:
    return file_text(path, str(path)) if exists(path) else ""


@lru_cache(maxsize=4)
def _labels_in(path: Path, text: str) -> Labels:
    """Cached by the file's text, since each call from Python reads the labels again."""
    by_key: dict[LabelKey, Label] = {}
    problems = []
    for case in read_cases(path, str(path), may_be_empty=True) if text.strip() else ():
        keys, line = _keys(case), case.source.line
        if len(keys) > 1 and not case.label:
            message = "this label does not say which line of its criterion is false. Give each line its own row."
            problems.append(Problem(str(path), line, message))
            continue
        for key in keys:
            if (first := by_key.setdefault(key, Label(case.label, line))).holds != case.label:
                message = f"line {first.line} gives the same question the opposite label. Delete the wrong one."
                problems.append(Problem(str(path), line, message))
    if problems:
        raise ScenarioError(*problems)
    return Labels(path.name, by_key)


def _keys(case: Case) -> list[LabelKey]:
    history = (Message("user", case.prompt),)
    return [
        LabelKey.of(Question(case.check.kind, criterion, case.reply, history=history, tool_calls=case.tool_calls))
        for criterion in case.check.criteria
    ]


def cells_for(question: Question) -> dict[str, Any] | None:
    """The row for a question, without its label. `None` if no row would be read back as that very question."""
    calls = [
        {"name": call.name, "arguments": call.arguments} | ({"result": call.result} if call.has_result else {})
        for call in question.tool_calls
    ]
    cells: dict[str, Any] = {"kind": question.kind, "criterion": "", "reply": question.reply, "prompt": question.prompt}
    if calls or question.kind == "grounded":
        cells["tool_calls"] = calls
    # A condition loses one bullet when it is read, so one that starts like a list item needs another.
    for criterion in (question.criterion, f"- {question.criterion}"):
        cells["criterion"] = criterion
        try:
            if _keys(case_of(Row(1, cells | {"label": True}), "")) == [LabelKey.of(question)]:
                return cells
        except ValueError:
            continue
    return None


def append_label(path: Path, cells: dict[str, Any], holds: bool) -> None:
    """Saves one label, in the form that the file has. Raises `UsageError`."""
    row, text = cells | {"label": holds}, _text_in(path)
    is_table = not is_json_lines(path, text) if text.strip() else path.suffix.lower() in _DELIMITERS
    try:
        if is_table:
            _add_to_table(path, text, row)
        else:
            _append(path, text, json_text(row) + "\n")
    except OSError as error:
        raise UsageError(f"cannot save the label in {path}: {error.strerror}. Name another file.") from None


def _add_to_table(path: Path, text: str, row: dict[str, Any]) -> None:
    cells = {name: value if isinstance(value, str) else json_text(value) for name, value in row.items()}
    if any("\0" in cell for cell in cells.values()):
        raise UsageError(f"{path} cannot hold the NUL character in this text. Skip it, or name a .jsonl file.")
    delimiter, numbered = delimited_records(text, str(path))
    records = [record for _, record in numbered]
    header = records[0] if records else []
    names = [column_name(cell) for cell in header]
    added = [name for name in _COLUMNS if name not in names and (name in cells or not records)]
    new = [cells.get(name, "") for name in (*names, *added)]
    if not added:
        return _append(path, text, _table_text([new], delimiter))
    if not records:
        delimiter = _DELIMITERS.get(path.suffix.lower(), ",")
    widened = [header + added, *(record + [""] * len(added) for record in records[1:]), new]
    # Without the byte-order mark, Excel takes the file for another encoding.
    return replace_file(path.resolve(), codecs.BOM_UTF8 + _table_text(widened, delimiter).encode())


def _table_text(records: list[list[str]], delimiter: str) -> str:
    # The space keeps a spreadsheet from running an agent's text as a formula. Reading removes it.
    guarded = [[f" {cell}" if cell.lstrip().startswith(tuple("=+-@")) else cell for cell in each] for each in records]
    csv.writer(text := io.StringIO(), delimiter=delimiter, quoting=csv.QUOTE_ALL).writerows(guarded)
    return text.getvalue()


def _append(path: Path, before: str, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # An editor may have left the last line without its end.
    gap = "\n" if before and not before.endswith("\n") else ""
    with path.open("ab") as file:
        file.write((gap + text).encode())
        file.flush()
        os.fsync(file.fileno())
