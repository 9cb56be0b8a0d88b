import json
import sys

import pytest
from click.testing import CliRunner

from cueline.cli import main


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)
    (tmp_path / "cueline.toml").touch()
    return tmp_path


@pytest.fixture
def log(folder):
    """Writes rows as JSON Lines. A text is written as it is."""

    def write(*rows, name="log.jsonl"):
        lines = [row if isinstance(row, str) else json.dumps(row) for row in rows]
        (folder / name).write_text("".join(f"{line}\n" for line in lines), "utf-8")
        return name

    return write


@pytest.fixture
def command():
    return lambda *words: CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
