import subprocess
import sys

import msgspec
import pytest

from cueline.model.results import Report
from cueline.reports.files import FORMATS, report_files, write_reports
from cueline.support.errors import UsageError
from tests.reports.samples import check, result, run, turn

REPORT = Report.of([result(run(turn("سلام", check())))])


@pytest.mark.parametrize("format", FORMATS)
def test_writes_utf8_into_new_folders_and_leaves_no_draft(tmp_path, format):
    path = tmp_path / "new" / "folder" / "report"
    assert report_files({"json": path, "html": None}) == {"json": path}
    write_reports(REPORT, {format: path})
    assert "سلام" in path.read_text(encoding="utf-8")
    assert list(path.parent.iterdir()) == [path]


def test_json_reads_back_as_the_same_report(tmp_path):
    write_reports(REPORT, {"json": tmp_path / "r.json"})
    assert msgspec.json.decode((tmp_path / "r.json").read_bytes(), type=Report) == REPORT


@pytest.mark.parametrize(("name", "why"), [(".", "it is a folder"), ("file/r.json", "is not a folder")])
def test_a_path_that_cannot_be_written_is_refused(tmp_path, name, why):
    (tmp_path / "file").touch()
    with pytest.raises(UsageError, match=why):
        report_files({"json": tmp_path / name})
    [problem] = write_reports(REPORT, {"json": tmp_path / name})
    assert "cannot write a report" in problem


def test_the_table_of_formats_imports_nothing_heavy():
    code = "import sys, cueline.reports.files; print({'msgspec', 'asyncio', 'click'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
