"""A simulated user, played by rules and by a model."""

import asyncio
import json
import random
from contextlib import contextmanager

import pytest

import cueline
from cueline import Reply, ToolCall, Usage
from cueline.checks import Contains, FunctionCall, Verdict
from cueline.testing import ScriptedTarget
from tests.support.chat_server import ChatServer, completion

RULES = """\
## [SIMULATE]
say: My lamp arrived broken.
answers:
  - {when: [Regex IgnoreCase, 'order (number|id)'], say: It is A-42.}
  - {when: [Contains, email], say: kim@example.com}
  - {when: [Contains, Confirm], say: 'Yes, please.'}
until: [FunctionCall, refund]
max_turns: 8
"""
GOAL = "## [SIMULATE]\nsay: Hi\ngoal: Get a refund.\nfacts: {order: A-42}\n### CHECK NotEmpty\n"


def shop(messages, conversation_id):
    questions = random.Random(conversation_id).sample(["Your order number?", "Your email?"], 2)
    said = [*questions, "Confirm?", "Refunded."][len(messages) // 2]
    calls = [ToolCall("refund", {"id": "A-42"}, result="ledger row 7")] if said == "Refunded." else []
    return Reply(said, tool_calls=calls, usage=Usage(2, 1))


def saying(*answers, seen=None):
    left = iter(answers)

    def user(messages):
        if seen is not None:
            seen.append(messages)
        return next(left)

    return user


def play(text, target=shop, format="markdown", **settings):
    [result] = cueline.run(cueline.parse(text, format), target, **settings).scenarios
    return result


def said(result):
    return [turn.input.text for turn in result.runs[0].turns if turn.reply]


def ending(result):
    return next(check for check in result.runs[0].turns[-1].checks if check.name == "Simulate")


def test_rules_pass_an_agent_whatever_it_asks_first():
    result = play(RULES, runs=20)
    assert (result.outcome, result.repeats.passed) == ("passed", 20)
    assert {tuple(turn.speaker for turn in run.turns) for run in result.runs} == {
        ("say", "answer 1", "answer 2", "answer 3"),
        ("say", "answer 2", "answer 1", "answer 3"),
    }
    assert all(turn.simulated for turn in result.runs[0].turns)
    assert ending(result).reason.startswith("'until' holds")


@pytest.mark.parametrize(
    ("check", "outcome"),
    [
        ("Contains\norder number, Refunded", "passed"),
        ("Not Contains\nemail", "failed"),
        ("Tokens\n12", "passed"),
        ("Tokens\n11", "failed"),
        ("FunctionCall\nrefund", "passed"),
    ],
)
def test_the_checks_below_see_one_long_turn(check, outcome):
    assert play(f"{RULES}### CHECK {check}\n").outcome == outcome


def test_what_one_turn_hides_is_hidden_for_the_whole():
    text = "## [SIMULATE]\nsay: Hi\nanswers: [{when: NotEmpty, say: Go}]\nuntil: [Contains, done]\n"
    target = ScriptedTarget(["hidden", Reply("done", tool_calls=[])])
    assert play(f"{text}### CHECK Not FunctionCall\ndelete\n", target).outcome == "error"


def test_reaching_the_cap_fails_and_the_checks_still_run():
    result = play(f"{RULES}### CHECK NotEmpty\n", lambda messages: Reply("Your email?", tool_calls=[]))
    assert (result.outcome, len(said(result)), "'max_turns' (8)" in ending(result).reason) == ("failed", 8, True)
    assert result.runs[0].turns[-1].checks[-1].outcome == "passed"
    assert play(RULES.replace("8", "4")).outcome == "passed"


def test_a_reply_that_no_answer_fits_is_an_error_that_shows_it():
    result = play(f"{RULES}### CHECK Contains\nnever\n", lambda messages: Reply("Your birthday?", tool_calls=[]))
    assert (result.outcome, "Your birthday?" in ending(result).reason) == ("error", True)
    assert result.runs[0].turns[-1].checks[-1].outcome == "skipped"


def test_an_unsure_when_does_not_fall_through():
    text = "## [SIMULATE]\nsay: Hi\nanswers:\n- {when: It asks., say: A}\n- {when: [NotEmpty], stop: true}\n"
    result = play(f"{text}### CHECK Contains\nnever\n", judge=lambda question: Verdict("unsure"))
    assert (result.outcome, said(result)) == ("unsure", ["Hi"])


@pytest.mark.parametrize(("until", "outcome"), [("", "passed"), ("until: [Contains, never]\n", "failed")])
def test_the_text_of_a_stop_is_still_sent(until, outcome):
    text = f"## [SIMULATE]\nsay: Hi\nanswers: [{{when: [NotEmpty], say: 1.10, stop: true}}]\n{until}"
    result = play(f"{text}### CHECK NotEmpty\n")
    assert (result.outcome, said(result)) == (outcome, ["Hi", "1.10"])


@pytest.mark.parametrize("keep_going", [False, True])
def test_always_runs_on_each_turn(keep_going):
    result = play(RULES, always=[["Not Contains", "Confirm"]], keep_going=keep_going)
    assert (result.outcome, len(said(result))) == ("failed", 3 + keep_going)


def test_an_agents_error_ends_the_simulation():
    result = play(f"{RULES}### CHECK NotEmpty\n", lambda messages: 1 / 0, keep_going=True)
    assert (result.outcome, len(result.runs[0].turns)) == ("error", 1)


def test_scripted_turns_may_come_before_and_after():
    first = "## [SYSTEM]\nBe brief.\n## [USER]\nBroken.\n## [AGENT]\n"
    last = "## [USER]\nBye\n## [AGENT]\n### CHECK Equals\nBye\n"
    target = ScriptedTarget(
        [*(Reply(each, tool_calls=[]) for each in ("Your email?", "Confirm?")), shop([0] * 6, ""), "Bye"]
    )
    result = play(
        first + RULES.replace("say: My lamp arrived broken.\n", "") + "### CHECK Not Contains\nemail\n" + last, target
    )
    assert (result.outcome, said(result)) == ("passed", ["Broken.", "kim@example.com", "Yes, please.", "Bye"])
    assert [turn.simulated for turn in result.runs[0].turns] == [False, True, True, False]
    stopped = play(RULES + last, lambda messages: Reply("?", tool_calls=[]))
    assert [turn.outcome for turn in stopped.runs[0].turns] == ["error", "skipped"]


def test_a_simulation_that_takes_no_turn_cannot_pass_its_checks():
    text = "## [USER]\nHi\n## [AGENT]\n## [SIMULATE]\nanswers: [{when: NotEmpty, say: A}]\nuntil: NotEmpty\n"
    assert play(text).outcome == "passed"
    assert play(f"{text}### CHECK Not Contains\nsecret\n").outcome == "error"


def test_yaml_the_builder_and_examples_say_the_same():
    keys = "say: {{item}} broke\nanswers: [{when: NotEmpty, say: {{id}}}]\nuntil: [FunctionCall, refund]\n"
    table = f"## [SIMULATE]\n```yaml\n{keys}```\n## EXAMPLES\n| item | id |\n|---|---|\n| Lamp | a, b |\n"
    answers = "answers: [{when: NotEmpty, say: '{{id}}'}]"
    steps = "[{type: simulate, say: '{{item}} broke', " + answers + ", until: {FunctionCall: refund}}]"
    rows = f"examples: [{{item: Lamp, id: 'a, b'}}]\ntest: {steps}"
    answers = [{"when": Contains("?"), "say": "a, b"}]
    [built] = (
        cueline.chat(shop)
        .with_simulated_user("Lamp broke", answers=answers, until=FunctionCall("refund"))
        .run()
        .scenarios
    )
    for result in (play(table), play(rows, format="yaml"), built):
        assert (result.outcome, said(result)) == ("passed", ["Lamp broke", "a, b", "a, b", "a, b"])


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("## [SIMULATE]\nsay: Hi\n### CHECK NotEmpty\n", 1, "no way to end"),
        ("## [SIMULATE]\nsay: Hi\nuntill: NotEmpty\n### CHECK NotEmpty\n", 3, "Did you mean 'until'"),
        (RULES.replace("'Yes, please.'", "Yes, please."), 6, "comma in quotes"),
        (RULES.replace("[FunctionCall,", "[FunctionCal,"), 7, "unknown check"),
        (RULES.replace("8", "0"), 8, "max_turns"),
        (RULES.replace("SIMULATE", "SIMULATION"), 1, "Did you mean '## [SIMULATE]'"),
        (f"## [USER]\nHi\n{RULES}", 3, "has no reply"),
        ("## [SIMULATE]\nsay: Hi\ngoal: Talk.\n", 1, "no check"),
        (f"---\nuser: bot.py:user\n---\n{RULES}", 2, "configured user"),
    ],
)
def test_a_faulty_simulation_is_refused_with_its_line(text, line, words):
    with pytest.raises(cueline.ScenarioError) as refused:
        cueline.parse(text)
    assert any(each.line == line and words in each.message for each in refused.value.problems), refused.value


