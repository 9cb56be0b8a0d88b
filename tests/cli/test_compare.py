import json

import pytest
from click.testing import CliRunner

from cueline.cli import main
from cueline.model.results import Report
from cueline.reports import json_report
from tests.support.compared import result


def test_two_agents(project):
    project.scenario("price")
    project.write("worse.py", "def agent(messages):\n    return 'No idea.'\n")
    project.cueline("run", "--runs", "5", "--json", "old.json")
    project.scenario("price", front="tags: [moved]")
    project.cueline("run", "--runs", "5", "--json", "new.json", "--target", "worse.py:agent")
    done = project.cueline("compare", "old.json", "new.json", "--markdown", "out/c.md", "--json", "c.json")
    assert done.returncode == 1
    assert "regressed  5/5 (100%)  0/5 (0%)  0.00397" in done.stdout
    assert "Targets: app.py:agent -> worse.py:agent" in done.stdout
    assert (project.root / "out/c.md").read_text().startswith("### Regressed: the suite and 1 scenario")
    assert json.loads((project.root / "c.json").read_text())["suite"]["p"] == pytest.approx(1 / 252)


@pytest.fixture
def cueline(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    replayed = result("p")
    replayed.runs[0].replayed = True
    for name, each in {"a": result("p"), "b": result("p", "b"), "replayed": replayed}.items():
        (tmp_path / name).write_text(json_report.render(Report.of([each])))
    return lambda words: CliRunner().invoke(main, ["compare", *words.split()])


def test_a_replay_is_pointed_out(cueline, tmp_path):
    done = cueline("a replayed --markdown c.md")
    assert done.exit_code == 0
    for text in (done.stdout, (tmp_path / "c.md").read_text()):
        assert "The new results were replayed" in text


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("a b", "no scenario in common"),
        ("a nowhere", "no such file"),
        ("a .", "it is a folder"),
        ("a replayed --json a", "a has the results"),
        ("a a --json c --markdown ./c", "cannot share a file"),
        ("a a --markdown new.cue.md", "is a scenario file"),
    ],
)
def test_wrong_usage(cueline, words, message):
    done = cueline(words)
    assert done.exit_code == 2
    assert message in done.stderr
