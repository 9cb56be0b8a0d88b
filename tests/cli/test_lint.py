def test_sound_files_exit_0_and_nothing_is_called(project):
    project.scenario("good")
    done = project.cueline("lint")
    assert (done.returncode, done.stdout) == (0, "good.cue.md::About good\nRead 1 scenario from 1 file: no errors.\n")
    assert not (project.root / "called").exists()


def test_every_problem_is_shown_from_the_working_folder(project):
    project.write("suite/a.cue.md", "## [USER]\nHi\n## [AGENT]\n### CHECK Equalz\nx\n### CHECK Regex\n(\n")
    project.scenario("suite/b", front="target: nowhere")
    done = project.cueline("lint", cwd="suite")
    assert done.returncode == 2
    for expected in ("\na.cue.md:4: ", "\na.cue.md:6: ", "\nb.cue.md:", "nowhere", "errors in 2 files"):
        assert expected in done.stdout


def test_a_warning_is_shown_and_is_no_error(project):
    project.write("a.cue.md", "# sk SCENARIO A\n## sk [USER]\nHi\n## [USER]\n## sk [AGENT]\n### sk CHECK NotEmpty\n")
    for command in ("lint", "run"):
        done = project.cueline(command)
        assert done.returncode == 0
        assert "a.cue.md:4: warning: " in done.stdout


def test_no_scenario_exits_2(project):
    done = project.cueline("lint")
    assert done.returncode == 2
    assert "no scenario was found" in done.stderr


def test_it_lists_what_the_selection_would_run(project):
    project.scenario("a", front="tags: [fast]\nruns: 3")
    project.scenario("b", front="tags: [fast]\nskip: not built")
    project.scenario("c", said="{{name}}")
    assert project.cueline("lint", "--tag", "fast").stdout.splitlines() == [
        "a.cue.md::About a (tags: fast; 3 runs)",
        "b.cue.md::About b (tags: fast; skipped: not built)",
        "Deselected 1 scenario.",
        "Read 2 scenarios from 3 files: no errors.",
    ]
    done = project.cueline("lint", "-q", "--exclude-tag", "fast")
    assert done.returncode == 0
    assert done.stdout.startswith("c.cue.md:2: warning: {{name}}")
    assert done.stdout.endswith("no errors, 1 warning.\n")
    assert project.cueline("lint", "-k", "nothing").returncode == 2