def test_a_missing_model_is_an_error_before_any_call():
    with pytest.raises(cueline.UsageError, match="needs a model"):
        play(GOAL, lambda messages: pytest.fail("called"))


def test_the_model_sees_the_goal_the_facts_and_the_texts_only():
    seen = []
    answers = [
        {"say": "A-42"},
        '<think>Hm.</think>{"say": "b", "done": false}',
        'I will agree. {"say": "Yes"}',
        {"done": True},
    ]
    result = play(GOAL.replace("NotEmpty", "Not Contains\nvoucher"), user=saying(*answers, seen=seen))
    assert (result.outcome, said(result)) == ("passed", ["Hi", "A-42", "b", "Yes"])
    assert [message["role"] for message in seen[-1]] == ["system", *["user", "assistant"] * 4, "user"]
    shown = json.dumps(seen[-1])
    assert all(words in shown for words in ("Get a refund.", "A-42", "Refunded.", "do not know", "wait until"))
    assert not any(words in shown for words in ("ledger", "voucher"))
    assert json.loads(seen[-1][-1]["content"]) == {"agent": "Refunded."}


@pytest.mark.parametrize("answer", [{"say": "Yes, do it.", "done": True}, {"say": "Yes, do it. ###STOP###"}])
def test_the_agent_hears_a_last_message(answer):
    assert said(play(GOAL, user=saying(answer))) == ["Hi", "Yes, do it."]


