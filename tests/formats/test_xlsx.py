"""Workbooks are written with XlsxWriter, which stores them as Excel does, and with openpyxl, which does not."""

import sys
from datetime import date, datetime, time
from zipfile import ZIP_DEFLATED, ZipFile

import openpyxl
import pytest
import xlsxwriter

from cueline.formats.cases import read_cases
from cueline.formats.files import load
from cueline.formats.tables import read_table
from cueline.support.errors import ScenarioError
from tests.formats.reading import asks
from tests.support.checking import turn

MOMENT = datetime(2026, 3, 5, 14, 7, 9)


@pytest.fixture(autouse=True)
def path(tmp_path, monkeypatch):
    (tmp_path / "cueline.toml").touch()
    monkeypatch.chdir(tmp_path)
    return tmp_path / "t.xlsx"


def save(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
            if name == "Hidden":
                sheet.hide()


def cell(path, value, code):
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet().write_column(0, 0, ["x", value], book.add_format({"num_format": code}))
    return read_table(path, "t.xlsx")[0].cells["x"]


def said(path, examples="t.xlsx"):
    (file := path.with_name("s.cue.md")).write_text(f"---\nexamples: {examples}\n---\n{turn(user='{{x}}')}")
    return [asks(each)[0].input.text for each in load(file)]


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (30, "General", "30"),
        (0.1 + 0.2, "General", "0.3"),
        (-1e-7, "General", "-0.0000001"),
        (123456789012345, "General", "123456789012345"),
        (8.5, "0.00", "8.50"),
        (2.675, "0.00", "2.68"),
        (-0.001, "0.00", "0.00"),
        (0.5, "#.0#", ".5"),
        (501, "00000", "00501"),
        (0.075, "0.0%", "7.5%"),
        (-1234567.5, '"$"#,##0.00', "-$1,234,567.50"),
        (-1234, "#,##0_);[Red](#,##0)", "(1,234)"),
        (0, '_($* #,##0.00_);_($* (#,##0.00);_($* "-"??_);_(@_)', "$-"),
        (9.9, r"#,##0.00\ [$€-407]", "9.90 €"),
        (True, "General", "TRUE"),
        (" 007\r\nПривет ", "@", "007\nПривет"),
        (date(2026, 3, 5), "yyyy-mm-dd", "2026-03-05"),
        (MOMENT, "DD.MM.YY hh:mm:ss", "05.03.26 14:07:09"),
        (MOMENT, r"[$-409]dddd, mmmm\ d, yyyy;@", "Thursday, March 5, 2026"),
        (time(0, 5), "h:mm AM/PM", "12:05 AM"),
    ],
)
def test_a_cell_is_the_text_that_excel_shows(path, value, code, shown):
    assert cell(path, value, code) == shown


@pytest.mark.parametrize(
    ("value", "code", "words"),
    [
        (MOMENT, 14, "such as yyyy-mm-dd"),
        (MOMENT, 22, "such as yyyy-mm-dd"),
        (MOMENT, "[$-F800]dddd, mmmm dd, yyyy", "such as yyyy-mm-dd"),
        (4111111111111111, "General", "15 digits"),
        (MOMENT, "[$-407]d. mmmm", "cannot apply"),
        *((1.5, code, "cannot apply") for code in ("0.00E+00", "# ?/?", "[h]:mm", "#,##0,", "[<5]0;0.0", "000-000")),
        ("=1+1", "General", "no stored result"),
    ],
)
def test_a_cell_whose_text_is_not_known_is_refused(path, value, code, words):
    with pytest.raises(ValueError, match=f"the cell A2 .*{words}"):
        cell(path, value, code)


def test_a_formula_gives_its_stored_result(path):
    with xlsxwriter.Workbook(path) as book:
        (sheet := book.add_worksheet()).write_row(0, 0, ["x", "y", "z"])
        for column, result in enumerate([2, "ab", "#N/A"]):
            sheet.write_formula(1, column, "=F1", None, result)
    [row] = read_table(path, "t.xlsx")
    assert (row.cells["x"], row.cells["y"]) == ("2", "ab")
    with pytest.raises(ValueError, match="C2 shows the error #N/A"):
        row.cells["z"]


def test_an_unreadable_cell_matters_only_if_it_is_used(path):
    book = openpyxl.Workbook()
    for row in (["x", "y"], ["lamp", "=1+1"]):
        book.active.append(row)
    book.save(path)
    assert said(path) == ["lamp"]
    book.active.append(["=A2", "mug"])
    book.save(path)
    with pytest.raises(ScenarioError, match=r"row at t\.xlsx:3: the cell A3 is a formula with no stored result"):
        said(path)


def test_a_title_and_empty_rows_and_columns_are_left_out_and_merged_cells_repeat(path):
    with xlsxwriter.Workbook(path) as book:
        (sheet := book.add_worksheet()).merge_range("A1:C1", "Refunds")
        sheet.write_row("B3", [" X ", "y"])
        sheet.merge_range("B4:B6", "lamp")
        sheet.write_column("C4", ["a", " ", "b"])
        sheet.write("B900", "mug")
    assert [(row.line, dict(row.cells)) for row in read_table(path, "t.xlsx")] == [
        (4, {"x": "lamp", "y": "a"}),
        (6, {"x": "lamp", "y": "b"}),
        (900, {"x": "mug", "y": ""}),
    ]


def test_one_of_several_sheets_must_be_named(path):
    save(path, Empty=[], One=[["x"], ["lamp"]], Hidden=[["x"], ["pen"]])
    assert said(path) == ["lamp"]
    save(path, One=[["x"], ["lamp"]], Two=[["x"], ["mug"]])
    assert said(path, "t.xlsx#two") == ["mug"]
    for examples, words in {"t.xlsx": "sheets 'One', 'Two'.*#One", "t.xlsx#Twoo": "Did you mean 'Two'"}.items():
        with pytest.raises(ScenarioError, match=words):
            said(path, examples)


def test_labelled_cases_come_from_a_sheet(path):
    save(
        path,
        Notes=[["Hi"]],
        Cases=[["Reply", "Criterion", "Label"], ["Hi", "It greets.", True], ["No", "It greets.", 0]],
    )
    assert [each.label for each in read_cases(path.with_name("t.xlsx#Cases"), "t.xlsx#Cases")] == [True, False]


def test_a_workbook_that_is_damaged_empty_or_too_large(path):
    def refused(words):
        with pytest.raises(ScenarioError, match=rf"t\.xlsx:1: .*{words}"):
            read_table(path, "t.xlsx")

    refused("cannot be read")
    path.write_text("x\nlamp\n")
    refused("not a readable workbook")
    save(path, One=[["x"]])
    refused("no rows")
    with ZipFile(path, "a", ZIP_DEFLATED) as archive:
        archive.writestr("padding", bytes(10_000_001))
    refused("unpacked.*'file_bytes'")
    # A text that many cells share is stored once.
    save(path, One=[["x" * 30_000]] * 400)
    refused("unpacked.*'file_bytes'")


def test_the_missing_extra_is_named(path, monkeypatch):
    save(path, One=[["x"], ["lamp"]])
    monkeypatch.delitem(sys.modules, "cueline.formats.xlsx.sheets", raising=False)
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(ScenarioError, match=r'pip install "cueline\[xlsx\]"'):
        said(path)
