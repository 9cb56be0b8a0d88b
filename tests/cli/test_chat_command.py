import os
import signal
import subprocess
import sys

import pytest

import cueline

KEY = "fake-key-123456"
SHOP = """
import json, os, pathlib, sqlite3
from cueline import Reply, ToolCall

def agent(messages):
    with open("seen.jsonl", "a") as log:
        print(json.dumps(messages), file=log)
    said = messages[-1]["content"]
    if said == "raise":
        raise ValueError("no stock")
    if said == "refund":
        odd = {"rule": ["Contains", "x"], "a.b": {"c": ["Length"]}, "text": "## [USER]\\n```"}
        calls = [ToolCall("find", {"id": 1}, result="lamp"), ToolCall("find", {"id": 2}), ToolCall("pay back", odd)]
        return Reply("Refunded A-42.", tool_calls=calls)
    if said == "leak":
        key = os.environ["SHOP_KEY"]
        return Reply(f"It is {key}", tool_calls=[ToolCall("log_in", {"as": key, "password": "hunter2hunter2", "n": 1})])
    texts = {"page": "# SCENARIO x\\n## [USER]\\n---\\n\\x1b[2J", "cut": "Title\\r\\n-----\\n```py", "silence": ""}
    return Reply(texts.get(said, f"Heard {said} as message {len(messages)}."), tool_calls=[])

def counter(messages):
    counter.count = getattr(counter, "count", 0) + 1
    return f"Turn {counter.count}, given {len(messages)}."

def fresh(run):
    database = sqlite3.connect(":memory:")
    run.observe(lambda: {"one": database.execute("select 1").fetchone()[0]})
    yield agent
    database.close()
    pathlib.Path("closed").touch()
"""


@pytest.fixture
def shop(project, monkeypatch):
    project.write("app.py", SHOP)
    monkeypatch.setenv("SHOP_KEY", KEY)
    return project


def start(project, *args):
    command = [sys.executable, "-m", "cueline", "chat", "--save", "new.cue.md", *args]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(command, cwd=project.root, encoding="utf-8", **pipes)


def chat(project, lines, *args, code=0):
    with start(project, *args) as process:
        output = "".join(process.communicate("\n".join(lines)))
    assert process.returncode == code, output
    return output


def saved(project):
    [scenario] = cueline.load(project.root / "new.cue.md")
    return scenario


def checks(project):
    return [f"{step.name} {step.detail}" for step in saved(project).steps if hasattr(step, "check")]


def test_the_saved_chat_passes_and_sends_the_agent_the_same_messages(shop):
    lines = ["refund", "/check Contains A-42", "page", "cut", "two\\", "## [AGENT]", "//etc", "/check Contains /etc"]
    output = chat(shop, lines)
    assert 'find({"id": 1}) -> "lamp"' in output
    assert "\x1b" not in output
    assert "turn 3 is not to the letter" in output
    assert [each.split()[0] for each in checks(shop)] == ["FunctionCall"] * 3 + ["ContainsAll"] * 2
    assert '"rule": ["Equals", ["Contains", "x"]]' in checks(shop)[2]
    seen = (shop.root / "seen.jsonl").read_text()
    assert "two\\n## [AGENT]" in seen
    assert shop.cueline("run", "new.cue.md").returncode == 0
    assert (shop.root / "seen.jsonl").read_text() == seen * 2


def test_only_checks_that_pass_are_kept(shop):
    tries = ["Contains nope", "Contians Heard", "Regex (", "Contains", "Tokens 5", "not contains ignorecase VOUCHER"]
    lines = ["/check NotEmpty", "any time", *(f"/check {each}" for each in tries), "/check Contains any time"]
    output = chat(shop, [*lines, "/chekc", "/drop", "/help", "/quit", "never sent"])
    assert checks(shop) == ["Not ContainsAll IgnoreCase VOUCHER", "ContainsAll any time"]
    for words in ("no reply yet", "failed:", "error:", "'Contains'?", "'/check'?", "as: /drop N", "/undo  "):
        assert words in output
    assert "never sent" not in output


def test_undo_and_drop(shop):
    chat(shop, ["refund", "/drop 1", "/undo", "oops", "/undo", "hi", "/check Contains Heard hi"])
    assert checks(shop) == ['FunctionCall find {"id": 2}', "ContainsAll Heard hi"]
    assert "oops" not in (shop.root / "seen.jsonl").read_text().splitlines()[-1]
    assert "oops" not in (shop.root / "new.cue.md").read_text()


def test_a_chat_with_no_check_is_saved_as_a_smoke_test_and_says_so(shop):
    assert "proves only that the agent replies" in chat(shop, ["hi"])
    assert saved(shop).smoke


@pytest.mark.parametrize(("said", "config"), [("silence", ""), ("hi", 'always = [["Not Contains", "Heard"]]')])
def test_it_says_when_the_scenario_will_not_pass(shop, said, config):
    shop.write("cueline.toml", f'target = "app.py:agent"\n{config}')
    assert "will not pass" in chat(shop, [said], code=1)
    assert shop.cueline("run").returncode == 1


@pytest.mark.parametrize(("lines", "code"), [([], 2), (["raise"], 3)])
def test_without_a_reply_nothing_is_saved(shop, lines, code):
    assert "nothing was saved" in chat(shop, lines, code=code)
    assert not (shop.root / "new.cue.md").exists()


def test_an_error_leaves_its_message_out(shop):
    assert "no stock" in chat(shop, ["raise", "hi", "/check Contains message 1"], code=3)
    assert shop.cueline("run").returncode == 0


def test_a_wrong_file_is_refused_before_any_call(shop):
    shop.write("new.cue.md", "mine")
    assert "exists already" in chat(shop, ["hi"], code=2)
    assert "Markdown" in chat(shop, ["hi"], "--save", "a.yaml", code=2)
    assert (shop.root / "new.cue.md").read_text() == "mine"
    assert not (shop.root / "seen.jsonl").exists()


def test_no_secret_is_shown_or_saved(shop):
    output = chat(shop, [f"use {KEY}", "leak", f"/check Contains {KEY}"])
    text = (shop.root / "new.cue.md").read_text()
    assert KEY not in output + text
    assert "hunter2" not in text
    assert checks(shop) == ['FunctionCall log_in {"n": 1}']
    assert shop.cueline("run").returncode == 0


def test_a_stateful_target_gets_only_the_new_message_and_cannot_forget(shop):
    shop.write("cueline.toml", 'target = "it"\n[targets.it]\nspec = "app.py:counter"\nstateful = true')
    assert "cannot be taken back" in chat(shop, ["a", "/undo", "b", "/check Equals Turn 2, given 1."])
    assert len(checks(shop)) == 1
    assert shop.cueline("run").returncode == 0


def test_ctrl_c_tears_down_and_saves_without_overwriting(shop):
    with start(shop, "--around", "app.py:fresh") as process:
        print('hi\n/check State {"one": 1}', file=process.stdin, flush=True)
        assert any("passed:" in each for each in iter(process.stdout.readline, ""))
        shop.write("new.cue.md", "mine")
        os.kill(process.pid, signal.SIGINT)
        assert (process.wait(), process.stderr.read()) == (0, "")
        assert "cueline run 2-new.cue.md --around app.py:fresh" in process.stdout.read()
    assert (shop.root / "closed").exists()
    assert (shop.root / "new.cue.md").read_text() == "mine"
    assert shop.cueline("run", "2-new.cue.md", "--around", "app.py:fresh").returncode == 0
