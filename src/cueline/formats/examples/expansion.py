"""Makes one scenario for each row of a table, and reports which row caused a problem."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from cueline.checks.placeholders import Cell
from cueline.formats.examples.rows import Table
from cueline.formats.examples.templates import Cells, Use
from cueline.formats.source import Source
from cueline.formats.tables import Row, column_name
from cueline.model.scenario import Scenario
from cueline.support.errors import Problem, suggestion
from cueline.support.plain import json_text

_MOST_PROBLEMS = 20


def expand(
    table: Table, uses: Sequence[Use], source: Source, line: int, build: Callable[[Cells, str], Scenario | None]
) -> list[Scenario]:
    """Calls `build` with each row's cells and id suffix. `line` is the line on which the table is named."""
    columns = {use.name: column_name(use.name) for use in uses}
    if not _all_known(uses, table):
        return []
    unused = () if uses else (Problem(source.file, line, "no placeholder is used, so every row tests the same."),)
    scenarios = []
    labels: dict[str, Row] = {}
    rows_by_problem: dict[Problem, list[int]] = {}
    for number, row in enumerate(table.rows, 1):
        known_problems, label = len(source.problems), _label(row) or str(number)
        if (first := labels.setdefault(label, row)) is not row:
            source.error(line, f"the row on line {first.line} is already called '{label}'. Give each its own id.")
        elif missing := [column for column in columns.values() if column not in row.cells]:
            source.error(line, f"the cell '{missing[0]}' is missing. Add it; for empty text, write \"\".")
        elif scenario := build({name: _cell(row, column) for name, column in columns.items()}, f"[{label}]"):
            scenarios.append(replace(scenario, warnings=(*scenario.warnings, *unused)) if unused else scenario)
        for problem in source.problems[known_problems:]:
            rows_by_problem.setdefault(problem, []).append(row.line)
        del source.problems[known_problems:]
        if len(rows_by_problem) >= _MOST_PROBLEMS:
            break
    for problem, lines in rows_by_problem.items():
        more = f" and {len(lines) - 1} more" if len(lines) > 1 else ""
        message = f"for the row at {table.file}:{lines[0]}{more}: {problem.message}"
        source.problems.append(replace(problem, message=message))
    # Reports show names, so rows with the same name get the suffix of their ids.
    counts = Counter(scenario.name for scenario in scenarios)
    for scenario in scenarios:
        if counts[scenario.name] > 1:
            # Nothing else holds the scenario yet, and a copy of each would be slow for a large table.
            object.__setattr__(scenario, "name", scenario.id.removeprefix(f"{source.file}::"))
    return scenarios


def _all_known(uses: Sequence[Use], table: Table) -> bool:
    known = dict.fromkeys(name for row in table.rows for name in row.cells)
    unknown = [use for use in uses if column_name(use.name) not in known]
    for use in unknown:
        advice = suggestion(use.name.strip(), known)
        if len(known) == 1:
            advice += f" If '{next(iter(known))}' is a title above the header, delete it."
        braces = f"{{{{{use.name}}}}}"
        use.source.error(
            use.line,
            f"'{braces}' is not a column of the examples in {table.file}. {advice} "
            f"For the braces themselves, write '{{{{{braces}}}}}'.",
        )
    return not unknown


def _label(row: Row) -> str:
    for column in ("id", "case"):
        if column in row.cells and (label := " ".join(_text(row, column).split())):
            return label
    return ""


def _text(row: Row, column: str) -> str:
    value = row.cells[column]
    if value is None or isinstance(value, str):
        return value or ""
    return (row.written or {}).get(column) or json_text(value)


def _cell(row: Row, column: str) -> Cell:
    cell = Cell(_text(row, column))
    cell.value = "" if row.cells[column] is None else row.cells[column]
    return cell
