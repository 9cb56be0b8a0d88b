import asyncio
import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import cueline
from cueline.checks import Verdict
from cueline.reports.reading import read_report
from tests.support.logged import agent, chat, refund, user

NO_SECRET = [["Not Contains", "secret"]]


def outcomes(report):
    return {result.name: result.outcome for result in report.scenarios}


def test_every_turn_is_checked_and_the_summary_counts_conversations(log, command):
    rows = chat("a secret", "fine", "a secret", id="twice"), chat("fine", id="good"), refund(id=7)
    done = command("score", log(*rows), "--always", "Not Contains: secret", "--at-end", '["FunctionCall", "refund"]')
    assert done.exit_code == 1
    assert done.output.count('the reply contains "secret"') == 2
    assert "Not ContainsAll (secret): broken by 1 of 3 conversations" in done.output
    assert "FunctionCall (refund): broken by 2 of 3 conversations" in done.output
    assert "1 passed, 2 failed" in done.output


def test_the_configs_checks_apply_and_its_agent_is_not_touched(log):
    Path("cueline.toml").write_text(
        'target = "missing.py:agent"\naround = "missing.py:around"\nruns = 3\nrequired = 3\nrecord = "kept"\n'
        'always = [["NotEmpty"]]\nat_end = [["Contains", "one", "two"]]'
    )
    report = cueline.score(log(chat("one", "two"), chat("one"), chat("one", "two", checks=[["Contains", "three"]])))
    assert outcomes(report) == {"line 1": "passed", "line 2": "failed", "line 3": "failed"}
    assert not Path("kept").exists()


def test_a_bad_row_or_one_with_no_check_is_one_error(log, command):
    good = chat("Hi", checks=[["NotEmpty"]])
    done = command("score", log(good, "{oops", chat("Hi"), good), "--json", "out.json")
    assert done.exit_code == 3
    assert "log.jsonl:2: this row is not valid JSON" in done.output
    assert "log.jsonl:3: this conversation has no check" in done.output
    assert list(outcomes(read_report(Path("out.json"))).values()) == ["passed", "error", "error", "passed"]


@pytest.mark.parametrize("check", [["Latency", 9], ["Tokens", 900], ["State", {"a": 1}], ["Not Latency", 9]])
def test_what_a_log_does_not_hold_is_an_error(log, check):
    assert cueline.score(log(refund()), always=[check]).exit_code == 3


def test_a_conversation_may_end_on_a_result_or_a_question(log):
    rows = refund()["messages"][:-1], [*refund()["messages"], user("And a secret?")]
    report = cueline.score(log(*rows), always=NO_SECRET, at_end=[["FunctionCall", "refund"]])
    assert report.summary.passed == 2
    assert [len(result.runs[0].turns) for result in report.scenarios] == [1, 1]


def test_rows_with_one_id_are_the_runs_of_a_scenario(log):
    name = log(chat("fine", id="a"), chat("fine", id="b"), chat("secret", id="a"), chat("fine", id="a"))
    repeated, single = cueline.score(name, always=NO_SECRET).scenarios
    assert (repeated.id, repeated.outcome, single.repeats) == ("log.jsonl::a", "failed", None)
    assert [(run.number, run.turns[0].line, run.outcome) for run in repeated.runs] == [
        (1, 1, "passed"),
        (2, 3, "failed"),
        (3, 4, "passed"),
    ]
    assert cueline.score(name, always=NO_SECRET, pass_rate=0.6).passed


def test_a_log_with_no_call_at_all_gets_a_warning_in_every_shard(log):
    forbidden = {"always": [["Not FunctionCall", "delete"]]}
    stripped, whole = log(chat("Hi"), chat("Hi")), log(chat("Hi"), refund(), name="whole.jsonl")
    report = cueline.score([stripped, whole], **forbidden)
    assert [len(result.warnings) for result in report.scenarios] == [1, 1, 0, 0]
    assert "may have been stripped" in report.scenarios[0].warnings[0].message
    assert cueline.score(stripped, strict=True, passed_text=False, **forbidden).exit_code == 3
    assert cueline.score(whole, strict=True, shard="1/2", **forbidden).passed
    assert cueline.score(stripped, strict=True, always=NO_SECRET).passed


