import asyncio
import threading
from functools import partial
from unittest.mock import Mock

import pytest

from cueline.model.messages import Arguments, Image, Message, Reply, ToolCall
from cueline.support.calling.calls import CallLimits, call_limits, timed
from cueline.support.errors import UsageError
from cueline.targets import Run, TargetError
from cueline.targets.adapt import as_target
from tests.support.chat_server import tool_call

HI = Message("user", "hi")


async def ask(function, input=HI, history=(), run=None):
    async with as_target(function).session(run or Run()) as session, timed("the target"):
        return await session.send(input, history)


def said(content, **more):
    return {"role": "assistant", "content": content, **more}


def result(id, content):
    return {"role": "tool", "tool_call_id": id, "content": content}


async def coroutine(messages):
    return "Hello"


def generator(messages):
    yield from ("Hel", "lo")


async def async_generator(messages):
    yield "Hel"
    yield "lo"


class Agent:
    session = Mock()  # Like a database's session factory, which does not make it a target.

    async def __call__(self, history):
        return "Hello"


@pytest.mark.parametrize(
    "function",
    [
        lambda messages: "Hello",
        lambda messages: Reply("Hello"),
        lambda messages: said("Hello"),
        lambda messages: {"content": [{"type": "text", "text": "Hello"}]},
        lambda messages: coroutine(messages),
        coroutine,
        partial(coroutine),
        generator,
        async_generator,
        Agent(),
    ],
)
async def test_each_form_gives_text_and_reveals_no_calls(function):
    reply = await ask(function)
    assert (reply.text, reply.tool_calls, reply.usage) == ("Hello", None, None)
    assert (reply.first_token is not None) == (function in (generator, async_generator))


async def test_sync_code_runs_off_the_loop():
    def streaming(messages):
        yield threading.current_thread().name

    for function in (streaming, lambda messages: threading.current_thread().name):
        assert (await ask(function)).text != threading.current_thread().name


async def test_messages_hold_images_and_past_calls_and_are_fresh_each_time():
    seen = []

    def agent(messages):
        seen.append(list(messages))
        messages.clear()
        return "ok"

    calls = (ToolCall("find", {"id": 7}, result={"ok": True}, id="a"), ToolCall("log", id="b"))
    history = [HI, Message("assistant", "Found.", calls)]
    for _ in range(2):
        await ask(agent, Message("user", ("this?", Image("data:image/png;base64,AA=="))), history)
    parts = [
        {"type": "text", "text": "this?"},
        {"type": "image_url", "image_url": {"url": "data:image/png;base64,AA=="}},
    ]
    assert seen == 2 * [
        [
            {"role": "user", "content": "hi"},
            said(None, tool_calls=[tool_call("find", {"id": 7}, "a"), tool_call("log", {}, "b")]),
            result("a", '{"ok": true}'),
            result("b", ""),
            said("Found."),
            {"role": "user", "content": parts},
        ]
    ]


async def test_declared_parameters_are_filled():
    def agent(conversation_id, messages, *, context, options):
        return f"{conversation_id} {len(messages)} {context['user']} {options['seed']}"

    run = Run(id="c1", context={"user": "ada"}, options={"seed": 3})
    assert (await ask(agent, run=run)).text == "c1 1 ada 3"
    assert (await ask(lambda context: context[0]["content"], run=run)).text == "hi"


async def test_a_list_reveals_this_turns_calls_with_results_paired_by_id():
    calls = [tool_call("find", {"n": 1}, "a"), tool_call("find", {"n": 2}, "b"), tool_call("log", {}, "c")]
    new = [said("Looking.", tool_calls=calls), result("b", "two"), result("a", None), said("Done.")]
    history = [HI, Message("assistant", "Old.", (ToolCall("erase", result="gone"),))]
    reply = await ask(lambda messages: messages[1:] + new, history=history)
    assert reply.text == "Looking.\nDone."
    assert reply.tool_calls == [
        ToolCall("find", {"n": 1}, result=None, id="a"),
        ToolCall("find", {"n": 2}, result="two", id="b"),
        ToolCall("log", id="c"),
    ]


async def test_an_echoed_history_is_no_reply():
    reply = await ask(lambda messages: messages, Message("system", "Go on."), [HI, Message("assistant", "Old.")])
    assert reply.text is None


@pytest.mark.parametrize("returned", [[said("Hi")], said("Hi", tool_calls=[]), said("Hi", tool_calls=None)])
async def test_no_calls_can_be_revealed(returned):
    assert (await ask(lambda messages: returned)).tool_calls == []


@pytest.mark.parametrize("returned", [[], iter(())])
async def test_nothing_has_no_text(returned):
    assert (await ask(lambda messages: returned)).text is None


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        (None, "returned None"),
        (42, "type int"),
        (b"hi", "type bytes"),
        (iter([1]), "yielded a value of type int"),
        ({"answer": "hi"}, "an assistant message"),
        ({"role": "user", "content": "hi"}, "an assistant message"),
        (["hi"], "a message dict"),
        (said(5), "content that is text"),
        (said("hi", tool_calls="refund"), "a list of tool calls"),
        (said("hi", tool_calls=[{"name": "refund", "args": {"id": 1}}]), "a tool call such as"),
        ([said([{"type": "tool_use", "name": "erase"}])], "a content part"),
        ([{"role": "user", "content": [{"type": "tool_result"}]}, said("hi")], "a tool result"),
        ([result("a", "gone"), said("hi")], "an earlier call"),
    ],
)
async def test_what_cannot_be_read_is_an_error(returned, message):
    with pytest.raises(TargetError, match=message):
        await ask(lambda messages: returned)


async def test_an_exception_midway_through_a_stream_is_not_a_short_reply():
    def agent(messages):
        yield "Hel"
        raise ValueError("no stock")

    with pytest.raises(ValueError, match="no stock"):
        await ask(agent)


async def test_an_endless_stream_times_out_and_is_closed():
    closed = asyncio.Event()

    async def agent(messages):
        try:
            while True:
                yield "more"
        finally:
            closed.set()

    call_limits.set(CallLimits(timeout=0.05))
    with pytest.raises(TargetError, match="timed out"):
        await ask(agent)
    assert closed.is_set()


async def test_the_invocation_form():
    def describe(item, context, size="M"):
        return {"item": item, "size": size, "context": context}

    reply = await ask(describe, Arguments({"item": "tröja", "context": "given"}))
    assert reply.text == '{"item": "tröja", "size": "M", "context": "given"}'
    assert (await ask(lambda text: text.upper(), Arguments(only="hi"))).text == "HI"
    with pytest.raises(TargetError, match=r"describe\(item, context, size\) cannot be called with 'itme'"):
        await ask(describe, Arguments({"itme": "mug"}))


@pytest.mark.parametrize("obj", ["agent", None, Agent])
def test_what_is_no_target(obj):
    with pytest.raises(UsageError, match="Give a"):
        as_target(obj)
