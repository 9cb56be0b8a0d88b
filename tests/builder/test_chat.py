import asyncio
import inspect
import subprocess
import sys
from dataclasses import dataclass

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cueline
from cueline import CheckFailed, NotChecked, Reply, ToolCall, Usage, chat, checks
from cueline.testing import ScriptedJudge, ScriptedTarget


def asked(reply, **settings):
    return chat(lambda messages: reply, **settings).with_prompt("Hi")


def outcome(builder):
    return builder.run().scenarios[0].outcome


def calling(*calls):
    return Reply("done", tool_calls=[ToolCall(*call) for call in calls])


def test_nothing_is_sent_before_an_assert_and_each_assert_starts_afresh():
    target = ScriptedTarget(["one ok", "two ok"])
    builder = chat(target).with_prompt("A").should_contain("ok")
    assert builder.with_prompt("B").with_instruction("Be brief.") is builder
    assert target.sent == []
    builder.assert_all()
    builder.assert_all()
    said = [[message.text for message in (*sent.history, sent.input)] for sent in target.sent]
    assert said == [["Be brief.", "A"], ["Be brief.", "A", "one ok", "B"]] * 2
    assert target.sent[0].history[0].role == "system"


@pytest.mark.parametrize("replies", [["ok", "no"], ["no", "ok"]])
def test_a_check_applies_to_every_prompt_of_its_section_in_any_order(replies):
    target = ScriptedTarget(replies)
    assert outcome(chat(target).with_prompt("A").should_contain("ok").with_prompt("B")) == "failed"
    assert outcome(chat(target).should_contain("ok").with_prompts("A", "B")) == "failed"
    first, second = replies
    chat(target).with_prompt("A").should_equal(first).then().with_prompt("B").should_equal(second).assert_all()


@dataclass
class Order:
    id: int


@pytest.mark.parametrize(
    ("add", "good", "bad"),
    [
        (lambda b: b.should_contain("Refund"), "a REFUND", "no"),
        (lambda b: b.should_contain("a, b"), "a, b", "b a"),
        (lambda b: b.should_contain("Refund", ignore_case=False), "Refund", "refund"),
        (lambda b: b.should_contain("a").or_should_contain("b").or_should_contain("c"), "C", "d"),
        (lambda b: b.should_contain("a").should_contain("b").or_should_contain("c"), "a c", "b c"),
        (lambda b: b.should_contain("a").should_not_contain("x").or_should_contain("c"), "c", "c x"),
        (lambda b: b.should_contain("a", ignore_case=False).or_should_contain("b"), "B", "A"),
        (lambda b: b.should_contain_all("a", "b"), "B A", "a"),
        (lambda b: b.should_contain_any("a", "b"), "B", "c"),
        (lambda b: b.should_not_contain("a", "b"), "c", "B"),
        (lambda b: b.should_not_contain("a"), "c", Reply(None)),
        (lambda b: b.should_equal("Yes"), " yes\n", "yes!"),
        (lambda b: b.should_match_regex(r"A-\d"), "see A-4", "see a-4"),
        (lambda b: b.should_have_json(Order), '{"id": 1}', '{"id": "x"}'),
        (lambda b: b.should_have_json(Order, lambda order: order.id > 1), '{"id": 2}', '{"id": 1}'),
        (lambda b: b.should_have_json({"required": ["id"], "type": "object"}), '{"id": 2}', "{}"),
        (lambda b: b.should_call_function("f", {"a": 1}), calling(("f", {"a": 1, "b": 2})), calling(("f", {"a": 2}))),
        (
            lambda b: b.should_call_function("f", {"a": 1}, exact=True),
            calling(("f", {"a": 1})),
            calling(("f", {"a": 1, "b": 2})),
        ),
        (
            lambda b: b.should_call_function("f").should_call_function("f", {"a": checks.GreaterThan(1)}),
            calling(("f", {"a": 2}), ("f", {"a": 1})),
            calling(("f", {"a": 2})),
        ),
        (
            lambda b: b.should_call_function("f", {"a.b": 1}, exact=True),
            calling(("f", {"a": {"b": 1}})),
            calling(("f", {"a": {"b": 1}, "ab": 2})),
        ),
        (lambda b: b.should_not_call_function("f"), calling(("g",)), calling(("f",), ("g",))),
        (lambda b: b.should_use_tokens_under(10), Reply("", usage=Usage(6, 4)), Reply("", usage=Usage(6, 5))),
        (lambda b: b.should_use_completion_tokens_under(4), Reply("", usage=Usage(6, 4)), Reply("", usage=Usage(0, 5))),
        (lambda b: b.should("MaxLength", 2), "ab", "abc"),
        (lambda b: b.should(lambda text: text.isupper()), "AB", "ab"),
        (lambda b: b.should(checks.Not(checks.Empty())), "a", " "),
    ],
)
def test_each_method_passes_and_fails(add, good, bad):
    assert (outcome(add(asked(good))), outcome(add(asked(bad)))) == ("passed", "failed")


