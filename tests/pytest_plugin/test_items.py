import json

import pytest

from cueline.cli.commands.run import command
from cueline.pytest_plugin.flags import REPORT_FLAGS, SETTING_FLAGS
from tests.support.checking import turn


def write(project, name, text):
    (project.path / name).write_text(text, encoding="utf-8")


def results(project):
    return json.loads((project.path / "out.json").read_text())["scenarios"]


def test_each_outcome_reaches_pytest_and_the_report(project, monkeypatch):
    # The one run that finds the plugin as users' runs do, beside all the other installed ones.
    monkeypatch.delenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD")
    monkeypatch.delenv("PYTEST_PLUGINS")
    write(project, "a.cue.md", f"# SCENARIO Good\n{turn()}\n-----\n# SCENARIO Bad\n{turn(body='price')}")
    write(project, "b.cue.md", "---\nskip: later\n---\n" + turn())
    write(project, "c.cue.md", "---\nxfail: known bug\n---\n" + turn(body="price"))
    write(project, "d.cue.md", turn("FunctionCall", "find"))
    write(project, "notes.md", turn())
    run = project.runpytest_subprocess("--cueline-target=bot:agent", "--cueline-json=out.json", "-ra", "--tb=line")
    run.assert_outcomes(passed=1, failed=2, skipped=1, xfailed=1)
    run.stdout.fnmatch_lines_random(
        ['*a.cue.md:15: failed: ContainsAll: the reply does not contain "price"', "SKIPPED*b.cue.md:*later"]
    )
    assert [each["outcome"] for each in results(project)] == ["passed", "failed", "skipped", "skipped", "error"]


def test_a_failure_shows_the_conversation_and_none_of_our_frames(project):
    write(project, "a.cue.md", "# SCENARIO Price: what?\n" + turn(body="price"))
    run = project.runpytest_subprocess("a.cue.md::Price: what?", "--cueline-target=bot:agent")
    run.stdout.fnmatch_lines(["*user:*Hi", "*agent:*ok", "*a.cue.md:6: ContainsAll"])
    run.stdout.no_fnmatch_line("*playing.py*")


def test_tags_are_marks_that_never_change_the_outcome(project):
    write(project, "a.cue.md", "---\ntags: [orders, xfail, skip]\n---\n" + turn(body="price"))
    write(project, "b.cue.md", turn())
    common = ("--cueline-target=bot:agent", "--strict-markers")
    project.runpytest_subprocess(*common, "-m", "orders").assert_outcomes(failed=1, deselected=1)
    project.runpytest_subprocess(*common, "--cueline-exclude-tag=orders").assert_outcomes(passed=1, deselected=1)


def test_fixtures_give_the_target_and_the_judge(project):
    write(project, "a.cue.md", turn("Condition", "It agrees"))
    project.makeconftest("""
        import bot, pytest

        @pytest.fixture(params=["agent", "wrong"])
        def cueline_target(request):
            return getattr(bot, request.param)

        @pytest.fixture
        def cueline_judge():
            return lambda question: question.reply == "ok"
    """)
    project.runpytest_subprocess().assert_outcomes(passed=1, failed=1)
    project.runpytest_subprocess("--cueline-target=bot:agent").assert_outcomes(passed=2)


def test_no_target_and_an_unreadable_file_are_explained(project):
    write(project, "a.cue.md", turn())
    write(project, "b.cue.md", turn().replace("CHECK", "CHEK"))
    run = project.runpytest_subprocess("--continue-on-collection-errors", "--cueline-json=out.json")
    run.assert_outcomes(failed=1, errors=1)
    run.stdout.fnmatch_lines_random(["b.cue.md:5: *CHECK*", "*there is no target*"])
    assert [(each["file"], each["outcome"]) for each in results(project)] == [
        ("a.cue.md", "error"),
        ("b.cue.md", "error"),
    ]


@pytest.mark.parametrize(
    "flag", [*(each.flag_names[-1] for each in SETTING_FLAGS.values()), *(f"--{name}" for name in REPORT_FLAGS)]
)
def test_each_flag_is_the_commands(flag):
    assert flag in {option for each in command.params for option in each.opts}


@pytest.mark.parametrize(
    ("config", "arguments"), [("ci.toml", ["--cueline-config=ci.toml"]), ("tests/cueline.toml", ["tests"])]
)
def test_python_tests_get_the_config_that_files_get(project, config, arguments):
    (tests := project.mkdir("tests")).joinpath("a.cue.md").write_text(turn())
    (tests / "test_it.py").write_text(
        "import cueline\n"
        "BASE = cueline.chat(lambda messages: 'ok').with_prompt('Hi').should_contain('ok')\n"
        "def test_builder(): BASE.assert_all()\n"
        "def test_file(): cueline.assert_passes(cueline.load('tests/a.cue.md'), lambda messages: 'ok')\n"
    )
    (project.path / config).write_text('always = [["Not Contains", "ok"]]')
    done = project.runpytest_subprocess("--cueline-target=bot:agent", *arguments)
    done.assert_outcomes(failed=3)
    assert done.stdout.str().count("Not ContainsAll") >= 3
