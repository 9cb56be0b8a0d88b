import json
import subprocess
import sys

import pytest

import cueline
from cueline import Reply, ToolCall, Usage, checks
from cueline.model.scenario import Expect, Scenario, Sleep
from cueline.testing import ScriptedJudge, ScriptedTarget
from tests.support.chat_server import ChatServer, completion
from tests.support.checking import turn
from tests.support.steps import ASK, HERE, Late, says


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cueline.toml").touch()
    return tmp_path


def play(text, target=None, **settings):
    with open("a.cue.md", "w") as file:  # noqa: PTH123
        file.write(text)
    return cueline.run(cueline.load("a.cue.md"), target, **settings).scenarios[0]


def agent(messages):
    return Reply("ok", tool_calls=[ToolCall("save", result=None)], usage=Usage(3, 2), state={"saved": 1})


def other(messages):
    return "ok"


def outcomes(result):
    return [[[check.outcome for check in turn.checks] for turn in run.turns] for run in result.runs]


def why(result):
    run = result.runs[-1]
    return " ".join([run.reason, *(turn.error or turn.checks[0].reason for turn in run.turns)])


def command(*arguments):
    return subprocess.run([sys.executable, "-m", "cueline", *arguments], capture_output=True, text=True)


def test_a_suite_replays_with_the_server_gone(project, monkeypatch):
    (project / "a.cue.md").write_text(turn() + turn("SemanticCondition", "It is kind.") + "### CHECK Tokens\n5\n")
    (project / "b.cue.md").write_text(turn(body="other"))

    def answer(request):
        judging = request.json["model"] == "judge"
        return '{"reason": "", "verdict": "pass"}' if judging else completion("ok sk-test-12345", usage=(3, 2))

    with ChatServer(default=answer) as server, monkeypatch.context() as live:
        live.setenv("OPENAI_BASE_URL", server.base_url)
        live.setenv("OPENAI_API_KEY", "sk-test-12345")
        command("run", "--target", "openai:m", "--judge", "openai:judge", "--record", "tapes", "--json", "live.json")
    replay = command("run", "--replay", "tapes", "--json", "again.json")
    assert "replayed from recordings in 2 scenarios" in replay.stdout
    found = [json.loads((project / name).read_text())["scenarios"] for name in ("live.json", "again.json")]
    assert [(each["target"], each["outcome"]) for each in found[0]] == [("openai:m", "passed"), ("openai:m", "failed")]
    # The failed run quoted the key, so its masked text must not be checked again.
    assert [(each["target"], each["outcome"]) for each in found[1]] == [("openai:m", "passed"), ("openai:m", "error")]
    assert not any("sk-test" in path.read_text() for path in (project / "tapes").iterdir())

    (project / "b.cue.md").unlink()
    assert "Found 1 stale" in command("recordings", "tapes").stdout
    command("recordings", "tapes", "--prune")
    assert [path.name[:5] for path in (project / "tapes").iterdir()] == ["a-md-"]


def test_each_repeat_replays_its_own_replies_and_errors():
    replies = iter(["ok", "no", None, "ok"])
    live = play(turn(), lambda messages: next(replies), runs=4, jobs=1, pass_rate=0.5, record="tapes")
    again = play(turn(), runs=4, pass_rate=0.5, replay="tapes")
    assert [run.outcome for run in again.runs] == ["passed", "failed", "error", "passed"]
    assert outcomes(again) == outcomes(live) and again.replayed and not live.replayed


@pytest.mark.parametrize(
    ("check", "good", "bad"),
    [
        ("Contains", "o", "x"),
        ("Tokens", 5, 4),
        ("Latency", 600, 0.0001),
        ("State", '{"saved": 1}', '{"saved": 2}'),
        ("FunctionCall", '{"function_name": "save", "result": null}', "erase"),
    ],
)
def test_edited_checks_see_the_recorded_values(check, good, bad):
    play(turn(), agent, record="tapes")
    assert [play(turn(check, body), replay="tapes").outcome for body in (good, bad)] == ["passed", "failed"]


TWO = turn(written="Hello") + turn()


