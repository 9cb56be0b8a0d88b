import json
import os
import re
import signal
import time
from contextlib import suppress

import pytest

SPELLED_OUT = r"[/red] :smile: \x1b[2J\x1b]0;title\x07"


def on_a_terminal(project, *args, env=None):
    ours, theirs = os.openpty()
    with project.start(*args, stdout=theirs, env=env), os.fdopen(ours, "rb", buffering=0) as terminal:
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # How Linux says that the other end has closed.
            while chunk := terminal.read(4096):
                shown += chunk
    return shown.decode()


@pytest.mark.parametrize("encoding", ["utf-8", "ascii"])
def test_a_terminal_gets_progress_and_colour_but_no_markup_from_the_agent(project, encoding):
    project.scenario("odd", said="markup")
    shown = on_a_terminal(project, "run", env={"PYTHONIOENCODING": encoding})
    assert "1/1" in shown
    assert "\x1b[31m\x1b[1mFAILED" in shown
    assert SPELLED_OUT in shown
    assert "\x1b[2J" not in shown


def test_what_the_agent_prints_has_a_line_of_its_own_and_the_progress_line_is_erased(project):
    project.scenario("good")
    (project.root / "noisy.py").write_text("def agent(messages):\n    print('a', 'note')\n    return 'No.'\n")
    shown = on_a_terminal(project, "run", "--target", "noisy.py:agent")
    assert re.search(r"0/1[^\r]*\r +\ra note\r\n", shown)
    assert re.search(r"1/1[^\r]*\r +\r", shown)


def test_what_threads_print_appears_once_and_whole(project):
    for number in range(8):
        project.scenario(f"s{number}")
    code = (
        "def agent(messages):\n    for _ in range(50):\n        print('note')\n    print('tail', end='')\n    return ''"
    )
    (project.root / "noisy.py").write_text(code)
    shown = on_a_terminal(project, "run", "--target", "noisy.py:agent", "-j", "8")
    assert (shown.count("note"), shown.count("tail")) == (400, 8)


def test_no_color_is_plain_on_a_terminal(project):
    project.scenario("odd", said="markup")
    shown = on_a_terminal(project, "run", env={"NO_COLOR": "1"})
    assert SPELLED_OUT in shown
    assert "\x1b" not in shown


def test_piped_output_is_plain_in_any_encoding_and_does_not_import_the_progress_bar(project):
    project.scenario("odd", said="markup")
    done = project.cueline("run", "-v", env={"PYTHONIOENCODING": "cp1252", "PYTHONPROFILEIMPORTTIME": "1"})
    assert done.returncode == 1
    assert rf"{SPELLED_OUT} \u0633" in done.stdout
    assert "\x1b" not in done.stdout
    imported = re.findall(r"\| +(\w+)", done.stderr)
    assert "click" in imported
    assert "tqdm" not in imported


def test_with_one_job_the_transcript_appears_before_the_agent_answers(project):
    project.scenario("slow", said="wait")
    with project.start("run", "-v", "-j", "1", "--timeout", "20") as process:
        assert "    wait\n" in iter(process.stdout.readline, "")
        (project.root / "go").touch()
        assert "✅ OK" in process.stdout.read()
    assert process.returncode == 0


def test_with_many_jobs_scenarios_do_not_interleave(project):
    for number in range(6):
        project.scenario(f"s{number}")
    headings = re.findall(r"^#+ \[?(\w+)", project.cueline("run", "-v").stdout, re.MULTILINE)
    assert headings == ["SCENARIO", "USER", "ACTUAL", "CHECK"] * 6


def test_ctrl_c_reports_what_finished(project):
    project.scenario("a")
    project.scenario("b", said="wait")
    project.scenario("c")
    with project.start("run", "-j", "1", "--json", "r.json") as process:
        while not (project.root / "waiting").exists():
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        stdout, stderr = process.communicate()
    assert (process.returncode, stderr) == (3, "")
    assert "2 scenarios did not finish" in stdout
    assert "ERROR" not in stdout
    assert json.loads((project.root / "r.json").read_bytes())["summary"]["passed"] == 1


def test_a_reader_that_leaves_costs_neither_the_report_nor_the_exit_code(project):
    project.scenario("good")
    with project.start("run", "-v", "--json", "r.json") as process:
        process.stdout.close()
        assert process.stderr.read() == ""
    assert process.returncode == 0
    assert (project.root / "r.json").exists()
