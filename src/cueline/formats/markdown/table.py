"""Reads the table below `## EXAMPLES`."""

import re

from cueline.formats.examples.rows import Table
from cueline.formats.markdown.statements import Statement, drop_trailing_decoration
from cueline.formats.source import Source
from cueline.formats.tables import rows_of
from cueline.support.errors import ScenarioError

_BAR = re.compile(r"(?<!\\)\|")
_RULE = re.compile(r":?-+:?")
_COMMENT = re.compile(r"\s*<!--(?:(?!-->).)*-->")


def read_markdown_table(statement: Statement, source: Source) -> Table | None:
    """Returns the table. If it is not usable, reports a problem and returns `None`."""
    body = drop_trailing_decoration(statement.body)
    lines = [line for line in body if line.text and not _COMMENT.fullmatch(line.text)]
    if stray := next((line for line in lines if line.fenced or not _BAR.search(line.text)), None):
        text = stray.text.strip()
        source.error(stray.number, f"'{text}' is not a row of the table. Remove it, or put '|' around it.")
        return None
    records = [(line.number, _cells(line.text)) for line in lines]
    if len(records) > 1 and not all(map(_RULE.fullmatch, records[1][1])):
        source.error(records[1][0], "a line of dashes goes below the header, as in '|---|---|'. Add it.")
        return None
    if not (written := [record for record in records[2:] if any(record[1])]):
        source.error(statement.line, "this table has no rows. Write a header, a line of dashes, and at least one row.")
        return None
    if again := next((line for line, cells in written if all("---" in c and _RULE.fullmatch(c) for c in cells)), None):
        source.error(again, "a second table starts above this line. Join the two.")
        return None
    try:
        return Table(source.file, rows_of([records[0], *written], "|", source.file))
    except ScenarioError as error:
        source.problems += error.problems
        return None


def _cells(text: str) -> list[str]:
    cells = _BAR.split(text.strip()) if "\\" in text else text.strip().split("|")
    # The bars at the two ends are optional.
    cells = cells[not cells[0] : None if cells[-1] else -1]
    return [cell.strip().replace("\\|", "|") for cell in cells]
