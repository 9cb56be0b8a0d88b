"""Faults known from similar tools that span several parts. The others are tested with the part that they concern."""

import json
import os
import subprocess
import sys

import pytest

import cueline
from cueline import Reply, ToolCall, checks
from cueline.judges import ModelJudge, Question
from cueline.reports.lines import plain_text
from cueline.reports.terminal.report import report_lines
from cueline.targets import AzureTarget, OpenAITarget
from cueline.testing import ScriptedTarget
from tests.support.chat_server import ChatServer, Response, completion
from tests.support.checking import outcome, turn

pytestmark = pytest.mark.slow

NAMES = ["my-shop", "o1-mini", "gpt-5", "gpt-3.5-turbo-instruct", "claude-3", "text-embedding"]


def scenarios(*texts):
    return [scenario for text in texts for scenario in cueline.parse(text)]


@pytest.mark.parametrize("kind", ["openai", "azure"])
async def test_the_name_of_a_model_changes_nothing_else_in_a_request(kind):
    with ChatServer(default='{"reason": "ok", "verdict": "pass"}') as server:

        def model(name):
            if kind == "azure":
                return AzureTarget(name, endpoint=server.url, api_key="unused")
            return OpenAITarget(name, base_url=server.base_url, api_key="unused")

        for name in NAMES:
            assert await cueline.run_async(scenarios(turn()), model(name), options={"temperature": 0.3})
            async with ModelJudge(model(name)) as judge:
                assert await judge(Question("condition", "It is polite.", "Thanks!"))
    bodies = [request.json | {"model": None} for request in server.requests]
    assert bodies == bodies[:2] * len(NAMES)
    assert bodies[0]["temperature"] == 0.3
    assert not {"temperature", "top_p", "max_tokens"} & bodies[1].keys()


@pytest.mark.parametrize(
    "answer", [Response(400, {"error": {"code": "content_filter"}}), completion(None, finish_reason="content_filter")]
)
def test_a_filtered_reply_is_reported_as_such_and_the_others_go_on(answer):
    with ChatServer(answer, "ok") as server:
        target = AzureTarget("shop", endpoint=server.url, api_key="unused")
        report = cueline.run(scenarios(turn("Not Contains"), turn()), target, jobs=1, retries=2)
    assert ([each.outcome for each in report.scenarios], len(server.requests)) == (["error", "passed"], 2)
    assert "content filter" in plain_text(report_lines(report))


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"n": None, "ids": [1.0, True]}, "passed"),
        ({"ids": ["1", True], "n": None}, "failed"),
        ({"ids": [1, 1], "n": None}, "failed"),
        ({"ids": [True, True], "n": None}, "failed"),
        ({"ids": [1, True], "n": "None"}, "failed"),
        ({"ids": "[1, true]", "n": None}, "failed"),
        ('{"ids": [1, true], "n": null}', "failed"),
    ],
)
async def test_arguments_are_compared_by_value_and_type_at_every_depth(given, expected):
    check = checks.FunctionCall("f", {"a": [{"ids": [1, True], "n": None}]})
    assert await outcome(check, Reply("", tool_calls=[ToolCall("f", {"a": [given]})])) == expected


def test_a_reply_that_looks_like_a_template_stays_literal():
    reply = "ok {{x}} ${HOME} {0} %s"
    target = ScriptedTarget([reply, "{{x}}"])
    [result] = cueline.run(scenarios(f"---\nexamples: [{{x: ok}}]\n---\n{turn(body='{{x}}') * 2}"), target).scenarios
    assert [each.outcome for each in result.runs[0].turns] == ["passed", "failed"]
    assert target.sent[1].history[-1].text == reply


def test_a_blank_cell_is_empty_text_and_shifts_no_column():
    target = ScriptedTarget("ok")
    table = "## EXAMPLES\n| a | b | c |\n|---|---|---|\n| bye | | now |\n| | x | |\n"
    assert cueline.run(scenarios(turn(user="<{{a}}/{{b}}/{{c}}>") + table), target, jobs=1)
    assert [each.input.text for each in target.sent] == ["<bye//now>", "</x/>"]


def test_yaml_with_a_byte_order_mark_and_crlf_plays_the_same(tmp_path):
    text = "test:\n- type: input\n  text: |\n    a\n    b\n- {type: assertion, activity: {text: ok}}\n"
    (path := tmp_path / "a.cue.yaml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert cueline.run(cueline.load(path), ScriptedTarget({"a\nb\n": "ok"}))


def test_an_agent_that_raises_does_not_stop_the_others():
    report = cueline.run(scenarios(turn(user="a"), turn()), ScriptedTarget({"a": ValueError("no stock"), "Hi": "ok"}))
    assert ([each.outcome for each in report.scenarios], report.exit_code) == (["error", "passed"], 3)


def test_every_failed_check_of_a_turn_is_shown():
    report = cueline.run(scenarios(turn(body="price") + "### CHECK Contains\ndate\n"), ScriptedTarget("hi"))
    shown = plain_text(report_lines(report))
    assert 'does not contain "price"' in shown and 'does not contain "date"' in shown


def test_one_failure_among_passes_fails_the_command_and_all_files_are_utf8_in_any_locale(tmp_path):
    text, key = "谢谢 🙂", "fake-key-123"
    both = f"{turn(user=text, body=text)}-----\n{turn(user=text, body='Пока')}-----\n{turn()}"
    (tmp_path / "a.cue.md").write_text(both, encoding="utf-8")
    reports = [f"--{kind}=out/report.{kind}" for kind in ("json", "junit", "html", "markdown")]
    command = [sys.executable, "-m", "cueline", "run", "-v", "-j1", "--target=openai:m", "--record=out/tapes", *reports]
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PYTHONIOENCODING": ""}
    with ChatServer(text, text, Response(400, f"{key} is not welcome")) as server:
        env = os.environ | locale | {"OPENAI_BASE_URL": server.base_url, "OPENAI_API_KEY": key}
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, check=False)
    assert (done.returncode, b"Traceback" in done.stderr) == (1, False)
    assert server.requests[0].json["messages"][-1]["content"] == text
    written = {path.name: path.read_text("utf-8") for path in (tmp_path / "out").rglob("*") if path.is_file()}
    assert [each["outcome"] for each in json.loads(written["report.json"])["scenarios"]] == [
        "passed",
        "failed",
        "error",
    ]
    assert text in written["report.markdown"] and text in written["report.junit"]
    # The server echoed the key, which must have reached neither the terminal, nor a report, nor a recording.
    assert b"is not welcome" in done.stdout and len(written) > len(reports)
    assert key not in "".join([*written.values(), (done.stdout + done.stderr).decode("utf-8")])
