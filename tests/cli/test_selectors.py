import pytest
from click.testing import CliRunner

from cueline.cli import main

SCENARIO = "# SCENARIO {}\n## [USER]\nHow much?\n## [AGENT]\nIt costs ten.\n### CHECK Equals\nIt costs ten.\n"


@pytest.mark.parametrize("command", ["lint", "audit"])
def test_one_scenario_of_a_file_can_be_named(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.cue.md").write_text(SCENARIO.format("Price") + SCENARIO.format("Cost"))
    done = CliRunner().invoke(main, [command, "a.cue.md::Price"])
    assert (done.exit_code, "Deselected 1 scenario." in done.output) == (0, True), done.output
    done = CliRunner().invoke(main, [command, "a.cue.md::Prize"])
    assert (done.exit_code, "no scenario named 'Prize'" in done.output) == (2, True), done.output
