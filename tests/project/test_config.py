import pytest

import cueline
from cueline.project.config import find_project
from cueline.project.suite import collect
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
    [entry] = collect([project], find_project([project])).unreadable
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
        find_project()


def test_ids_do_not_depend_on_the_working_folder(project, monkeypatch):
    (project / "pyproject.toml").write_text("[project]\nname = 'x'")
    (folder := project / "tests" / "chat").mkdir(parents=True)
    (folder / "a.cue.md").write_text("# SCENARIO Hi\n" + turn())
    for working_folder in (project, folder, project.parent):
        monkeypatch.chdir(working_folder)
        assert [each.id for each in collect([folder], find_project([folder])).scenarios] == ["tests/chat/a.cue.md::Hi"]


LEAK = 'always = [["Not Contains", "ok"]]\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"[cueline]\n{LEAK}", r"\[cueline\] is not read"),
        (f"[tools.cueline]\n{LEAK}", r"\[tools.cueline\] is not read"),
        (f"[tool.cuelin]\n{LEAK}", r"\[tool.cuelin\] is not read"),
        (
            f'[tool.cueline.targets.prod]\nspec = "openai:m"\n{LEAK}',
            "'always' stands in the table of the target 'prod'",
        ),
    ],
)
def test_a_setting_in_a_table_that_is_not_read_is_refused(project, text, message):
    (project / "pyproject.toml").write_text(text)
    with pytest.raises(cueline.UsageError, match=message):
        find_project()


def test_other_tools_tables_are_left_alone(project):
    (project / "pyproject.toml").write_text(f"[tool.cueline-extras]\n{LEAK}[tool.uv.sources.cueline]\npath = '.'")
    assert find_project().settings == {}


@pytest.mark.parametrize("other", ["tests/cueline.toml", "tests/chat/pyproject.toml", "pyproject.toml"])
def test_the_checks_of_a_config_that_is_not_in_force_are_not_lost(project, other):
    (folder := project / "tests" / "chat").mkdir(parents=True)
    (folder / "a.cue.md").write_text(turn())
    (project / "cueline.toml").touch()
    (project / other).write_text(f"[tool.cueline]\n{LEAK}")
    [entry] = collect([project], find_project([project])).unreadable
    assert f"the checks under 'always' in {other} would not run" in entry.reason
    assert not collect([project], find_project([project], project / "cueline.toml")).unreadable
    (project / other).write_text("[tool.cueline]\ntimeout = 5")
    assert not collect([project], find_project([project])).unreadable


def test_a_nearer_config_replaces_one_further_up(project):
    (folder := project / "tests").mkdir()
    (folder / "a.cue.md").write_text(turn())
    (folder / "cueline.toml").touch()
    (project / "cueline.toml").write_text(LEAK)
    assert len(collect([folder], find_project([folder])).scenarios) == 1


def test_a_linked_folder_is_searched_once_and_a_link_upward_is_not(project):
    for name in ("tests", "shared", "other"):
        (project / name).mkdir()
        (project / name / "a.cue.md").write_text(turn())
    for link, folder in {
        "tests/one": "shared",
        "tests/two": "shared",
        "shared/self": "shared",
        "tests/up": ".",
    }.items():
        (project / link).symlink_to(project / folder, target_is_directory=True)
    suite = collect([project / "tests"], find_project())
    assert [each.source.file for each in suite.scenarios] == ["shared/a.cue.md", "tests/a.cue.md"]
