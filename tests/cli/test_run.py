import json
from importlib.metadata import version

import pytest


def test_a_pass_exits_0_and_no_path_means_the_working_folder(project):
    project.scenario("good")
    project.write("README.md", "# Notes\n")
    done = project.cueline("run")
    assert done.returncode == 0
    assert "1 passed in" in done.stdout
    assert "Passed over 1 file " in done.stdout


def test_a_failure_beats_an_error_and_is_shown_from_the_working_folder(project):
    project.scenario("suite/wrong", contains="eleven")
    project.scenario("suite/broken", said="raise")
    done = project.cueline("run", cwd="suite")
    assert done.returncode == 1
    for expected in (" wrong.cue.md:5: Contains", "How much?", "It costs ten.", "eleven", "1 failed, 1 error"):
        assert expected in done.stdout


def test_an_error_exits_3_with_the_agents_traceback(project):
    project.scenario("broken", said="raise")
    done = project.cueline("run")
    assert done.returncode == 3
    assert "ValueError: no stock" in done.stdout
    assert 'app.py", line' in done.stdout


def test_an_unreadable_file_exits_2_and_the_others_are_run_and_reported(project):
    project.write("a.cue.md", "## [USER]\nHi\n## [AGENT]\n### CHEK Equals\nx\n")
    project.scenario("b")
    done = project.cueline("run", "--json", "out/r.json", "--markdown", "out/r.md")
    assert done.returncode == 2
    assert "a.cue.md:4: " in done.stdout
    report = json.loads((project.root / "out/r.json").read_bytes())
    assert [(each["file"], each["outcome"]) for each in report["scenarios"]] == [
        ("a.cue.md", "error"),
        ("b.cue.md", "passed"),
    ]
    assert "✅ OK" in (project.root / "out/r.md").read_text(encoding="utf-8")


def test_a_transcript_is_not_taken_for_a_scenario_by_the_next_run(project):
    project.scenario("good")
    assert [project.cueline("run", "--markdown", "out.md").returncode for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("flags", [("-k", "good"), ("--tag", "quick"), ("--exclude-tag", "slow")])
def test_selection(project, flags):
    project.scenario("good", front="tags: [quick]")
    project.scenario("wrong", contains="eleven", front="tags: [slow]")
    done = project.cueline("run", *flags)
    assert done.returncode == 0
    assert "Deselected 1 scenario." in done.stdout


@pytest.mark.parametrize(
    ("flags", "runs", "outcome"), [((), 2, "failed"), (("--runs=3", "--no-keep-going"), 3, "skipped")]
)
def test_only_a_flag_that_is_given_beats_the_files_setting(project, flags, runs, outcome):
    two_turns = "eleven\n## [USER]\nAgain?\n## [AGENT]\n### CHECK Contains\ntwelve"
    project.scenario("wrong", contains=two_turns, front="runs: 2\nkeep_going: true")
    project.cueline("run", "--json", "r.json", *flags)
    [result] = json.loads((project.root / "r.json").read_bytes())["scenarios"]
    assert [run["turns"][1]["outcome"] for run in result["runs"]] == [outcome] * runs


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["empty"], "no scenario was found"),
        (["-k", "nothing"], "no scenario matches"),
        (["later.cue.md"], "every scenario is skipped"),
        (["absent.cue.md"], "absent.cue.md"),
        (["--runs", "0"], "'runs' must be"),
        (["--runs", "2", "--required", "1", "--pass-rate", "0.5"], "Keep one"),
        (["--target", "app.py:absent"], "absent"),
        (["--config", "absent.toml"], "absent.toml"),
        (["--json", "empty"], "it is a folder"),
        (["--markdown", "good.cue.md"], "is a scenario file"),
        (["--json", "r", "--markdown", "r"], "cannot share a file"),
    ],
)
def test_wrong_usage_or_nothing_to_run_says_why_and_calls_nothing(project, args, message):
    (project.root / "empty").mkdir()
    project.scenario("good")
    project.scenario("later", front="skip: not built yet")
    done = project.cueline("run", *args)
    assert done.returncode == 2
    assert message in done.stderr
    assert not (project.root / "called").exists()


def test_version_and_help(project):
    assert project.cueline("--version").stdout == f"cueline {version('cueline')}\n"
    assert "Play scenarios against an agent." in project.cueline("--help").stdout
    assert project.cueline("walk").returncode == 2


def test_a_tag_that_no_scenario_has_is_pointed_out(project):
    project.scenario("a", front="tags: [orders]")
    done = project.cueline("run", "--tag", "Orders", "--tag", "saftey")
    assert [each for each in done.stdout.split("\n") if "warning" in each] == [
        "warning: no scenario has the tag 'saftey'."
    ]
