import gzip
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cueline import Usage
from cueline.formats.logs import values
from cueline.formats.logs.rows import Log
from cueline.formats.logs.values import Value
from cueline.model.messages import Image
from cueline.project.config import find_project
from cueline.support.errors import ScenarioError
from tests.support.logged import agent, chat, refund, result, user

ARGUMENTS = {"order": "A-42"}
AS_TEXT = json.dumps(ARGUMENTS)
SYSTEM = {"role": "system", "content": "Be brief."}
ASKED = user("Refund A-42.")
ITEMS = [
    {"type": "reasoning", "summary": [{"type": "summary_text", "text": "hidden"}]},
    {"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "refund", "arguments": AS_TEXT},
    {"type": "function_call_output", "id": "fo_1", "call_id": "c1", "output": "ok"},
    {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]},
]
TOOL_USE = {"type": "tool_use", "id": "c1", "name": "refund", "input": ARGUMENTS}
SHAPES = {
    "chat": {"messages": [SYSTEM, *refund()["messages"]]},
    "bare list": [SYSTEM, *refund()["messages"]],
    "legacy": {
        "messages": [
            SYSTEM,
            ASKED,
            {"role": "assistant", "function_call": {"name": "refund", "arguments": AS_TEXT}},
            {"role": "function", "name": "refund", "content": "ok"},
            agent("Done."),
        ]
    },
    "responses": {"input": [SYSTEM, user([{"type": "input_text", "text": "Refund A-42."}]), *ITEMS]},
    "responses with output": {"instructions": "Be brief.", "input": "Refund A-42.", "output": ITEMS},
    "anthropic": {
        "system": [{"type": "text", "text": "Be brief."}],
        "messages": [
            ASKED,
            agent([{"type": "thinking", "thinking": "hidden"}, TOOL_USE]),
            user([{"type": "tool_result", "tool_use_id": "c1", "content": [{"type": "text", "text": "ok"}]}]),
            agent([{"type": "text", "text": "Do"}, {"type": "text", "text": "ne."}]),
        ],
    },
    "sharegpt": {
        "system": "Be brief.",
        "conversations": [
            {"from": "human", "value": "Refund A-42."},
            {"from": "function_call", "value": json.dumps({"name": "refund", "arguments": ARGUMENTS})},
            {"from": "observation", "value": "ok"},
            {"from": "gpt", "value": "Done."},
        ],
    },
}


def read(data, expression=None):
    return Log(Path(), "log.jsonl", expression).row(Value(1, json.loads(json.dumps(data))))


def replies(*messages):
    row = read({"messages": messages})
    assert row.problem is None
    return [turn.reply for turn in row.turns]


def rows_in(content):
    Path("log").write_bytes(content if isinstance(content, bytes) else content.encode())
    log = Log(Path("log"), "log")
    return [log.row(value) for value in log]


def assert_is_the_refund(row):
    assert row.problem is None
    [turn] = row.turns
    assert [message.text for message in (*turn.before, turn.input)] == ["Be brief.", "Refund A-42."]
    assert turn.reply.text == "Done."
    assert [(call.name, call.arguments, call.result) for call in turn.reply.tool_calls] == [("refund", ARGUMENTS, "ok")]


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_same_conversation(shape):
    assert_is_the_refund(read(SHAPES[shape]))


@pytest.mark.extras
def test_langchains_own_three_forms():
    from langchain_core.load import dumpd
    from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage, messages_to_dict

    tokens = {"usage_metadata": {"input_tokens": 3, "output_tokens": 2, "total_tokens": 5}}
    messages = [
        SystemMessage("Be brief."),
        HumanMessage("Refund A-42."),
        AIMessage([TOOL_USE], tool_calls=[{"id": "c1", "name": "refund", "args": ARGUMENTS}], **tokens),
        ToolMessage("ok", tool_call_id="c1"),
        AIMessage("Done.", **tokens),
    ]
    for form in (messages_to_dict(messages), dumpd(messages), [each.model_dump() for each in messages]):
        assert_is_the_refund(row := read({"messages": form}))
        assert row.turns[0].reply.usage == Usage(6, 4)
    broken = AIMessage("", invalid_tool_calls=[{"id": "c1", "name": "refund", "args": '{"order', "error": "cut"}])
    failed = ToolMessage("no", tool_call_id="c1", status="error")
    [call] = replies(*dumpd([messages[1], broken, failed]))[0].tool_calls
    assert (call.arguments, call.result) == ('{"order', {"error": "no"})


