"""Profiles, defaults for variables, and the flags for one key."""

import json
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import cueline
from cueline.cli import main
from cueline.project.config import find_project, with_environment
from cueline.setting_fields import SETTINGS
from cueline.support.errors import UsageError

CONFIG = """\
target = "${CUELINE_TEST_UNSET}"
runs = 3
required = 2
always = [["Not Contains", "one"]]
context = { user = "ada", plan = "free" }

[targets.shop]
spec = "http://127.0.0.1:1/chat"
headers = { a = "1", b = "2" }

[profiles.staging]
target = "profiled_app.py:agent"
runs = 6
always = [["Not Contains", "two"]]
context = { plan = "paid" }
labels = "labels.jsonl"
targets.shop = { url = "http://127.0.0.1:2/chat", headers = { b = "3" } }

[profiles.quick]
target = "profiled_app.py:agent"
runs = 1
pass_rate = 1

[profiles.unused]
timeout = "${CUELINE_TEST_UNSET}"
"""
APP = "import json\ndef agent(messages, context, options): return json.dumps([dict(context), dict(options)])"
SCENARIO = "## [USER]\nHi\n## [AGENT]\n### CHECK Contains\nada\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    for name, text in {"cueline.toml": CONFIG, "profiled_app.py": APP, "hi.cue.md": SCENARIO}.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "labels.jsonl").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())


def command(*arguments, **env):
    return CliRunner().invoke(main, arguments, env=env, catch_exceptions=False)


def test_a_profile_merges_as_a_layer(tmp_path):
    project = find_project(profile="staging")
    settings = project.settings
    assert [(each.detail, each.location.line) for each in settings["always"]] == [("one", 4), ("two", 14)]
    assert settings["context"] == {"user": "ada", "plan": "paid"}
    assert (settings["runs"], settings["pass_rate"], "required" in settings) == (6, 2 / 3, False)
    assert settings["labels"] == str(tmp_path / "labels.jsonl")
    assert project.targets["shop"] == {"url": "http://127.0.0.1:2/chat", "headers": {"a": "1", "b": "3"}}


def test_the_flag_wins_over_the_variable_and_the_header_names_the_profile():
    assert command("run", CUELINE_PROFILE="quick").output.startswith("Profile: quick\n")
    done = command("run", "--profile", "staging", CUELINE_PROFILE="quick")
    assert (done.exit_code, done.output.splitlines()[0]) == (0, "Profile: staging")
    assert "CUELINE_TEST_UNSET" in command("run", "--profile", "", CUELINE_PROFILE="quick").output


@pytest.mark.parametrize("subcommand", ["run", "lint", "audit", "chat"])
def test_a_misspelt_profile_names_the_near_one(subcommand):
    done = command(subcommand, "--profile", "stagin")
    assert done.exit_code == 2
    assert "there is no profile 'stagin'. Did you mean 'staging'?" in done.output


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("[profiles.a]\n[profiles.b]\nrnus = 2", "the profile 'b' cannot set 'rnus'. Did you mean 'runs'?"),
        ("[profiles.a]\nruns = 0", "in the profile 'a': 'runs' must be"),
        ("[profiles]\na = 1", "each profile is a table"),
        ("[profiles.a]\ntarget = 'a:b'\nmatrix = ['c:d']", "'target' and 'matrix' cannot both be set"),
        (None, "no config was found"),
    ],
)
def test_a_bad_profile_is_refused(config, message):
    Path("cueline.toml").unlink() if config is None else Path("cueline.toml").write_text(config)
    with pytest.raises(UsageError) as raised:
        find_project(profile="a")
    assert message in str(raised.value)


def test_python_takes_a_profile(monkeypatch):
    monkeypatch.setenv("CUELINE_TEST_UNSET", "no:agent")
    assert len(cueline.assert_passes(cueline.parse(SCENARIO), profile="staging").scenarios[0].runs) == 6
    chat = cueline.Chat(profile="quick").with_prompt("Hi").should_contain("paid")
    assert not chat.run()
    assert chat.run(profile="staging")


@pytest.mark.parametrize(
    ("written", "filled"),
    [
        ("${UNSET_X:-a b}", "a b"),
        ("${EMPTY_X:-a}", "a"),
        ("${SET_X:-a}", "set"),
        ("<${UNSET_X:-}>${EMPTY_X}", "<>"),
        ("${UNSET_X:-http://localhost:80}/${SET_X}", "http://localhost:80/set"),
        ("${UNSET_X:-${SET_X}}", "set"),
        ("${SET_X:-${UNSET_X}}", "set"),
        ("${UNSET_X:-${EMPTY_X:-c}}", "c"),
    ],
)
def test_a_variable_has_a_default_as_in_a_shell(monkeypatch, written, filled):
    monkeypatch.setenv("SET_X", "set")
    monkeypatch.setenv("EMPTY_X", "")
    assert with_environment({"key": [written]}, "it") == {"key": [filled]}


@pytest.mark.parametrize(
    ("text", "value"),
    [("7", 7), ('"7"', "7"), ("007", "007"), ("null", None), ("NaN", "NaN"), ("[1e999]", "[1e999]"), ("a=b", "a=b")],
)
def test_a_value_is_json_if_it_parses(text, value):
    assert SETTINGS["context"].from_flag(["key=first", f"key={text}"]) == {"key": value}


def test_a_flag_sets_one_key_and_the_rerun_command_keeps_it():
    flags = ("--profile", "quick", "--context", "user=bob", "--context", "token=hunter2hunter2", "--option", "n=0.5")
    done = command("run", *flags, "--json", "r.json")
    reply = json.loads(Path("r.json").read_text())["scenarios"][0]["runs"][0]["turns"][0]["reply"]["text"]
    context, options = json.loads(reply)
    assert (context["user"], context["plan"], options) == ("bob", "free", {"n": 0.5})
    assert "--profile quick --option n=0.5 --context user=bob" in done.output
    assert "hunter2" not in done.output + reply
    assert "--context takes KEY=VALUE" in command("run", "--profile", "quick", "--context", "bob").output


def test_pytest_takes_the_same_flags(pytester, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTEST_PLUGINS", "cueline.pytest_plugin")
    pytester.makefile(".toml", cueline=CONFIG)
    pytester.makefile(".cue.md", hi=SCENARIO.replace("ada", '"bob", "plan": "paid"}, {"n": 2}'))
    python_test = "import cueline\ndef test_it(): cueline.assert_passes(cueline.load('hi.cue.md'))"
    pytester.makepyfile(profiled_app=APP, test_it=python_test)
    flags = ("--cueline-profile=staging", "--cueline-context=user=bob", "--cueline-option=n=2")
    (pytester.path / "labels.jsonl").touch()
    done = pytester.runpytest_subprocess(*flags, "--cueline-target=a:b", "--cueline-target=profiled_app.py:agent")
    done.assert_outcomes(passed=2)
    done.stdout.fnmatch_lines(["cueline profile: staging", "*--cueline-target is given more than once*"])
