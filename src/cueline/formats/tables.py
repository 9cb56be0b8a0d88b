"""Reads a table, from CSV, TSV, JSON Lines or an Excel workbook, as rows that remember their lines."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from cueline.formats.source import file_bytes, file_text
from cueline.formats.steps.json_data import read_json
from cueline.formats.yaml_data import YamlError, YamlMapping
from cueline.support.errors import Problem, ScenarioError, UsageError, missing_extra
from cueline.support.limits import OverLimit
from cueline.support.secrets import clipped

_DELIMITERS = ",;\t"
_EXCEL_HINT = re.compile(r'"?sep=([^\w\n" ])"?[,;\t ]*\n', re.I)
_IF_TITLE = "If it is a title, delete it: the column names come first."
_ONE_PER_LINE = "Each line must be one whole object, with no title above them."
_Record = tuple[int, list[str]]


@dataclass(frozen=True, slots=True)
class Row:
    """One row of a table."""

    line: int
    """Where the row starts."""
    cells: Mapping[str, Any]
    """By `column_name`. From CSV or a workbook, trimmed text, and "" if blank. From JSON Lines, any JSON value.

    Getting a workbook's cell raises `ValueError` if its text is not known.
    """
    written: Mapping[str, str] | None = None
    """How the numbers among them were spelt, so that `1.10` can stay that text."""


def column_name(written: str) -> str:
    """Normalises a column name, so that case and extra spaces do not matter."""
    return " ".join(written.split()).casefold()


def split_sheet(name: str) -> tuple[str, str | None]:
    """Splits `rows.xlsx#Refunds` into the file and the sheet."""
    found = re.fullmatch(r"(.*?\.xlsx)#([^/\\]*)", name, re.I)
    return (found[1], found[2]) if found else (name, None)


def read_table(path: Path, file: str, required: Sequence[str] = (), *, may_be_empty: bool = False) -> list[Row]:
    """Returns one or more rows with the `required` columns. Raises `ScenarioError`, with `file` as the name.

    The path of a workbook may end in `#` and the name of a sheet.
    """
    is_workbook = split_sheet(path.name)[0].lower().endswith(".xlsx")
    if not (rows := (_workbook_rows if is_workbook else _text_rows)(path, file, required)) and not may_be_empty:
        raise ScenarioError(Problem(file, 1, "this table has no rows. Add at least one."))
    return rows


def is_json_lines(path: Path, text: str) -> bool:
    """Whether a table with this name and text is JSON Lines, and not CSV."""
    return path.suffix.lower() in (".jsonl", ".ndjson", ".json") or re.match(r'\s*\{\s*"', text) is not None


def _text_rows(path: Path, file: str, required: Sequence[str]) -> list[Row]:
    text = file_text(path, file)
    if is_json_lines(path, text):
        return _json_rows(text, file, required)
    delimiter, records = delimited_records(text, file)
    return rows_of(records, delimiter, file, required) if records else []


def _workbook_rows(path: Path, file: str, required: Sequence[str]) -> list[Row]:
    try:
        from cueline.formats.xlsx.sheets import SheetCells, read_sheet
    except ImportError:
        raise ScenarioError(Problem(file, 1, str(missing_extra("a table in .xlsx", "xlsx")))) from None
    name, sheet = split_sheet(path.name)
    try:
        records = read_sheet(file_bytes(path.with_name(name), "this file"), sheet)
    except (UsageError, OverLimit) as error:
        raise ScenarioError(Problem(file, 1, str(error))) from None
    except OSError as error:
        raise ScenarioError(Problem(file, 1, f"this file cannot be read: {error.strerror}. Check its path.")) from None
    return [Row(row.line, SheetCells(row.cells)) for row in rows_of(records, "\t", file, required)] if records else []


def mapping_row(mapping: YamlMapping, line: int) -> Row:
    """Converts a YAML or JSON mapping to a row. Raises `ValueError` if a column is repeated."""
    names = [column_name(key) for key in mapping]
    if fault := _repeated(names):
        raise ValueError(fault)
    written = {column_name(key): text for key, text in mapping.written.items() if not isinstance(mapping[key], str)}
    return Row(line, dict(zip(names, mapping.values(), strict=True)), written or None)


def _json_rows(text: str, file: str, required: Sequence[str]) -> list[Row]:
    rows, problems = [], []
    # Not splitlines(), which also breaks at separators that JSON allows inside a string.
    for line, written in enumerate(text.split("\n"), 1):
        if not written.strip():
            continue
        try:
            value = read_json(written)
        except YamlError as error:
            # The reader saw one line, and counts it as the first.
            message = str(error).replace("on line 1.", "on this line.")
            raise ScenarioError(Problem(file, line, f"{message} {_ONE_PER_LINE}")) from None
        if not isinstance(value, YamlMapping):
            raise ScenarioError(Problem(file, line, f"this line is not a JSON object. {_ONE_PER_LINE}"))
        try:
            rows.append(row := mapping_row(value, line))
        except ValueError as error:
            problems.append(Problem(file, line, str(error)))
            continue
        if missing := [name for name in required if name not in row.cells]:
            problems.append(Problem(file, line, f"this row lacks {_listed(missing)}. Add what is missing."))
    if problems:
        raise ScenarioError(*problems)
    return rows


def delimited_records(text: str, file: str) -> tuple[str, list[_Record]]:
    """Returns the delimiter of a CSV text, and its records. Raises `ScenarioError`."""
    # `csv` refuses a cell of over 131,072 characters, and that limit holds for the whole process.
    usual = csv.field_size_limit(max(len(text), csv.field_size_limit()))
    try:
        return _delimited_records(text, file)
    finally:
        csv.field_size_limit(usual)


def _delimited_records(text: str, file: str) -> tuple[str, list[_Record]]:
    if hint := _EXCEL_HINT.match(text):
        # The line break stays, so that lines keep their numbers.
        text, delimiter = text[hint.end() - 1 :], hint[1]
    else:
        # csv.Sniffer is misled by the commas of prose.
        delimiter = max(_DELIMITERS, key=lambda each: _widths(text, each, file))
    return delimiter, list(_records(text, delimiter, file))


def rows_of(records: list[_Record], delimiter: str, file: str, required: Sequence[str] = ()) -> list[Row]:
    """Converts records to rows, with the first record as the header. Raises `ScenarioError`."""
    (header_line, header), *body = records
    names = [column_name(cell) for cell in header]
    # A Markdown table marks its header, so no title can be taken for it.
    if fault := _header_fault(names, body, required, may_be_title=delimiter != "|"):
        raise ScenarioError(Problem(file, header_line, fault))
    if ragged := [(line, len(cells)) for line, cells in body if len(cells) != len(names)]:
        raise ScenarioError(*(Problem(file, at, _ragged(n, len(names), header_line, delimiter)) for at, n in ragged))
    return [Row(line, {name: cell for name, cell in zip(names, cells, strict=True) if name}) for line, cells in body]


def _records(text: str, delimiter: str, file: str) -> Iterator[_Record]:
    """Yields the line number and the cells of each record that is not blank."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                # White space around a cell cannot be seen in a spreadsheet, so it is removed.
                yield line, [cell.strip() for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        message = f'this row cannot be read: {error}. Close each quote, and write a quote inside a cell as "".'
        raise ScenarioError(Problem(file, line, message)) from None


def _widths(text: str, delimiter: str, file: str) -> list[int]:
    """Counts the cells of the first two records. The second count helps when the first line is a title."""
    widths = []
    with suppress(ScenarioError):
        for _, cells in islice(_records(text, delimiter, file), 2):
            widths.append(len(cells))
    return widths


def _header_fault(names: list[str], body: list[_Record], required: Sequence[str], *, may_be_title: bool) -> str | None:
    named = [name for name in names if name]
    read_as = f"this line is read as the header, with {clipped(_listed(named))}"
    if missing := [name for name in required if name not in named]:
        return f"{read_as}, so the table lacks {_listed(missing)}. {_IF_TITLE} Otherwise add or rename a column."
    # Spreadsheets export columns that were only formatted. With no name and no content, they are left out.
    for place, name in enumerate(names):
        if not name and any(cell.strip() for _, cells in body for cell in cells[place : place + 1]):
            return f"{read_as}, so column {place + 1} has no name. {_IF_TITLE} Otherwise name or delete that column."
    if may_be_title and len(names) == 1 and (wide := next((line for line, cells in body if len(cells) > 1), None)):
        return f"{read_as}, but line {wide} has more cells. {_IF_TITLE} Otherwise put that row in quotes."
    return _repeated(named)


def _repeated(names: list[str]) -> str | None:
    if len(set(names)) == len(names):
        return None
    twice = Counter(names).most_common(1)[0][0]
    return f"the column '{twice}' is there twice. Rename or delete one."


def _ragged(found: int, wanted: int, header_line: int, delimiter: str) -> str:
    in_quotes = f"Put a cell that holds {delimiter!r} in quotes."
    escape = "Write a bar inside a cell as '\\|'." if delimiter == "|" else in_quotes
    remedy = escape if found > wanted else "Add the missing cells."
    return f"the header on line {header_line} has {wanted} columns, but this row has {found}. {remedy}"


def _listed(names: Sequence[str]) -> str:
    return ", ".join(f"'{name}'" for name in names)
