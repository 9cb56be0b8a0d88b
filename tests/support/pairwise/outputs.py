"""Each way to run projects and to keep what they gave. All but `compare` write and check every report."""

import json
import os
import runpy
import subprocess
import sys
from collections import Counter
from contextlib import chdir, contextmanager
from pathlib import Path
from xml.etree import ElementTree

from click.testing import CliRunner

import cueline
from cueline.cli import main
from cueline.model.results import Report
from cueline.reports.files import report_files, write_reports
from tests.support.pairwise.agents import REPLIES
from tests.support.pairwise.targets import TARGETS

REPORTS = {"json": "report.json", "junit": "report.xml", "html": "report.html", "markdown": "report.txt"}


def _report_flags(prefix="--"):
    return [f"{prefix}{name}={file}" for name, file in REPORTS.items()]


def _assert_reports(projects, terminal, **expected):
    texts = {name: Path(file).read_text(encoding="utf-8") for name, file in REPORTS.items()}
    results, junit = json.loads(texts.pop("json"))["scenarios"], ElementTree.fromstring(texts["junit"])
    texts = {name: " ".join(text.split()) for name, text in (texts | {"terminal": terminal}).items()}
    for project in projects:
        project.assert_results(results, texts, **expected)
    counts = Counter(each.outcome for project in projects for each in project.expected)
    in_junit = [len(junit.findall(f".//{tag}")) for tag in ("testcase", "failure", "error")]
    assert in_junit == [counts.total(), counts["failed"], counts["error"]]
    for file in REPORTS.values():
        Path(file).unlink()


@contextmanager
def _no_calls():
    calls = Path(os.environ["CALLS"])
    before = calls.read_text()
    yield
    assert calls.read_text() == before, "the agent or the judge was called"


def _cueline(*arguments, exit_codes=(1,), env=None):
    done = CliRunner().invoke(main, arguments, catch_exceptions=False, env=env)
    assert done.exit_code in exit_codes, done.output
    return done.output


def _run(projects, *flags, **expected):
    _assert_reports(projects, _cueline("run", *flags, *_report_flags()), **expected)


def command(projects):
    _run(projects, "--verbose")


def github(projects):
    env = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(Path("summary.txt").absolute())}
    output = _cueline("run", *_report_flags(), env=env)
    _assert_reports(projects, output)
    assert "B-7 is lost" in Path("summary.txt").read_text(encoding="utf-8").replace("\\", "")
    annotations = Counter(line.split()[0] for line in output.splitlines() if line.startswith("::"))
    expected = [each for project in projects for each in project.expected]
    assert annotations["::error"] >= min(10, sum(each.outcome == "failed" for each in expected))
    assert bool(annotations["::warning"]) == any(each.warns for each in expected)


def score(projects):
    """Scores a log of the conversations that the case's target would have, with the same checks."""
    [project] = projects
    rows = []
    for row in project.rows:
        checks = project.checks_of(row)
        rows += [{"id": row["id"], "messages": project.logged(row), "checks": checks}] * project.settings.get("runs", 1)
    Path("log.json").write_text(json.dumps(rows))
    flags = [f"--always={json.dumps(check)}" for check in project.settings.get("always", ())]
    flags += ["--strict"] * project.settings.get("strict", False)
    _assert_reports(projects, _cueline("score", "log.json", *flags, *_report_flags()))


def replay(projects):
    _run(projects, "--record=recordings")
    with _no_calls():
        _run(projects, "--replay=recordings", replayed=True)


def record_missing(projects):
    _run(projects, "--record-missing=recordings")
    with _no_calls():
        _run(projects, "--record-missing=recordings", replayed=True)


def resume(projects):
    journal = Path("journal/journal.jsonl")
    journal.parent.mkdir()
    journal.touch()
    # A finished suite deletes its journal. The second name keeps it, as a kill after the last run would.
    Path("kept").hardlink_to(journal)
    _run(projects, "--resume=journal")
    Path("kept").rename(journal)
    with _no_calls():
        _run(projects, "--resume=journal")


def _merge_shards(projects):
    _assert_reports(projects, _cueline("report", "1.json", "2.json", *_report_flags()))
    _cueline("trend", "2.json", "1.json", "--json=trend.json", "--html=trend.html", exit_codes=(0, 3))
    trend = json.loads(Path("trend.json").read_bytes())
    assert len(trend["reports"]) == 1
    assert len(trend["scenarios"]) == sum(len(project.expected) for project in projects)


def shard(projects):
    for part in (1, 2):
        _cueline("run", f"--shard={part}/2", f"--json={part}.json", exit_codes=(0, 1, 3))
    _merge_shards(projects)