@pytest.mark.parametrize(
    ("text", "settings", "difference"),
    [
        (turn(user="Hey", written="Hello") + turn(), {}, 'was "Hi", and is now "Hey"'),
        (turn(written="Howdy") + turn(), {}, '"Howdy"'),
        (f"## [SYSTEM]\nBe brief.\n{TWO}", {}, "Be brief."),
        (TWO, {"history": "actual"}, "history"),
        (TWO + turn(), {}, "ends before"),
        (TWO, {"runs": 2}, "run 2"),
        (TWO, {"context": {"user": "bo"}}, 'context.user was null, and is now "bo"'),
        (TWO, {"options": {"seed": 1}}, "options.seed"),
        (TWO, {"target": other}, '"other"'),
        (f"---\ntools: [{{name: a}}]\n---\n{TWO}", {}, "tools"),
        (f"# SCENARIO New\n{TWO}", {}, "no recording"),
        (turn("SemanticCondition", "It is new."), {}, "It is new."),
    ],
)
def test_a_change_is_a_miss_that_shows_what_differs(text, settings, difference):
    play(TWO, agent, record="tapes")
    assert play(TWO, agent, replay="tapes").outcome == "passed"
    result = play(text, replay="tapes", **settings)
    assert result.outcome == "error" and "replay miss" in why(result) and difference in why(result)


def test_a_changed_table_is_a_miss_but_its_key_is_not_needed(project, monkeypatch):
    def configure(temperature):
        table = f'spec = "openai:m"\nbase_url = "${{URL}}"\napi_key = "${{KEY}}"\noptions.temperature = {temperature}'
        (project / "cueline.toml").write_text(f'target = "shop"\n[targets.shop]\n{table}')

    configure(0)
    with ChatServer("ok") as server, monkeypatch.context() as live:
        live.setenv("URL", server.base_url)
        live.setenv("KEY", "k")
        play(turn(), record="tapes")
    assert play(turn(), replay="tapes").outcome == "passed"
    configure(1)
    assert "temperature was 0, and is now 1" in why(play(turn(), replay="tapes"))


def test_a_verdict_is_not_reused_for_other_tool_calls(project):
    text = turn("SemanticCondition", "It saved.")
    play(text, agent, judge=ScriptedJudge(True), record="tapes")
    assert play(text, replay="tapes").outcome == "passed"
    [path] = (project / "tapes").iterdir()
    path.write_text(path.read_text().replace('"save"', '"erase"'))
    assert "replay miss" in why(play(text, replay="tapes"))


def test_only_what_is_missing_is_recorded(project):
    calls, judge = [], ScriptedJudge({"A.": True, "B.": True})

    def counted(messages):
        calls.append(1)
        return "ok"

    def fill(criterion, **settings):
        assert (
            play(turn("SemanticCondition", criterion), counted, judge=judge, record_missing="tapes", **settings).outcome
            == "passed"
        )
        return len(calls), len(judge.questions)

    assert [fill("A."), fill("A."), fill("B."), fill("B.", runs=2)] == [(1, 1), (1, 1), (1, 2), (2, 3)]
    assert play(turn("SemanticCondition", "B."), runs=2, replay="tapes").outcome == "passed"


@pytest.mark.parametrize(("content", "message"), [('{"format": 99}', "Upgrade"), ("{", "cannot be read")])
def test_a_file_that_cannot_be_read_is_an_error_and_is_kept(project, content, message):
    play(turn(), agent, record="tapes")
    [path] = (project / "tapes").iterdir()
    path.write_text(content)
    assert message in why(play(turn(), agent, record_missing="tapes")) and path.read_text() == content


def test_late_replies_replay_in_their_order_without_waiting():
    def steps(*steps, target=None, **settings):
        return cueline.run(Scenario("a", "a", (ASK, *steps), HERE), target, **settings).scenarios[0]

    silent = Expect(checks.Not(checks.Contains("late")), "Not Contains", "", HERE)
    recorded = (says("now"), says("soon", within=600), silent, Sleep(600, HERE), says("late"))
    assert steps(*recorded, target=Late("soon", "late"), record="tapes").outcome == "passed"
    assert steps(*recorded, replay="tapes").outcome == "passed"
    assert steps(says("late", within=300), replay="tapes").outcome == "failed"
    assert "listened for only" in why(steps(Sleep(6000, HERE), says("late"), replay="tapes"))


def test_a_new_check_does_not_pass_on_masked_text(monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "sk-made-up-0123456789")
    agent, leak = ScriptedTarget("ok sk-made-up-0123456789"), turn() + "### CHECK Not Contains\nsk-\n"
    assert play(turn(), agent, record="tapes").outcome == play(turn(), replay="tapes").outcome == "passed"
    replayed = play(leak, replay="tapes")
    assert (replayed.outcome, "a secret is masked" in replayed.runs[0].reason) == ("error", True)
    assert play(leak, agent, record_missing="tapes").outcome == "failed"