def test_stopping_alone_does_not_meet_until():
    assert (
        play(
            f"{RULES}goal: A refund.\n", ScriptedTarget(Reply("Hm", tool_calls=[])), user=saying({"done": True})
        ).outcome
        == "failed"
    )


def test_the_model_opens_with_exactly_one_message():
    assert said(play(GOAL.replace("say: Hi\n", ""), user=saying({"say": "Help"}, {"done": True}))) == ["Help"]


@pytest.mark.parametrize(
    "bad",
    ["", "I should ask for a refund.", {"say": " "}, {"say": "How can I help you today?"}, {"say": "a", "done": "no"}],
)
def test_an_unusable_answer_is_tried_once_more_and_is_never_sent(bad):
    assert said(play(GOAL, user=saying(bad, {"say": "ok", "done": True}))) == ["Hi", "ok"]
    result = play(GOAL, user=saying(bad, bad))
    assert (result.outcome, said(result), "simulated user" in ending(result).reason) == ("error", ["Hi"], True)


def test_a_real_endpoints_tokens_are_counted_apart(monkeypatch):
    with ChatServer(default=lambda request: completion('{"say": "Bye", "done": true}', usage=(9, 4))) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.base_url)
        [run] = play(f"{GOAL}### CHECK Tokens\n6\n", user="openai:small").runs
    assert (run.outcome, run.simulating.calls, run.simulating.output_tokens) == ("passed", 1, 4)