def test_a_result_goes_to_the_latest_unanswered_call_of_its_id():
    first, second = replies(
        *(ASKED, agent(None, ("x", "lost", {})), ASKED, agent(None, ("x", "a", {}), ("y", "b", {}))),
        *(result("y", "for b"), result("x", ""), agent(None, ("x", "c", {})), result("x", "for c")),
    )
    assert not first.tool_calls[0].has_result
    assert [call.result for call in second.tool_calls] == ["", "for b", "for c"]
    assert second.text == ""


def test_without_ids_results_pair_by_name_and_in_order():
    calls = agent(None, (None, "a", {"n": 1}), (None, "b", {}), (None, "a", {"n": 2}))
    results = [{"role": "function", "name": name, "content": text} for name, text in ("b1", "a2", "a3")]
    assert [call.result for call in replies(ASKED, calls, *results)[0].tool_calls] == ["2", "1", "3"]


def test_nothing_that_the_agent_said_is_lost_between_turns():
    picture = {"type": "image_url", "image_url": {"url": "https://example.com/a.png"}}
    messages = [agent("Hello."), user("One"), user(["Two", picture]), agent("A"), agent("B"), user("Bye")]
    greeting, second = read(messages).turns
    assert (greeting.input.text, greeting.reply.text) == ("", "Hello.")
    assert (second.before[0].text, second.reply.text) == ("One", "A\nB")
    assert second.input.content == ("Two", Image("https://example.com/a.png"))


def test_a_streamed_message_of_langchain_may_have_only_chunks_of_calls():
    chunks = [{"name": "refund", "args": '{"id": 4}', "id": "1"}]
    [reply] = replies(ASKED, {"type": "AIMessageChunk", "content": "Done", "tool_call_chunks": chunks})
    assert [(call.name, call.arguments) for call in reply.tool_calls] == [("refund", {"id": 4})]


def test_endings_and_the_providers_own_tools():
    refusal, cut, searched = replies(
        *(ASKED, {**agent(None), "refusal": "No."}, ASKED, {**agent("Hal"), "stop_reason": "max_tokens"}, ASKED),
        {"type": "web_search_call", "id": "w", "action": {"query": "lamp"}},
        {"type": "mcp_call", "id": "m", "name": "find", "arguments": "{}", "output": None, "error": "down"},
    )
    assert (refusal.text, refusal.ending, cut.ending) == ("No.", "refused", "cut_off")
    assert [call.name for call in searched.tool_calls] == ["web_search", "find"]
    assert searched.tool_calls[1].result == {"error": "down"}


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ({"contents": [{"role": "user", "parts": [{"text": "Hi"}]}]}, "Gemini"),
        ({"eval_set_id": "a", "eval_cases": []}, "cueline import"),
        ({"prompt": "Hi", "completion": "Yes"}, '["prompt", "completion"]'),
        (ASKED, "single message"),
        ("text", "a row is an object"),
        ({"messages": []}, "no reply"),
        ([ASKED], "no reply"),
        ([ASKED, {"role": "assistant", "parts": [{"text": "Hi"}]}], "'parts'"),
        ([ASKED, {**agent("Hi"), "parts": [{"type": "tool-refund"}]}], "'parts'"),
        ([ASKED, {**agent("Hi"), "parts": [{"functionCall": {"name": "refund"}}]}], "'parts'"),
        ([ASKED, {"role": "assistant", "text": "Hi"}], "neither 'content'"),
        ([ASKED, {**agent("Hi"), "toolCalls": [{"name": "refund"}]}], "'toolCalls'"),
        ([ASKED, agent([{"toolUse": {"name": "refund"}}])], "unknown part"),
        ([ASKED, {"role": "bot", "content": "Hi"}], '"bot"'),
        ([ASKED, {"type": "item_reference", "id": "1"}], "item_reference"),
        ([ASKED, agent("Hi"), result("c1", "ok")], "answers no call"),
        ([ASKED, agent(None, ("c1", None, {}))], "no name"),
        (chat("Hi", check=[["NotEmpty"]]), "Did you mean 'checks'?"),
        (chat("Hi", Checks=[["NotEmpty"]]), "Did you mean 'checks'?"),
        (chat("Hi", checks=[["Contians", "a"]]), "Contians"),
        (chat("Hi", checks="NotEmpty"), "must be a list"),
    ],
)
def test_what_is_not_understood_is_refused_by_name(row, words):
    assert words in read(row).problem


def test_an_expression_finds_the_messages():
    assert_is_the_refund(read({"body": SHAPES["anthropic"]}, "body"))
    assert_is_the_refund(read({"a": [SYSTEM, ASKED], "b": ITEMS}, "[a, b][]"))
    assert "finds: null" in read(refund(), "body.messages").problem


