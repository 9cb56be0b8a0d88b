import json
import subprocess

import pytest

from cueline.project.config import Project
from cueline.project.selectors import Selectors
from cueline.project.suite import collect
from cueline.support.errors import UsageError


def scenarios(**wanted):
    return "".join(
        f"# SCENARIO {name}\n## [USER]\nHi\n## [AGENT]\n### CHECK Contains\n{text}\n" for name, text in wanted.items()
    )


def test_the_rerun_line_plays_just_the_failures_with_the_same_settings(project):
    failing = ["Refund", "It's $HOME; `a` http://b/ ::c", "Größe ##[x] \x1b"]
    project.write("cueline.toml", "")
    project.write("my tests/cueline.toml", "required = 3")  # Two runs cannot meet it, if the rerun finds this config.
    project.write("my tests/a.cue.md", scenarios(**dict.fromkeys(failing, "no"), **{"Refund twice": "ten"}))
    project.scenario("good")
    done = project.cueline("run", "--target", "app.py:agent", "--runs", "2", "--no-stop-early", "--json", "all.json")
    command = done.stdout.partition("Rerun what did not pass:\n")[2].splitlines()[0]
    assert "all.json" not in command
    assert subprocess.run(["bash", "-c", f"{command} --json r.json"], cwd=project.root, check=False).returncode == 1
    first, again = (json.loads((project.root / name).read_bytes())["scenarios"] for name in ("all.json", "r.json"))
    assert [each["id"] for each in again] == [each["id"] for each in first if each["outcome"] == "failed"]
    assert [[len(run["turns"][0]["checks"]) for run in each["runs"]] for each in again] == [[1, 1]] * 3


def test_a_name_picks_a_scenario_a_row_or_all_rows_and_a_typo_is_an_error(tmp_path):
    table = "## EXAMPLES\n| x |\n|---|\n| a |\n| b |\n"
    (file := tmp_path / "a.cue.md").write_text(scenarios(Plain="x", Rows="{{x}}") + table)

    def picked(*arguments):
        picks = Selectors(arguments)
        return [each.id.partition("::")[2] for each in collect(picks.paths, Project(tmp_path), selectors=picks).entries]

    plain, *rows = picked(str(file))
    assert picked(f"{file}::Plain") == [plain]
    assert picked(f"{file}::Rows") == rows
    assert picked(f"{file}::{rows[1]}") == rows[1:]
    assert picked(f"{file}::Plain", str(tmp_path)) == [plain, *rows]
    with pytest.raises(UsageError, match="no scenario named 'Plane'"):
        picked(f"{file}::Plain", f"{file}::Plane")


def test_on_github_the_command_annotates_and_summarises(project):
    project.scenario("bad", said="Hi\n::error::x ##[error]y", contains="no")
    summary = project.root / "summary.txt"
    env = {"GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": str(project.root.parent), "GITHUB_STEP_SUMMARY": str(summary)}
    shown = project.cueline("run", "-v", env=env).stdout
    [command] = [each for each in shown.splitlines() if each.lstrip().startswith("::") or "##[" in each]
    assert command.startswith(f"::error file={project.root.name}/bad.cue.md,line=6,")
    assert "cueline: 1 failed" in summary.read_text(encoding="utf-8")