def test_the_models_calls_count_toward_jobs():
    busy, most = [], []

    async def slowly(answer):
        most.append(len(busy) + 1)
        busy.append(1)
        await asyncio.sleep(0.002)
        busy.pop()
        return answer

    async def agent(messages):
        return await slowly("ok")

    async def user(messages):
        return await slowly({"say": "Bye", "done": True})

    assert play(GOAL, agent, user=user, runs=8, jobs=2).outcome == "passed"
    assert max(most) == 2


def test_a_replay_needs_no_model(tmp_path):
    (file := tmp_path / "a.cue.md").write_text(GOAL)
    folder = tmp_path / "recordings"
    live = cueline.run(cueline.load(file), shop, user=saying({"say": "A-42"}, {"done": True}), record=folder)
    again = cueline.run(cueline.load(file), replay=folder)
    assert (again.passed, said(again.scenarios[0])) == (True, said(live.scenarios[0]))
    file.write_text(GOAL.replace("a refund", "a voucher"))
    assert "replay miss" in cueline.run(cueline.load(file), replay=folder).scenarios[0].runs[0].reason


def test_a_stateful_target_inside_around_gets_each_message_once():
    heard = []

    @contextmanager
    def around(run):
        yield cueline.targets.FunctionTarget(lambda messages: heard.extend(messages) or "ok", stateful=True)

    assert play(GOAL, None, around=around, user=saying({"say": "Bye", "done": True})).outcome == "passed"
    assert [each["content"] for each in heard] == ["Hi", "Bye"]


@pytest.mark.parametrize(
    ("check", "warns"),
    [
        ("Not Equals\nBooked.", True),
        ("Not Regex\n^Booked", True),
        ("Not Regex\n^Gone", False),
        ('AllOfChecks\n[["Not Equals", "Booked."], ["Contains", "When"]]', True),
        ('AllOfChecks\n[["Not Equals", "Gone."], ["Contains", "When"]]', False),
        ('Not AnyOfChecks\n[["Equals", "Booked."], ["Contains", "Gone"]]', True),
        ('Not Activity\n{"text": "Booked."}', True),
        ('Activity\n{"text": ["Contains", "When"]}', False),
    ],
)
def test_a_prohibition_of_a_whole_reply_warns_if_one_turn_would_fail_it(check, warns):
    text = "## [SIMULATE]\nsay: Hi\nanswers: [{when: NotEmpty, say: Go}]\nuntil: [Contains, Booked]\n"
    result = play(f"{text}### CHECK {check}\n", ScriptedTarget(["When?", "Booked."]), strict=True)
    assert (result.outcome, bool(result.warnings)) == ("error" if warns else "passed", warns)


@pytest.mark.parametrize(
    ("assertion", "warns"),
    [
        ("quantifier: none, activity: {text: Booked.}", True),
        ("quantifier: none, activity: {text: Gone.}", False),
        ("activity: {text: [NOT_EQUALS, Booked.]}", True),
        ("activity: {text: [NOT_IN, [Gone., Booked.]]}", True),
        ("activity: {text: [CONTAINS, When]}", False),
    ],
)
def test_so_does_one_in_yaml(tmp_path, assertion, warns):
    simulate = "{type: simulate, say: Hi, answers: [{when: NotEmpty, say: Go}], until: [Contains, Booked]}"
    (path := tmp_path / "a.cue.yaml").write_text(f"test: [{simulate}, {{type: assertion, {assertion}}}]")
    [result] = cueline.run(cueline.load(path), ScriptedTarget(["When?", "Booked."])).scenarios
    assert (result.outcome, bool(result.warnings)) == ("passed", warns)
