"""Reads one sheet of a workbook as the texts that Excel shows."""

import re
import warnings
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping
from contextlib import closing
from datetime import date, time, timedelta
from io import BytesIO
from typing import Any
from xml.etree.ElementTree import iterparse
from zipfile import ZipFile

from openpyxl import load_workbook
from openpyxl.utils import get_column_letter, range_boundaries
from openpyxl.utils.escape import unescape

from cueline.formats.xlsx.number_formats import date_text, number_text
from cueline.support.errors import UsageError, suggestion
from cueline.support.limits import OverLimit, limits, or_raise
from cueline.support.plain import clean_text

_NEVER_CALCULATED = re.compile(rb'fullCalcOnLoad="(?:1|true)"')


class Unreadable(str):
    """Stands for a cell whose text is not known, and says why. It is an error only if the cell is used."""


class SheetCells(Mapping[str, str]):
    """The cells of one row. Getting an unreadable one raises `ValueError`."""

    def __init__(self, cells: Mapping[str, str]) -> None:
        self._cells = cells

    def __getitem__(self, column: str) -> str:
        if isinstance(text := self._cells[column], Unreadable):
            raise ValueError(str(text))
        return text

    def __contains__(self, column: object) -> bool:
        return column in self._cells

    def __iter__(self) -> Iterator[str]:
        return iter(self._cells)

    def __len__(self) -> int:
        return len(self._cells)


_Grid = dict[int, dict[int, str]]
"""The cells that are not blank, by row and column, counted from 1."""


def read_sheet(content: bytes, name: str | None) -> list[tuple[int, list[str]]]:
    """Returns the number and the cells of the header and each row below it. Raises `UsageError` or `OverLimit`."""
    try:
        with ZipFile(BytesIO(content)) as archive, warnings.catch_warnings():
            # openpyxl warns of the features that it would lose if it saved the file.
            warnings.filterwarnings("ignore", module="openpyxl")
            _require_small(sum(each.file_size for each in archive.infolist()))
            is_calculated = not _NEVER_CALCULATED.search(archive.read("xl/workbook.xml"))
            with closing(load_workbook(BytesIO(content), read_only=True, data_only=True, keep_links=False)) as book:
                sheet = _chosen(book.worksheets, name)
                formulas, merged = _formulas_and_merged_ranges(sheet)
                grid = _without_title(_grid(sheet, formulas, is_calculated=is_calculated))
    except (UsageError, OverLimit):
        raise
    except Exception as error:  # For a damaged file, zipfile, the XML parser and openpyxl raise errors of any type.
        raise UsageError(
            f"this is not a readable workbook ({error}). Save it from Excel as .xlsx, with no password."
        ) from None
    for text in next(iter(grid.values()), {}).values():
        if isinstance(text, Unreadable):
            raise UsageError(f"in the header, {text}")
    width = max((max(cells) for cells in grid.values()), default=0)
    _require_small(width * len(grid))
    _fill_merged(grid, merged, width)
    _require_small(sum(len(text) for cells in grid.values() for text in cells.values()))
    return [(row, [cells.get(column, "") for column in range(1, width + 1)]) for row, cells in grid.items()]


def _require_small(size: int) -> None:
    if size > (most := limits().file_bytes):
        raise OverLimit(f"unpacked, this workbook is over {most:,} bytes. Make it smaller, {or_raise('file_bytes')}")


def _chosen(sheets: list[Any], name: str | None) -> Any:
    for sheet in sheets:
        # Some programs state a wrong size, and openpyxl would stop reading there.
        sheet.reset_dimensions()
    if name is not None:
        if named := [each for each in sheets if each.title.casefold() == name.casefold()]:
            return named[0]
        raise UsageError(f"there is no sheet '{name}'. {suggestion(name, (each.title for each in sheets))}")
    visible = [each for each in sheets if each.sheet_state == "visible"]
    filled = [each for each in visible if any(value is not None for row in each.values for value in row)]
    if len(filled) > 1:
        titles = ", ".join(f"'{each.title}'" for each in filled)
        raise UsageError(f"this workbook has the sheets {titles}. Add one to the path, as in .xlsx#{filled[0].title}")
    return (filled or visible)[0]


def _formulas_and_merged_ranges(sheet: Any) -> tuple[set[str], list[Any]]:
    """openpyxl tells neither when it reads values row by row. Its other mode makes an object for each merged cell."""
    formulas, merged = set(), []
    with sheet._get_source() as source:
        for _, element in iterparse(source):
            if element.tag.endswith("}c") and element.find("{*}f") is not None:
                formulas.add(element.get("r", ""))
            elif element.tag.endswith("}mergeCell"):
                merged.append(range_boundaries(element.attrib["ref"]))
            elif element.tag.endswith("}row"):
                element.clear()
    return formulas, merged


def _grid(sheet: Any, formulas: set[str], *, is_calculated: bool) -> _Grid:
    grid: _Grid = {}
    size = 0
    for row, cells in enumerate(sheet.iter_rows(), 1):
        _require_small(size := size + len(cells) + 1)
        for column, cell in enumerate(cells, 1):
            if cell.value is None and not formulas:
                continue
            place = f"{get_column_letter(column)}{row}"
            try:
                if place in formulas:
                    _require_result(cell, is_calculated=is_calculated)
                text = _shown(cell)
            except ValueError as error:
                text = Unreadable(f"the cell {place} {error}")
            if text:
                _require_small(size := size + len(text))
                grid.setdefault(row, {})[column] = text
    return grid


def _require_result(cell: Any, *, is_calculated: bool) -> None:
    # A library that writes a formula stores no result, or 0. A result that is empty text has the type "str".
    if (cell.value is None and cell.data_type != "str") or (cell.value == 0 and not is_calculated):
        raise ValueError("is a formula with no stored result. Open the file in Excel and save it, or type the value.")


def _shown(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if cell.data_type == "e":
        raise ValueError(f"shows the error {value}. Correct it.")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return number_text(value, cell.number_format)
    if isinstance(value, date | time | timedelta):
        return date_text(value, cell.number_format).strip()
    return clean_text(unescape(value)).replace("\r\n", "\n").strip()


def _without_title(grid: _Grid) -> _Grid:
    """In a table of several columns, the header is the first row that has several cells."""
    header = next((row for row, cells in grid.items() if len(cells) > 1), 0)
    return {row: cells for row, cells in grid.items() if row >= header}


def _fill_merged(grid: _Grid, merged: list[Any], width: int) -> None:
    """Below the header, a merged cell is the value of each row and column that it covers."""
    rows, size = list(grid), 0
    for left, top, right, bottom in merged:
        if rows and top > rows[0] and (text := grid.get(top, {}).get(left)):
            columns = [each for each in range(left, min(right, width) + 1) if each in grid[rows[0]]]
            for row in rows[bisect_left(rows, top) : bisect_right(rows, bottom)]:
                _require_small(size := size + len(columns) + 1)
                grid[row] |= dict.fromkeys(columns, text)