def test_the_judge_decides_meaning():
    judge = ScriptedJudge({"It is kind.": True, "Hello": False})
    assert outcome(asked("x", judge=judge).should_satisfy("It is kind.")) == "passed"
    assert outcome(asked("x", judge=judge).should_be_similar_to("Hello")) == "failed"
    assert [question.kind for question in judge.questions] == ["condition", "similar"]


def test_budgets_need_a_measurement():
    assert outcome(asked("x").should_respond_within(1e-9)) == "failed"
    assert outcome(asked("x").should_respond_within(3600)) == "passed"
    with pytest.raises(NotChecked):
        asked("x").should_use_tokens_under(5).assert_all()


def test_options_merge_and_reach_the_target():
    target = ScriptedTarget("ok")
    builder = chat(target, options={"temperature": 1, "seed": 7}).with_prompt("Hi").should_contain("ok")
    builder.assert_all(options={"temperature": 0})
    builder.assert_all()
    assert [sent.run.options for sent in target.sent] == [{"temperature": 0, "seed": 7}, {"temperature": 1, "seed": 7}]


@pytest.mark.parametrize(
    "misuse",
    [
        lambda b: b.with_prompt(" "),
        lambda b: b.with_prompt(None),
        lambda b: b.with_prompts(),
        lambda b: b.with_instruction(""),
        lambda b: b.should_contain(""),
        lambda b: b.should_contain_all("a", " "),
        lambda b: b.should_not_contain(),
        lambda b: b.should_equal(""),
        lambda b: b.should_satisfy("\n"),
        lambda b: b.should_match_regex("("),
        lambda b: b.should_call_function(""),
        lambda b: b.or_should_contain("a"),
        lambda b: b.should_contain("a").then().or_should_contain("b"),
        lambda b: b.should_respond_within(0),
        lambda b: b.should_use_tokens_under(-1),
        lambda b: b.should("Contians", "a"),
        lambda b: b.should(True),
        lambda b: b.then().then(),
        lambda b: b.assert_all(),
        lambda b: b.assert_all_async(),
        lambda b: b.then().should_contain("a").assert_all(),
        lambda b: b.should_contain("a").assert_all(rnus=2),
        lambda b: b.should_contain("a").assert_reliably(0, 1),
        lambda b: b.should_contain("a").assert_reliably(2, 0),
        lambda b: b.should_contain("a").assert_reliably_async(2, 1.1),
        lambda b: chat(print).should_contain("a").assert_all(),
        lambda b: chat(print, runs=0),
    ],
)
def test_misuse_raises_at_the_call(misuse):
    target = ScriptedTarget("a")
    with pytest.raises((ValueError, TypeError)):
        misuse(chat(target).with_prompt("Hi"))
    assert target.sent == []


def test_texts_come_from_files(tmp_path):
    (tmp_path / "say.txt").write_bytes("\ufeffCafé\r\nplease\r\n".encode())
    (tmp_path / "blank.txt").write_text(" \n")
    target = ScriptedTarget("ok")
    builder = chat(target).with_instruction_from_file(tmp_path / "say.txt").with_prompt_from_file(tmp_path / "say.txt")
    builder.should_contain("ok").assert_all()
    assert target.sent[0].input.text == target.sent[0].history[0].text == "Café\nplease"
    for name in ("blank.txt", "missing.txt"):
        with pytest.raises(ValueError, match=name):
            chat(target).with_prompt_from_file(tmp_path / name)


def test_a_copy_is_independent():
    base = asked("b").should_contain("a")
    assert outcome(base.copy().or_should_contain("b")) == "passed"
    assert outcome(base.copy().or_should_contain("c")) == outcome(base) == "failed"


def test_a_failure_shows_the_conversation_and_the_line_of_the_check():
    builder = chat(ScriptedTarget(["first", "second"])).with_prompt("A").then().with_prompt("B")
    line = inspect.currentframe().f_lineno + 1
    builder.should_contain("third")
    with pytest.raises(CheckFailed, match=rf"(?s)first.*second.*test_chat.py:{line}: ContainsAll"):
        builder.assert_all()