A, B = (json.dumps(chat("é", id=id), ensure_ascii=False) for id in "ab")


@pytest.mark.parametrize("chunk", [5, 65_536])
@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (f"\ufeff{A}\r\n\r\n{B}", [("a", 1), ("b", 3)]),
        (gzip.compress(f"{A}\n{B}\n".encode()), [("a", 1), ("b", 2)]),
        (f"[{A}, {B}]", [("a", 1), ("b", 1)]),
        (json.dumps([chat("x"), chat("y")]), [("row 1", 1), ("row 2", 1)]),
        (json.dumps(chat("x"), indent=2), [("line 1", 1)]),
        (json.dumps(chat("x")["messages"], indent=2), [("line 1", 1)]),
        (f"{json.dumps(chat('x')['messages'])}\n" * 2, [("line 1", 1), ("line 2", 2)]),
        (f'{{"messages": [\n{A}\nnonsense\n{A[:30]}\n{B}\n', [1, ("a", 2), 3, 4, ("b", 5)]),
        (f"[\n  {{\n    oops\n  }},\n  {B}\n]", [2, ("b", 5)]),
        (f"[\n{A},\n", [("a", 2), 3]),
        (A.encode("latin-1") + f"\n{B}".encode(), [1, ("b", 2)]),
        (gzip.compress(f"{A}\n".encode())[:-6], [("a", 1), 2]),
        (f"{A}\n{'[' * 5000}{']' * 5000}\n{B}", [("a", 1), 2, ("b", 3)]),
    ],
    ids=lambda _: "",
)
def test_files_give_their_rows_and_the_lines_of_bad_ones(content, expected, chunk, monkeypatch):
    monkeypatch.setattr(values, "_CHUNK", chunk)
    found = [row.location.line if row.problem else (row.name, row.location.line) for row in rows_in(content)]
    assert found == expected


def test_a_row_over_the_limit_is_one_error():
    Path("cueline.toml").write_text("[limits]\nfile_bytes = 500")
    with find_project().active():
        large, small = rows_in(f"{json.dumps(chat('x' * 200_000))}\n{A}")
    assert "file_bytes" in large.problem
    assert (small.name, small.location.line) == ("a", 2)


def test_utf_16_is_refused_as_a_whole():
    with pytest.raises(ScenarioError, match="Save it as UTF-8"):
        rows_in(A.encode("utf-16"))


WORDS = st.sampled_from(
    [
        "role",
        "content",
        "type",
        "text",
        "user",
        "assistant",
        "tool",
        "ai",
        "tool_calls",
        "function",
        "name",
        "arguments",
        "id",
        "from",
        "value",
        "data",
        "lc",
        "kwargs",
        "function_call",
        "function_call_output",
        "output",
        "tool_use",
        "tool_result",
        "image_url",
        "refusal",
        "mcp_call",
        "�",
    ]
)
DATA = st.recursive(
    st.none() | WORDS | st.floats(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=8,
)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.sampled_from([SYSTEM, ASKED, *ITEMS, *refund()["messages"]]), st.dictionaries(WORDS, DATA, max_size=2))
def test_a_damaged_message_gives_turns_or_a_problem(message, damage):
    row = read([ASKED, agent(None, ("c1", "refund", {})), message | damage])
    assert bool(row.turns) != bool(row.problem)


@pytest.mark.parametrize("key", ["output", "response"])
def test_a_reply_beside_the_messages_is_not_passed_over(key):
    def problem(messages):
        return Log(Path("a"), "a").row(Value(1, {"messages": messages, key: agent("Take a voucher.")})).problem

    assert f"under '{key}'" in problem([ASKED, agent("Which order?"), ASKED])
    assert problem([ASKED, agent("Take a voucher.")]) is None


def test_input_and_output_may_both_be_text():
    row = Log(Path("a"), "a").row(Value(1, {"input": "Hi", "output": "Hello"}))
    assert [turn.reply.text for turn in row.turns] == ["Hello"]


def test_a_gzip_file_that_ends_inside_a_row_gives_one_problem(tmp_path):
    rows = (json.dumps([ASKED, agent("Done")]) + "\n") * 2
    (path := tmp_path / "a.gz").write_bytes(gzip.compress(rows.encode(), compresslevel=0)[:-20])
    whole, cut = Log(path, "a.gz")
    assert (whole.problem, cut.line) == (None, 2)
    assert "damaged from here on" in cut.problem