def test_shards_keep_an_id_together_and_merge(log, command):
    name = log(*(chat("secret" if at == 4 else "fine", id=at % 5) for at in range(10)))
    for part in (1, 2):
        command("score", name, "--always", "Not Contains: secret", "--shard", f"{part}/2", "--json", f"{part}.json")
    assert list(outcomes(read_report(Path("2.json")))) == ["1", "3"]
    assert "broken by 1 of 10 conversations" in command("report", "1.json", "2.json").output
    assert command("report", "1.json").exit_code == 2
    assert command("score", name, "--always", "NotEmpty", "--shard", "6/6").exit_code == 2


def test_every_report_can_leave_out_the_text_that_passed(log, command, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", key := "sk-0123456789abcdef")
    name = log(chat("harmless", "harmless"), chat(f"a secret {key}", id=key), json.dumps({"messages": [key]}))
    files = [word for kind in ("json", "junit", "html", "markdown") for word in (f"--{kind}", f"out.{kind}")]
    done = command("score", name, "--always", "Not Contains: secret", "--no-passed-text", *files)
    assert "broken by 1 of 2 conversations" in done.output
    for text in (done.output, *(Path(file).read_text("utf-8") for file in files[1::2])):
        assert "a secret" in text
        assert "harmless" not in text
        assert key not in text


def test_the_judge_sees_the_history_and_works_on_several_rows_at_once(log):
    seen, together = [], asyncio.Barrier(3)

    async def judge(question):
        seen.append([message.text for message in question.history])
        await together.wait()
        return Verdict("failed" if "rude" in question.reply else "passed", "so")

    name = log(*([user("Hi"), agent("Yes"), user("Why?"), agent(text)] for text in ("kind", "rude", "kind")))
    report = cueline.score(name, judge=judge, jobs=3, timeout=20, at_end=[["SemanticCondition", "It is polite."]])
    assert list(outcomes(report).values()) == ["passed", "failed", "passed"]
    assert seen == [["Hi", "Yes", "Why?"]] * 3


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["missing.jsonl"], "cannot be read"),
        (["empty.json"], "has no conversation"),
        (["log.jsonl", "--json", "log.jsonl"], "is a log"),
        (["log.jsonl", "--messages", "a["], "JMESPath"),
        (["log.jsonl", "--always", "Contians: a"], "Contians"),
        (["log.jsonl", "--always", "[Contains, a]"], "not valid JSON"),
        (["log.jsonl", "--always", "SemanticCondition: It is kind.", "--judge", "missing.py:judge"], "missing.py"),
    ],
)
def test_wrong_usage(log, command, words, message):
    log(refund(checks=[["NotEmpty"]]))
    log([], name="empty.json")
    done = command("score", *words)
    assert (done.exit_code, message in done.output) == (2, True), done.output


def test_a_setting_for_an_agent_is_refused(log):
    with pytest.raises(cueline.UsageError, match="'runs' has no effect"):
        cueline.score(log(refund()), runs=3)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_an_interrupted_log_never_passes(log):
    Path("stop.py").write_text(
        f"import os\ndef stop(text):\n    os.kill(os.getpid(), {signal.SIGINT:d})\n    return True"
    )
    Path("cueline.toml").write_text('always = [["NotEmpty"]]\n[checks]\nStop = "stop.py:stop"')
    name = log(chat("Hi"), chat("Hi", checks=[["Stop"]]), *[chat("Hi")] * 3000)
    words = [sys.executable, "-m", "cueline", "score", name, "-j", "1", "--json", "out.json"]
    assert subprocess.run(words, capture_output=True, check=False).returncode == 3
    results = read_report(Path("out.json")).scenarios
    assert (results[0].outcome, results[-1].interrupted) == ("passed", True)


def test_scores_agree_with_tau_benchs_own_reward(log, corpus):
    text = Path(corpus, "tau-bench", "airline.jsonl").read_text("utf-8")
    rows = [json.loads(line) for line in text.splitlines()]
    writes = ["Regex", "^(book|cancel|update|send)_"]
    for row in rows:
        calls = [
            {"function_name": action["name"], "arguments": action["arguments"]}
            for action in row["actions"]
            if action["name"].startswith(("book_", "cancel_", "update_", "send_"))
        ]
        row["checks"] = [["FunctionSet", {"calls": calls, "among": writes, "ignore": {"result": ["ReMatch", "Error"]}}]]
    report = cueline.score(log(*rows))
    assert (len(report.scenarios), report.summary.error) == (60, 0)
    agreeing = [
        (result.outcome == "passed") == row["reward"] for result, row in zip(report.scenarios, rows, strict=True)
    ]
    assert sum(agreeing) >= 58
