"""Reads labelled cases, against which a judge is measured."""

from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import msgspec

from cueline.checks.meaning import Grounded, SemanticCondition, SemanticSimilar
from cueline.formats.tables import Row, read_table
from cueline.model.messages import Message, ToolCall
from cueline.model.scenario import Ask, Expect, Location, Scenario
from cueline.support.errors import Problem, ScenarioError, suggestion
from cueline.support.plain import json_text
from cueline.support.secrets import clipped

_REQUIRED = ("reply", "label")
_OPTIONAL = ("id", "kind", "category", "prompt")
_CHECKS: dict[str, type[SemanticCondition | SemanticSimilar]] = {
    "condition": SemanticCondition,
    "similar": SemanticSimilar,
}
_KINDS = (*_CHECKS, "grounded")
_LABELS = dict.fromkeys(("true", "yes", "pass", "1"), True) | dict.fromkeys(("false", "no", "fail", "0"), False)


class _Call(msgspec.Struct):
    name: str
    arguments: Any = None
    result: Any = msgspec.UNSET


@dataclass(frozen=True, slots=True)
class Case:
    """One reply, a check about meaning, and the verdict that the check should give."""

    id: str
    category: str
    prompt: str
    reply: str
    tool_calls: tuple[ToolCall, ...]
    check: SemanticCondition | SemanticSimilar | Grounded
    label: bool
    """Whether the check should pass."""
    source: Location

    def scenario(self) -> Scenario:
        """One turn, whose target is to answer with the case whose id is in its context."""
        here, check = self.source, self.check
        steps = (Ask(Message("user", self.prompt), here), Expect(check, check.name, check.detail, here))
        return Scenario(f"{here.file}::{self.id}", self.id, steps, here, settings={"context": {"case": self.id}})


def read_cases(path: Path, file: str, *, may_be_empty: bool = False) -> list[Case]:
    """Raises `ScenarioError` with the problem of every faulty row."""
    rows = read_table(path, file, _REQUIRED, may_be_empty=may_be_empty)
    if rows and not any("criterion" in row.cells or "tool_calls" in row.cells for row in rows):
        read_table(path, file, ("reply", "criterion", "label"))  # Raises, and names the missing column once.
    problems = _misspelt_columns(rows, file)
    cases: dict[str, Case] = {}
    for row in rows:
        try:
            case = case_of(row, file)
        except ValueError as error:
            problems.append(Problem(file, row.line, str(error)))
            continue
        if (first := cases.setdefault(case.id, case)) is not case:
            message = f"the id '{case.id}' is already on line {first.source.line}. Give each case its own."
            problems.append(Problem(file, row.line, message))
    if problems:
        raise ScenarioError(*problems)
    return list(cases.values())


def _misspelt_columns(rows: list[Row], file: str) -> list[Problem]:
    """Columns of the user's own are welcome, but one that is nearly ours would change the figures unnoticed."""
    problems: dict[str, Problem] = {}
    for row in rows:
        absent = [name for name in _OPTIONAL if name not in row.cells]
        for name in row.cells.keys() - {*_REQUIRED, *_OPTIONAL, *problems}:
            if near := get_close_matches(name, absent, n=1, cutoff=0.85):
                problems[name] = Problem(file, row.line, f"unknown column '{name}'. Did you mean '{near[0]}'?")
    return list(problems.values())


def case_of(row: Row, file: str) -> Case:
    """Raises `ValueError` for a faulty row."""
    kind = _text(row, "kind").strip().lower() or "condition"
    if kind not in _KINDS:
        raise ValueError(f"unknown kind '{clipped(kind)}'. {suggestion(kind, _KINDS)}")
    if (label := _text(row, "label").strip()).lower() not in _LABELS:
        raise ValueError(f"the label is '{clipped(label)}'. Write true or false, yes or no, pass or fail, 1 or 0.")
    for name in ("reply",) if kind == "grounded" else ("reply", "criterion"):
        if not _text(row, name).strip():
            raise ValueError(f"the {name} is blank, so no judge would be asked. Fill it in, or delete the row.")
    return Case(
        id=_text(row, "id").strip() or f"line {row.line}",
        category=_text(row, "category").strip().lower(),
        prompt=_text(row, "prompt"),
        reply=_text(row, "reply"),
        tool_calls=_tool_calls(row, required=kind == "grounded"),
        check=Grounded() if kind == "grounded" else _CHECKS[kind](_text(row, "criterion")),
        label=_LABELS[label.lower()],
        source=Location(file, row.line),
    )


def _tool_calls(row: Row, *, required: bool) -> tuple[ToolCall, ...]:
    """A list, or in a CSV file its JSON text."""
    cell = row.cells.get("tool_calls")
    example = 'Write a JSON list such as [{"name": "get_order", "arguments": {"id": 7}, "result": "shipped"}]'
    if cell is None or (isinstance(cell, str) and not cell.strip()):
        if not required:
            return ()
        raise ValueError(f"a grounded case needs 'tool_calls'. {example}, or [] if no tool was called.")
    try:
        calls = msgspec.convert(msgspec.json.decode(cell) if isinstance(cell, str) else cell, list[_Call])
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(f"'tool_calls' cannot be read: {error}. {example}.") from None
    if required and (missing := [call.name for call in calls if call.result is msgspec.UNSET]):
        raise ValueError(f"the call of '{clipped(missing[0])}' has no 'result'. {example}.")
    return tuple(ToolCall(call.name, call.arguments, result=call.result) for call in calls)


def _text(row: Row, name: str) -> str:
    value = row.cells.get(name)
    if isinstance(value, list | dict):
        raise ValueError(f"'{name}' holds a list or an object. Write it as one string.")
    return value if isinstance(value, str) else "" if value is None else json_text(value)
