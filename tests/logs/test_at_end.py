import json
from pathlib import Path

import pytest

import cueline
from cueline.checks import Verdict

TWO_TURNS = "## [USER]\none\n## [AGENT]\none\n{}\n## [USER]\ntwo\n## [AGENT]\ntwo\n"
CHECKED = TWO_TURNS.format("### CHECK NotEmpty")
UNCHECKED = TWO_TURNS.format("")
BOTH = [["Contains", "one", "two"]]


def echo(messages):
    if messages[-1]["content"] == "raise":
        raise ValueError("down")
    return messages[-1]["content"]


def last_check(report):
    return report.scenarios[0].runs[0].turns[-1].checks[-1]


def project(at_end, scenario=UNCHECKED):
    Path("app.py").write_text("def agent(messages):\n    return messages[-1]['content']")
    Path("cueline.toml").write_text(f'target = "app.py:agent"\nat_end = {json.dumps(at_end)}')
    Path("a.cue.md").write_text(scenario)


def test_it_sees_the_whole_conversation():
    assert cueline.run(cueline.parse(CHECKED), echo, at_end=BOTH).passed
    report = cueline.run(cueline.parse(CHECKED), echo, at_end=[["Not Contains", "one"]])
    assert (report.exit_code, last_check(report).outcome) == (1, "failed")


@pytest.mark.parametrize(
    ("text", "settings", "outcome"),
    [
        (TWO_TURNS.format("### CHECK Equals\nother"), {}, "skipped"),
        (TWO_TURNS.format("### CHECK Equals\nother"), {"keep_going": True}, "passed"),
        (CHECKED + "### CHECK Equals\nother", {}, "passed"),
        (CHECKED.replace("one", "raise"), {"keep_going": True}, "skipped"),
        ("## [SIMULATE]\nsay: one\nuntil: [Contains, two]", {}, "skipped"),
    ],
)
def test_it_applies_to_runs_that_were_played_to_their_end(text, settings, outcome):
    report = cueline.run(cueline.parse(text), echo, at_end=BOTH, **settings)
    assert not report.passed
    assert (last_check(report).name, last_check(report).outcome) == ("ContainsAll", outcome)


def test_it_spans_scripted_and_simulated_turns():
    text = "## [USER]\none\n## [AGENT]\n## [SIMULATE]\nsay: two\nuntil: [Contains, two]"
    assert cueline.run(cueline.parse(text), echo, at_end=BOTH).passed


def test_it_counts_as_a_check_in_every_format(command):
    project(BOTH)
    Path("b.cue.yaml").write_text("test: [{type: input, text: one}, {type: input, text: two}]")
    assert "2 passed in" in command("run", "--strict").output
    linted = command("lint")
    assert (linted.exit_code, "no check" in linted.output, "no assertion" in linted.output) == (0, False, False)
    cueline.chat(echo).with_prompt("one two").assert_all()


def test_a_scenario_file_cannot_set_it():
    with pytest.raises(cueline.ScenarioError, match="cannot set 'at_end'"):
        cueline.parse(f"---\nat_end: [NotEmpty]\n---\n{CHECKED}")


def test_an_excused_failure_gets_a_warning():
    report = cueline.run(cueline.parse(f"---\nxfail: later\n---\n{CHECKED}"), echo, at_end=[["Contains", "three"]])
    assert "check of 'at_end' failed" in report.scenarios[0].warnings[0].message


def test_its_verdicts_are_recorded_and_replayed():
    asked, settings = [], {"at_end": [["SemanticCondition", "It counts."]]}

    def judge(question):
        asked.append(question.reply)
        return Verdict("failed", "it does not")

    assert not cueline.run(cueline.parse(CHECKED), echo, judge=judge, record="kept", **settings)
    replayed = cueline.run(cueline.parse(CHECKED), echo, replay="kept", **settings)
    assert (asked, last_check(replayed).outcome) == (["one\ntwo"], "failed")


def test_a_journal_is_not_used_after_it_changed(command, monkeypatch):
    monkeypatch.setattr("cueline.cli.commands.run._close", lambda journal, *_, **__: journal.close(complete=False))
    project(BOTH)
    assert command("run", "--resume", "kept").exit_code == 0
    project([["Contains", "three"]])
    assert command("run", "--resume", "kept").exit_code == 1


def test_lint_and_audit_see_it(command):
    project([["Not Contains", "{{key}}"]])
    assert "cueline.toml:2" in command("lint").output
    assert "would pass with" in command("audit").output
    project([["Equals", "uno\ndos"]], UNCHECKED.replace("T]\none", "T]\nuno").replace("T]\ntwo", "T]\ndos"))
    audited = command("audit")
    assert audited.exit_code == 0, audited.output


def test_pytest_applies_it(pytester, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    project([["Contains", "three"]])
    done = pytester.runpytest_subprocess("-p", "cueline", "--rootdir", ".", "a.cue.md")
    done.assert_outcomes(failed=1)
    done.stdout.fnmatch_lines(['*does not contain "three"*'])
