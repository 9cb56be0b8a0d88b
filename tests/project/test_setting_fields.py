"""Everything about a setting follows from its declaration."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import cueline
from cueline.model.settings import Settings

DECLARATION = """\
    patience: int = _setting(3, "How long to wait.", bounds={"le": 9}, expects="at most 9", flag="--patience N")
    at_last: tuple["Expect", ...] = _setting((), "Checks at the end.", kind="checks", merge="add", in_files="no")
"""
USES = """
import runpy, sys
import cueline, pytest
from click.testing import CliRunner
from cueline.api import journal_keys
from cueline.api.runner import Runner
from cueline.cli import main
from cueline.formats.steps.schema import scenario_schema
from cueline.project.config import find_project
from cueline.pytest_plugin.flags import given_settings
from cueline.setting_fields import SETTINGS

def test_it(pytestconfig):
    assert given_settings(pytestconfig) == {"patience": "4"}
    assert "How long to wait. Default: 3." in CliRunner().invoke(main, ["run", "--help"]).output
    assert "'patience' must be at most 9, not 10" in CliRunner().invoke(main, ["run", "--patience", "10"]).output

    [scenario] = cueline.parse("---\\npatience: 5\\n---\\n## [USER]\\nHi\\n## [AGENT]\\n### CHECK NotEmpty")
    with pytest.raises(cueline.ScenarioError, match="cannot set 'at_last'"):
        cueline.parse("---\\nat_last: []\\n---\\n## [USER]\\nHi\\n## [AGENT]\\n### CHECK NotEmpty")
    project = find_project()
    settings = Runner(project, project.valid_settings({"at_last": ["NotEmpty"]})).settings_for(scenario)
    assert (settings.patience, len(settings.at_last), settings.at_last[0].location.line) == (5, 2, 2)
    assert dict(journal_keys._changed_settings(settings, project, live=True)).keys() == {"patience", "at_last"}

    keys = scenario_schema()["properties"]
    assert keys["patience"]["anyOf"][0] == {"type": "integer", "maximum": 9} and "at_last" not in keys
    assert "| `patience` | `--patience` | `3` | How long to wait. |" in runpy.run_path(GENERATE)["settings_page"]()
"""


def test_a_new_setting_takes_one_declaration(tmp_path):
    shutil.copytree(Path(cueline.__file__).parent, tmp_path / "src" / "cueline")
    file = tmp_path / "src" / "cueline" / "setting_fields.py"
    file.write_text(file.read_text("utf-8").replace("# fmt: on", f"{DECLARATION}# fmt: on"), "utf-8")
    generate = Path(__file__).parents[2] / "scripts" / "generate.py"
    (tmp_path / "test_uses.py").write_text(f"GENERATE = {str(generate)!r}\n{USES}", "utf-8")
    (tmp_path / "cueline.toml").write_text('patience = 1\nat_last = ["NotEmpty"]')
    ended = subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "cueline.pytest_plugin", "--cueline-patience=4", "test_uses.py"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path / "src"), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert "1 passed" in ended.stdout, ended.stdout + ended.stderr


def test_known_tools_add_up():
    assert Settings.from_layers({"known_tools": ("a",)}, {}, {"known_tools": ("b",)}).known_tools == ("a", "b")


def test_known_tools_add_up_from_a_parent(tmp_path):
    (tmp_path / "parent.yaml").write_text("known_tools: [a]")
    (tmp_path / "child.yaml").write_text("parent: parent.yaml\nknown_tools: [b]\ntest: [{type: input, text: Hi}]")
    assert cueline.load(tmp_path / "child.yaml")[0].settings["known_tools"] == ("a", "b")
