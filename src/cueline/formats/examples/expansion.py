"""Makes one scenario for each row of a table, and reports which row caused a problem."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from cueline.formats.examples.cells import cell_of, column_of
from cueline.formats.examples.rows import Table
from cueline.formats.examples.templates import Cells, Use
from cueline.formats.source import Source
from cueline.formats.tables import Row
from cueline.model.scenario import Scenario
from cueline.support.errors import Problem, suggestion

_MOST_PROBLEMS = 20


def expand(
    table: Table, uses: Sequence[Use], source: Source, line: int, build: Callable[[Cells, str], Scenario | None]
) -> list[Scenario]:
    """Calls `build` with each row's cells and id suffix. `line` is the line on which the table is named."""
    names = dict.fromkeys(use.name for use in uses)
    if not _all_known(uses, table):
        return []
    unused = () if uses else (Problem(source.file, line, "no placeholder is used, so every row tests the same."),)
    scenarios = []
    labels: dict[str, Row] = {}
    rows_by_problem: dict[Problem, list[int]] = {}
    for number, row in enumerate(table.rows, 1):
        known_problems = len(source.problems)
        with source.reporting(line):
            label = _label(row) or str(number)
            if (first := labels.setdefault(label, row)) is not row:
                raise ValueError(f"the row on line {first.line} is already called '{label}'. Give each its own id.")
            cells = {name: cell_of(row, name) for name in names}
        if len(source.problems) == known_problems and (scenario := build(cells, f"[{label}]")):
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
    unknown = [use for use in uses if not column_of(use.name, known)]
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
        if column in row.cells and (label := " ".join(cell_of(row, column).split())):
            return label
    return ""