def test_assert_reliably_counts():
    def flaky():
        replies = iter(["no", "ok", "ok"] * 3 + ["ok"])
        return chat(lambda messages: next(replies), jobs=1).with_prompt("Hi").should_contain("ok")

    result = flaky().assert_reliably(10, 0.7)
    assert (result.pass_count, result.fail_count, result.total_runs, result.pass_rate) == (7, 3, 10, 0.7)
    assert [failure.partition(":")[0] for failure in result.failures] == ["run 1", "run 4", "run 7"]
    with pytest.raises(CheckFailed, match="7/10 passed"):
        flaky().assert_reliably(10, 0.71)


async def test_both_forms_work_inside_a_running_loop():
    asked("ok").should_contain("ok").assert_all()
    assert (await asked("ok").should_contain("ok").assert_reliably_async(2, 1)).pass_count == 2
    with pytest.raises(CheckFailed):
        await asked("no").should_contain("ok").assert_all_async()


def test_blocking_calls_share_the_loop_that_an_async_client_is_tied_to():
    loops = set()

    async def agent(messages):
        loops.add(asyncio.get_running_loop())
        return "ok"

    for _ in range(2):
        chat(agent).with_prompt("Hi").should_contain("ok").assert_all()
    assert len(loops) == 1


def test_a_script_fails_with_the_conversation():
    code = "import cueline; cueline.chat(lambda m: 'nope').with_prompt('Hi').should_contain('ok').assert_all()"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 1 and "agent:    nope" in done.stderr


def test_the_stand_alone_checks_ask_the_judge_about_the_text():
    judge = ScriptedJudge({"same": True, "other": False})
    cueline.assert_similar("text", "same", judge=judge, prompt="Why?")
    cueline.assert_not_similar("text", "other", judge=judge)
    cueline.assert_satisfies("text", "same", judge=judge)
    assert [question.kind for question in judge.questions] == ["similar", "similar", "condition"]
    assert judge.questions[0].history[-1].text == "Why?"
    for check, operand in [("similar", "other"), ("not_similar", "same"), ("satisfies", "other")]:
        with pytest.raises(CheckFailed):
            getattr(cueline, f"assert_{check}")("text", operand, judge=judge)
        with pytest.raises(CheckFailed):
            asyncio.run(getattr(cueline, f"assert_{check}_async")("text", operand, judge=judge))
    with pytest.raises(NotChecked):
        cueline.assert_not_similar("text", "unknown to the judge", judge=judge)


WORDS = st.sampled_from(["red", "Red", "green", "BLUE", "café"])
HEADINGS = {
    "should_contain": "Contains IgnoreCase",
    "should_not_contain": "Not Contains IgnoreCase",
    "should_equal": "Equals IgnoreCase",
    "should_match_regex": "Regex",
    "should_call_function": "FunctionCall",
    "should_not_call_function": "Not FunctionCall",
}
REPLIES = st.builds(
    Reply,
    st.none() | st.lists(WORDS, max_size=3).map(" ".join),
    tool_calls=st.none() | st.lists(st.builds(ToolCall, WORDS), max_size=3),
)
SECTIONS = st.tuples(
    st.lists(REPLIES, min_size=1, max_size=2), st.dictionaries(st.sampled_from(list(HEADINGS)), WORDS, min_size=1)
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(SECTIONS, min_size=1, max_size=3), st.booleans())
def test_the_builder_and_markdown_give_the_same_outcomes(sections, keep_going):
    target = ScriptedTarget([reply for replies, _ in sections for reply in replies])
    builder, text = chat(target), ""
    for replies, wanted in sections:
        builder.with_prompts(["Hi"] * len(replies))
        for method, word in wanted.items():
            getattr(builder, method)(word)
        builder.then()
        written = "".join(f"### CHECK {HEADINGS[method]}\n{word}\n" for method, word in wanted.items())
        text += f"## [USER]\nHi\n## [AGENT]\n{written}" * len(replies)

    def played(report):
        [result] = report.scenarios
        histories, target.sent[:] = [sent.history for sent in target.sent], []
        return result.outcome, histories, [[check.outcome for check in turn.checks] for turn in result.runs[0].turns]

    built = played(builder.run(keep_going=keep_going))
    assert built == played(cueline.run(cueline.parse(text), target, keep_going=keep_going))
