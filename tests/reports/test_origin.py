"""A report says when it was started, from which commit, and under which label."""

import json
import re
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from click.testing import CliRunner

import cueline
from cueline.cli import main
from cueline.model.results import Report
from cueline.reports import json_report
from cueline.reports.merging import merge
from cueline.reports.reading import read_report
from cueline.support.errors import UsageError
from cueline.support.git import commit_of

SCENARIO = "## [USER]\nHi\n## [AGENT]\n### CHECK NotEmpty\n"


def git(folder, *words):
    identity = ("-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "commit.gpgsign=false")
    done = subprocess.run(["git", *identity, *words], cwd=folder, capture_output=True, text=True, check=True)
    return done.stdout.strip()


def commit(folder):
    git(folder, "commit", "--allow-empty", "-m", "x")
    return git(folder, "rev-parse", "HEAD")


def test_the_commit_is_the_one_that_git_names(tmp_path):
    (main := tmp_path / "main").mkdir()
    git(main, "init")
    assert commit_of(main) is None
    first = commit(main)
    assert commit_of(main / "deeper") == first
    git(main, "pack-refs", "--all")
    assert commit_of(main) == first
    git(main, "worktree", "add", "../linked")
    second = commit(tmp_path / "linked")
    assert (commit_of(main), commit_of(tmp_path / "linked")) == (first, second)
    git(main, "checkout", "--detach", second)
    assert commit_of(main) == second


def test_the_command_python_and_pytest_fill_in_the_fields(pytester, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTEST_PLUGINS", "cueline.pytest_plugin")
    pytester.makefile(".cue.md", hi=SCENARIO)
    pytester.makepyfile(origin_app="def agent(messages): return 'Hello'")
    pytester.makefile(".toml", cueline='target = "origin_app.py:agent"\nlabel = "usual"')
    git(pytester.path, "init")
    head, before = commit(pytester.path), datetime.now(UTC) - timedelta(milliseconds=1)

    assert CliRunner().invoke(main, ["run", "--label", "7", "--json", "a.json"]).exit_code == 0
    pytester.runpytest_subprocess("--cueline-label=nightly", "--cueline-json=b.json").assert_outcomes(passed=1)
    scenarios = cueline.parse(SCENARIO)
    reports = [read_report("a.json"), read_report("b.json"), cueline.run(scenarios), cueline.run(scenarios, label="v2")]

    assert [(each.commit, each.label) for each in reports] == [(head, each) for each in ("7", "nightly", "usual", "v2")]
    assert all(re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", each.started) for each in reports)
    times = [before, *(datetime.fromisoformat(each.started) for each in reports), datetime.now(UTC)]
    assert times == sorted(times)


def test_a_merge_keeps_the_earliest_start_and_what_the_parts_agree_on():
    early = Report.of([], started="2026-03-01T03:00:00.000+02:00", commit="a", label="one")
    late = Report.of([], started="2026-03-01T02:00:00.000Z", commit="a", label="two")
    merged = merge([("late", late), ("early", early), ("undated", Report.of([]))])
    assert (merged.started, merged.commit, merged.label) == (early.started, "a", None)


@pytest.mark.parametrize("started", ["yesterday", "2026-03-01T02:00:00", ""])
def test_a_start_that_is_no_time_is_refused(tmp_path, started):
    (file := tmp_path / "r.json").write_text(json_report.render(Report.of([], started=started)))
    assert json.loads(file.read_text())["started"] == started
    with pytest.raises(UsageError, match="'started' is"):
        read_report(file)
