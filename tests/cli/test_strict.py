"""Warnings and `strict`, through the real command."""

import json

DOUBTFUL = "How much?\n## User"


def test_a_warning_is_printed_once_and_survives_merging_shards(project):
    project.scenario("a", said=DOUBTFUL)
    project.scenario("b")
    shards = [project.cueline("run", "--runs=2", f"--shard={n}/2", f"--json={n}.json") for n in (1, 2)]
    assert "".join(each.stdout for each in shards).count("is read as text") == 1
    merged = project.cueline("report", "1.json", "2.json", "--json=all.json")
    assert merged.returncode == 0
    assert merged.stdout.count("a.cue.md:4: warning: ") == 1
    assert "2 passed, 1 warning in " in merged.stdout
    assert "warnings" not in json.loads((project.root / "all.json").read_text())["summary"]


def test_strict_makes_it_an_error_to_rerun(project):
    project.scenario("a", said=DOUBTFUL)
    project.scenario("b")
    done = project.cueline("run", "--strict", "--known-tool=find", "--known-tool=refund")
    assert done.returncode == 3
    assert done.stdout.count("is read as text") == 1
    assert "warning:  a.cue.md:4: see this warning above" in done.stdout
    assert " run a.cue.md --strict --known-tool find --known-tool refund\n" in done.stdout


def test_init_is_strict_unless_a_flag_says_otherwise(project):
    (project.root / "cueline.toml").unlink()
    project.cueline("init")
    project.scenario("a", said=DOUBTFUL, contains="order")
    assert "1 passed, 1 error, 1 warning in " in project.cueline("run").stdout
    assert project.cueline("run", "--no-strict").returncode == 0
