def test_sound_files_exit_0_and_nothing_is_called(project):
    project.scenario("good")
    done = project.cueline("lint")
    assert (done.returncode, done.stdout) == (0, "Read 1 scenario from 1 file: no errors.\n")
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
