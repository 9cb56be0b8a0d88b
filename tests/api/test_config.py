import pytest

import cueline
from cueline.api.config import find_config
from cueline.api.suite import collect
from cueline.testing import ScriptedTarget
from tests.support.checking import played, turn


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    ("file", "header"), [("pyproject.toml", "[tool.cueline]"), ("cueline.toml", ""), ("cueline.toml", "[tool.cueline]")]
)
def test_a_keyword_beats_the_file_which_beats_the_config(project, file, header):
    (project / file).write_text(f"{header}\nruns = 2\n")
    own = "---\nruns: 3\n---\n" + turn()
    counts = [
        len(played(text, ScriptedTarget("ok"), runs=runs).runs)
        for text, runs in [(turn(), None), (own, None), (own, 4)]
    ]
    assert counts == [2, 3, 4]


def test_mappings_merge_by_key_and_take_variables(project, monkeypatch):
    monkeypatch.setenv("SHOP_LOCALE", 'd"e')
    (project / "cueline.toml").write_text('context = { locale = "${SHOP_LOCALE}", user = "bob" }')
    target = ScriptedTarget("ok")
    played("---\ncontext: {user: ada}\n---\n" + turn(), target)
    assert target.sent[0].run.context == {"locale": 'd"e', "user": "ada"}


def test_only_a_target_in_use_needs_its_variables(project):
    (project / "bot.py").write_text("def agent(messages):\n    return 'ok'\n")
    (project / "cueline.toml").write_text(
        '[targets.bot]\nspec = "bot.py:agent"\n[targets.paid]\nspec = "openai:${NO_MODEL}"\napi_key = "${NO_KEY}"'
    )
    result = played("---\ntarget: bot\n---\n" + turn(), None)
    assert (result.outcome, result.target) == ("passed", "bot")
    with pytest.raises(cueline.UsageError, match="NO_MODEL, NO_KEY"):
        played(turn(), "paid")


def test_a_file_can_name_only_a_configured_target(project):
    (project / "a.cue.md").write_text("---\ntarget: os\n---\n" + turn())
    [entry] = collect([project], find_config([project])).unreadable
    assert "must name a [tool.cueline.targets.NAME]" in entry.reason


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"run = 2", "Did you mean 'runs'"),
        (b"runs =", "not valid TOML"),
        (b"# \xe9", "not UTF-8"),
        (b"targets = 1", "is a table"),
    ],
)
def test_a_faulty_config_is_named(project, content, message):
    (project / "cueline.toml").write_bytes(content)
    with pytest.raises(cueline.UsageError, match=rf"cueline\.toml: .*{message}"):
        find_config()


def test_ids_do_not_depend_on_the_working_folder(project, monkeypatch):
    (project / "pyproject.toml").write_text("[project]\nname = 'x'")
    (folder := project / "tests" / "chat").mkdir(parents=True)
    (folder / "a.cue.md").write_text("# SCENARIO Hi\n" + turn())
    for working_folder in (project, folder, project.parent):
        monkeypatch.chdir(working_folder)
        assert [each.id for each in collect([folder], find_config([folder])).scenarios] == ["tests/chat/a.cue.md::Hi"]
