"""Reads the table below `## EXAMPLES`."""

import re
from collections.abc import Container

from cueline.checks.base import BaseCheck, as_check
from cueline.checks.filled import names_in
from cueline.checks.logic import Not
from cueline.core.errors import ScenarioError
from cueline.core.scenario import Expect, Scenario
from cueline.formats.examples.rows import Table
from cueline.formats.markdown.statements import Statement, drop_trailing_decoration
from cueline.formats.source import Source
from cueline.formats.tables import column_name, rows_of

_BAR = re.compile(r"(?<!\\)\|")
_RULE = re.compile(r":?-+:?")
_COMMENT = re.compile(r"\s*<!--(?:(?!-->).)*-->")


def read_markdown_table(statement: Statement, source: Source) -> Table | None:
    """Reports a problem and gives `None` if there is no usable table."""
    body = drop_trailing_decoration(statement.body)
    lines = [line for line in body if line.text and not _COMMENT.fullmatch(line.text)]
    if stray := next((line for line in lines if line.fenced or not _BAR.search(line.text)), None):
        source.error(
            stray.number, f"'{stray.text.strip()}' is not a row of the table. Remove it, or put '|' around it."
        )
        return None
    records = [(line.number, _cells(line.text)) for line in lines]
    if len(records) > 1 and not all(map(_RULE.fullmatch, records[1][1])):
        source.error(records[1][0], "a line of dashes goes below the header, as in '|---|---|'. Add it.")
        return None
    if not (written := [record for record in records[2:] if any(record[1])]):
        source.error(statement.line, "this table has no rows. Write a header, a line of dashes, and at least one row.")
        return None
    if again := next((line for line, cells in written if all(_RULE.fullmatch(c) and "---" in c for c in cells)), None):
        source.error(again, "a second table starts above this line. Join the two.")
        return None
    try:
        return Table(source.file, rows_of([records[0], *written], "|", source.file))
    except ScenarioError as error:
        source.problems += error.problems
        return None


def refuse_borrowed_columns(scenario: Scenario, columns: Container[str], source: Source) -> None:
    """For a scenario with no examples. A negated check on the braces of another's column could not fail."""
    for step in (*scenario.steps, *scenario.settings.get("always", ())):
        if not (isinstance(step, Expect) and _negates(as_check(step.check))):
            continue
        if name := next((name for name in names_in(step.detail) if column_name(name) in columns), None):
            source.error(
                step.location.line,
                f"'{{{{{name}}}}}' is not filled in '{scenario.name}': a table belongs to one scenario. "
                "Give it its own, or put 'examples' in the front matter. "
                "If the braces are meant, move the scenario to another file.",
            )


def _negates(check: BaseCheck) -> bool:
    return isinstance(check, Not) or any(map(_negates, check.parts))


def _cells(text: str) -> list[str]:
    cells = _BAR.split(text.strip())
    # The bars at the two ends are optional.
    cells = cells[not cells[0] : None if cells[-1] else -1]
    return [cell.strip().replace("\\|", "|") for cell in cells]
