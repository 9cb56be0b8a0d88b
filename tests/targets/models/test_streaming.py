import asyncio
from contextlib import nullcontext
from itertools import pairwise, repeat

import openai
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cueline
from cueline import Reply, ToolCall, Usage, checks
from cueline.targets import HttpTarget, OpenAITarget, TargetError
from cueline.targets.http.events import Event, EventParser
from tests.support.chat_server import Response, Stream, chunk, completion, tool_call
from tests.support.posting import ask

pytestmark = pytest.mark.extras


def part(index, arguments, name=None, id=None):
    head = {"id": id, "type": "function"} if id else {}
    function = {"arguments": arguments} | ({"name": name} if name else {})
    return chunk(tool_calls=[{"index": index, **head, "function": function}])


OPENING = chunk(role="assistant", content="")
CALLS = [tool_call("find", {"q": "é"}, "a"), tool_call("pay", {"n": 2}, "b")]
SAME = [
    (
        completion("谢谢\u2028 🙂", usage=(7, 2)),
        [chunk(content="谢谢\u2028"), b": ping\n\n", chunk(content=" 🙂"), chunk("stop")],
    ),
    (
        completion("Wait.", tool_calls=CALLS, finish_reason="tool_calls", usage=(7, 2)),
        [
            chunk(content="Wait."),
            part(0, "", "find", "a"),
            part(1, '{"n"', "pay", "b"),
            part(0, '{"q": "\\u00'),
            part(1, ": 2}"),
            part(0, 'e9"}'),
            chunk("tool_calls"),
        ],
    ),
]


@pytest.mark.parametrize(("whole", "chunks"), SAME)
async def test_we_read_what_the_official_client_reads(loopback, whole, chunks):
    loopback.default = lambda request: (
        Stream([OPENING, *chunks, chunk(usage=(7, 2)), "[DONE]"]) if request.json.get("stream") else whole
    )
    request = {"model": "m", "messages": [{"role": "user", "content": "Hi"}]}
    async with openai.AsyncOpenAI(base_url=loopback.base_url, api_key="none") as client:
        theirs = [await client.chat.completions.create(**request)]
        async with client.chat.completions.stream(**request) as stream:
            theirs.append(await stream.get_final_completion())

    for streamed, official in zip((False, True), theirs, strict=True):
        ours = await ask(OpenAITarget("m", base_url=loopback.base_url, stream=streamed))
        message = official.choices[0].message
        assert ours.text == message.content
        assert ours.tool_calls == [
            ToolCall(call.function.name, call.function.arguments, id=call.id) for call in message.tool_calls or ()
        ]
        assert ours.usage == Usage(official.usage.prompt_tokens, official.usage.completion_tokens)
        assert (ours.first_token is not None) == streamed
    assert loopback.requests[-1].json["stream_options"] == {"include_usage": True}


@pytest.fixture
def model(loopback):
    return OpenAITarget("m", base_url=loopback.base_url, stream=True)


@pytest.mark.parametrize("ids", ["ab", (None, None)])
async def test_calls_that_share_an_index_stay_apart(loopback, model, ids):
    loopback.script = [Stream([OPENING, *(part(0, "{}", "ping", id) for id in ids), chunk("tool_calls")])]
    reply = await ask(model)
    assert (reply.text, reply.tool_calls) == (None, [ToolCall("ping", id=id) for id in ids])


@pytest.mark.parametrize(
    ("chunks", "ending"),
    [
        ([chunk(content="The"), chunk("length")], "cut_off"),
        ([chunk(content="The"), chunk("content_filter")], "filtered"),
        ([chunk(refusal="No"), chunk("stop")], "refused"),
    ],
)
async def test_endings(loopback, model, chunks, ending):
    loopback.script = [Stream(chunks)]
    assert (await ask(model)).ending == ending


@pytest.mark.parametrize(
    ("stream", "message"),
    [
        (Stream([chunk(content="Yes")]), "ended early"),
        (Stream([chunk(content="Yes"), "[DONE]"]), "ended early"),
        (Stream([chunk(content="Yes"), b'data: {"cho']), "ended early"),
        (Stream([chunk(content="Yes")], hang_up=True), "no whole answer"),
        (Stream([chunk(content="Yes"), {"error": {"message": "Overloaded"}}, chunk("stop")]), "Overloaded"),
        (Stream([chunk(content="Yes"), "{oops", chunk("stop")]), "oops"),
        (Stream(repeat(b"x" * 500_000)), "over 10,000,000 bytes"),
        (Stream(repeat(b"x" * 500_000), content_type="application/json"), "over 10,000,000 bytes"),
        (Response(200, "x" * 10_000_001), "raise 'reply_bytes'"),
    ],
)
async def test_a_broken_or_endless_answer_is_an_error_and_is_not_retried(loopback, model, stream, message):
    loopback.default = stream
    with pytest.raises(TargetError, match=message):
        await ask(model, retries=2)
    assert len(loopback.requests) == 1


async def test_the_first_token_is_the_first_text(loopback, model, monkeypatch):
    clock = iter([1.0, 2.0, 3.0, 4.0, 5.0])

    class Stopwatch:
        elapsed = property(lambda _: next(clock))

    monkeypatch.setattr("cueline.model.thinking.current_stopwatch", Stopwatch)
    loopback.script = [
        Stream([OPENING, chunk(reasoning_content="Hm"), chunk("stop")]),
        Stream([OPENING, chunk(content="A"), chunk(content="B"), chunk("stop")]),
        Stream([OPENING, chunk(content="<think>Hm</think>"), chunk(content="A"), chunk("stop")]),
    ]
    assert [(await ask(model)).first_token for _ in range(3)] == [None, 1.0, 3.0]


async def generator(messages):
    await asyncio.sleep(0)
    yield "Hi"


@pytest.mark.parametrize(
    ("agent", "check", "raised"),
    [
        (generator, checks.FirstToken(60), None),
        (lambda messages: Reply("Hi", first_token=2), checks.FirstToken("500 ms"), cueline.CheckFailed),
        (lambda messages: "Hi", checks.FirstToken(60), cueline.CuelineError),
        (lambda messages: "Hi", checks.Not(checks.FirstToken(60)), cueline.CuelineError),
    ],
)
def test_the_first_token_check(agent, check, raised):
    conversation = cueline.chat(agent).with_prompt("Hi").should(check)
    with pytest.raises(raised, match="first token") if raised else nullcontext():
        conversation.assert_all()


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.sampled_from(["\n", "\r\n", "\r"]), st.sets(st.integers(0, 60)))
def test_events_are_the_same_wherever_the_stream_is_cut(line_end, cuts):
    sent = "\ufeffevent: a\ndata:  谢\ndata:🙂\n\n: ping\n\ndata: b\n\n".replace("\n", line_end).encode()
    parser, edges = EventParser(), [0, *sorted(cuts), None]
    events = [event for start, end in pairwise(edges) for event in parser.feed(sent[start:end])]
    assert events == [Event("a", " 谢\n🙂"), Event("message", "b")]
    assert parser.unfinished() is None


async def test_an_event_with_broken_json_is_not_left_out_of_an_endpoints_reply(loopback):
    loopback.default = Stream(['{"text": "a"}', '{"text": "secr', "[DONE]"])
    with pytest.raises(TargetError, match="not valid JSON"):
        await ask(HttpTarget(loopback.url))
    assert (await ask(HttpTarget(loopback.url, text="data || text"))).text == 'a{"text": "secr'