def profile_and_matrix(projects):
    """The profile adds a twin of the target. Each one's results must be what that target gives alone."""
    target = projects[0].case["target"]
    with Path("cueline.toml").open("a", encoding="utf-8") as config:
        config.write(f'\n[profiles.both]\nlabel = "both"\n[profiles.both.targets.twin]\n{TARGETS[target]}')
    output = _cueline("run", "--profile=both", f"--matrix={target}", "--matrix=twin", "--json=both.json")
    assert output.startswith("Profile: both") and "within noise" in output
    both = json.loads(Path("both.json").read_bytes())
    assert both["label"] == "both"
    for name in (target, "twin"):
        own = [each for each in both["scenarios"] if each["target"] == name]
        Path("own.json").write_text(json.dumps(both | {"scenarios": own}))
        _assert_reports(projects, _cueline("report", "own.json", *_report_flags()))


def compare(projects):
    """In the earlier results, everything passed. The page must show each reply that fails now."""
    _cueline("run", "--json=new.json")
    old = json.loads(Path("new.json").read_bytes())
    for scenario in old["scenarios"]:
        for each in (scenario, *scenario["runs"]):
            each["outcome"] = "passed"
    Path("old.json").write_text(json.dumps(old))
    _cueline("compare", "old.json", "new.json", "--html=compare.html", exit_codes=(0, 1, 3))
    page = Path("compare.html").read_text(encoding="utf-8")
    for each in (each for project in projects for each in project.expected if each.outcome != "error"):
        assert (REPLIES[each.order] in page) == (each.outcome == "failed"), each.order


def last_failed(projects):
    _cueline("run")
    for project in projects:
        kept = [pair for pair in zip(project.rows, project.expected, strict=True) if pair[1].outcome != "passed"]
        project.rows, project.expected = zip(*kept, strict=True)
    _run(projects, "--last-failed")


def _plays(folder):
    if modules := list(folder.glob("*_test.py")):
        return runpy.run_path(str(modules[0]))["PLAYS"]
    scenarios = [each for path in sorted(folder.glob("*.cue.*")) for each in cueline.load(path)]
    return [lambda each=each, **settings: cueline.assert_passes(each, **settings) for each in scenarios]


def _in_python(projects, replayed=False, **settings):
    results, messages = [], []
    with chdir(projects[0].folder):
        for play in _plays(projects[0].folder):
            try:
                [result] = play(**settings).scenarios
                assert result.outcome == "passed"
                messages += [each.message for each in result.warnings]
            except (cueline.CheckFailed, cueline.NotChecked) as error:
                [result] = error.report.scenarios
                assert result.outcome == ("failed" if isinstance(error, cueline.CheckFailed) else "error")
                messages.append(str(error))
            results.append(result)
    assert not write_reports(Report.of(results), report_files(REPORTS))
    _assert_reports(projects, "\n".join(messages), replayed=replayed)


def python(projects):
    _in_python(projects)


def python_replay(projects):
    _in_python(projects, record="recordings")
    with _no_calls():
        _in_python(projects, replay="recordings", replayed=True)


def _pytest(*arguments):
    Path("pytest.ini").write_text("[pytest]")
    env = {
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTEST_PLUGINS": "cueline.pytest_plugin",
        "PYTHONPATH": str(Path(__file__).parents[3]),
        "PYTHONIOENCODING": "utf-8",
    }
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    command = [sys.executable, "-m", "pytest", "--tb=short", "--assert=plain", *arguments]
    done = subprocess.run(command, env=inherited | env, capture_output=True, encoding="utf-8")
    assert done.returncode == 1, done.stdout + done.stderr
    return done.stdout


def _under_pytest(projects, *flags, **expected):
    output = _pytest(*flags, *_report_flags("--cueline-"))
    _assert_reports(projects, output, **expected)
    passed = [each.outcome == "passed" for project in projects for each in project.expected]
    assert f" {passed.count(False)} failed, {passed.count(True)} passed" in output.splitlines()[-1]


def xdist_and_pytest(projects):
    _under_pytest(projects, "-pxdist.plugin", "-n1", "--cueline-record=recordings")
    with _no_calls():
        _under_pytest(projects, "--cueline-replay=recordings", replayed=True)


COMMAND_OUTPUTS = (
    command,
    github,
    score,
    replay,
    record_missing,
    resume,
    shard,
    profile_and_matrix,
    compare,
    last_failed,
)
PYTEST_OUTPUTS = (xdist_and_pytest,)
"""These start a process, so each gets all of its projects at once. The others get one."""
OUTPUTS = {output.__name__: output for output in (*COMMAND_OUTPUTS, python, python_replay, *PYTEST_OUTPUTS)}
