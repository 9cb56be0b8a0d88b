import json
import random

import pytest

import cueline
from cueline import Reply
from cueline.model import thinking
from cueline.model.judging.judge import Question, question_key
from cueline.model.messages import Message
from cueline.model.thinking import FirstTokenTimer, activity_without_thinking, split_thinking
from cueline.testing import ScriptedJudge, ScriptedTarget

SENT = "<think>Canberra? No.</think> Sydney."
TWO_TURNS = cueline.parse("## [USER]\nOne\n## [AGENT]\n### CHECK Equals\nSydney.\n" * 2)


@pytest.mark.parametrize(
    ("thought", "answer"),
    [
        ("<think>No.</think> ", "Yes."),
        ("\n<THINKING>a</think>b</Thinking>\n\n", "Yes."),
        ("<think>a</think>\n<thinking>b</thinking>", "Write <think> and </think>."),
        ("<think></think>", ""),
        ("<think>a</think><think>b", None),
        ("Hm, no\n</think>\n\n", "Yes."),
        ("Canberra? No.</think> ", "Sydney."),
        (None, "Use <think>a</think>\nlike so."),
        (None, "It ends with </think>\nand then answers."),
        (None, "Like so:\n```\n</think>\n```"),
        (None, '{"end": "Done.</think>"}'),
        (None, "<thinker>Plato</thinker>"),
    ],
)
def test_leading_thinking_is_kept_apart(thought, answer):
    assert split_thinking(Reply((thought or "") + (answer or ""))) == Reply(answer, thinking=thought)


def test_nothing_is_lost():
    parts, pick = ["<think>", "</think>", "<thinking>", "</thinking>", " ", "\n", "a.", "`"], random.Random(1)
    for _ in range(2000):
        reply = split_thinking(Reply(text := "".join(pick.choices(parts, k=6))))
        assert (reply.thinking or "") + (reply.text or "") == text


def test_a_reply_cut_off_after_its_thinking_has_no_answer():
    assert split_thinking(Reply("<think>a</think>", ending="cut_off")).text is None


def test_a_reply_keeps_its_activities_as_they_were_sent():
    [activity] = split_thinking(Reply(SENT, activities=[{"type": "message", "text": SENT}])).activities
    assert (activity["text"], activity_without_thinking(activity)["text"]) == (SENT, "Sydney.")


def test_the_history_and_the_recording_keep_the_text_as_it_arrived(tmp_path):
    target = ScriptedTarget([SENT, SENT])
    cueline.assert_passes(TWO_TURNS, target, record=str(tmp_path), history="actual")
    assert target.sent[1].history[-1].text == SENT
    [run] = json.loads(next(tmp_path.glob("*.json")).read_text())["runs"]
    assert run["turns"][0]["reply"]["text"] == SENT
    [result] = cueline.assert_passes(TWO_TURNS, replay=str(tmp_path), history="actual").scenarios
    assert result.runs[0].turns[1].reply.thinking == "<think>Canberra? No.</think> "


@pytest.mark.parametrize(
    ("pieces", "first"),
    [
        (["", "Hel", "lo"], 1),
        (["<th", "ink>a", "b", "</think", ">", "\n", "Hi", "!"], 6),
        (["a", "b.", "</think>Hi"], 2),
        (["<think>", "a"], None),
    ],
)
def test_the_first_token_is_the_first_of_the_answer(monkeypatch, pieces, first):
    class Stopwatch:
        elapsed = 0

    monkeypatch.setattr(thinking, "current_stopwatch", lambda: Stopwatch)
    timer = FirstTokenTimer()
    for position, piece in enumerate(pieces):
        Stopwatch.elapsed = position
        timer.add_text(piece)
    assert timer.seconds("".join(pieces)) == first


def test_a_recording_whose_judge_saw_the_thinking_still_replays(tmp_path, monkeypatch):
    scenarios = cueline.parse("## [USER]\nHi\n## [AGENT]\n### CHECK SemanticCondition\nIt names a city.\n")
    with monkeypatch.context() as older:
        older.setattr("cueline.engine.play.split_thinking", lambda reply: reply)
        cueline.assert_passes(scenarios, ScriptedTarget(SENT), judge=ScriptedJudge(True), record=str(tmp_path))
    [path] = tmp_path.glob("*.json")
    recording = json.loads(path.read_text())
    question = Question("condition", "It names a city.", SENT, history=(Message("user", "Hi"),))
    recording["runs"][0]["verdicts"][0]["key"] = question_key(question)
    path.write_text(json.dumps(recording))
    assert cueline.run(scenarios, replay=str(tmp_path)).passed
