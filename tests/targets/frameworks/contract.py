"""What every adapter must do. This file imports no framework, so that it runs in each one's environment.

A test class inherits `AgentContract` or `ModelContract` and supplies a rig: `build`, which points the real library at
`server`. That server speaks Chat Completions. For another protocol, the rig also overrides `heard` and `response`.

    class TestAgent(AgentContract):
        def build(self, server, tools=(), instructions=None):
            return Agent(Model(base_url=server.base_url, api_key="unused", max_retries=0), tools, instructions)
"""

import asyncio
import json
import threading
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field

import pytest

import cueline
from cueline.model.messages import Image, Message, ToolCall, Usage, as_history
from cueline.model.plain_reply import plain_reply
from cueline.model.target import Run, capabilities_of
from cueline.support.errors import TargetError
from cueline.targets.adapt import as_target
from cueline.targets.models.tool_loop import ModelTarget, ToolLoop
from tests.support.chat_server import ChatServer, Response, completion, tool_call

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
CANNED = """---
tools:
  - {name: stock, description: Counts an item., parameters: {item: string}, OUTCOME}
---
# SCENARIO Stock

## [USER]
Any lamps?

## [AGENT]

### CHECK FunctionCall
{"function_name": "stock", "arguments": {"item": "lamp"}}
"""


@dataclass
class Say:
    """One answer of the scripted model. A call is a name, arguments and an id."""

    text: str | None = None
    calls: list[tuple[str, dict, str]] = field(default_factory=list)
    usage: tuple[int, int] | None = (3, 2)
    ending: str | None = None


def refund(order_id: str) -> str:
    """Refunds an order."""
    return f"refunded {order_id}"


def user(text):
    return Message("user", text)


def text_of(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


@asynccontextmanager
async def opened(obj):
    target = as_target(obj)
    async with AsyncExitStack() as stack:
        if isinstance(target, AbstractAsyncContextManager):
            await stack.enter_async_context(target)
        yield target


async def converse(target, *inputs, history=(), **run):
    """The replies to `inputs` in one run, with the history that the engine would send."""
    history, replies = list(history), []
    async with target.session(Run(**run)) as session:
        for each in inputs:
            message = user(each) if isinstance(each, str) else each
            replies.append(reply := plain_reply(await session.send(message, tuple(history)), None))
            history = [] if getattr(target, "stateful", False) else [*history, message, *as_history(reply)]
    return replies


async def ask(obj, *inputs, **settings):
    """The reply to the last of `inputs`."""
    async with opened(obj) as target:
        return (await converse(target, *inputs, **settings))[-1]


async def known_tools(obj, **run):
    async with opened(obj) as target:
        return capabilities_of(target, Run(**run)).tools


class Contract:
    takes_images = True
    takes_options = True
    drops_requests = True
    """If not, `options` must be an error rather than be dropped."""
    endings = ("refused", "filtered", "cut_off")
    """Those that the library reveals."""

    def build(self, server):
        raise NotImplementedError

    def with_tools(self, server, tools):
        raise NotImplementedError

    def heard(self, request):
        """The messages of a request, as Chat Completions writes them."""
        return request.json["messages"]

    def response(self, say):
        reason = {"filtered": "content_filter", "cut_off": "length"}.get(say.ending)
        extra = {"tool_calls": [tool_call(*call) for call in say.calls]} if say.calls else {}
        if say.ending == "refused":
            return completion(None, refusal=say.text, usage=say.usage)
        reason = reason or ("tool_calls" if say.calls else "stop")
        return completion(say.text, finish_reason=reason, usage=say.usage, **extra)

    def script(self, server, *says):
        server.script += [self.response(Say(each) if isinstance(each, str) else each) for each in says]

    def transcript(self, request):
        return [(each["role"].replace("developer", "system"), text_of(each)) for each in self.heard(request)]

    @pytest.fixture
    def server(self):
        with ChatServer() as server:
            yield server

    async def test_its_tools_are_known(self, server):
        assert await known_tools(self.with_tools(server, [refund])) == {"refund"}

    async def test_a_plain_reply(self, server):
        self.script(server, Say("Héllo", usage=(7, 4)))
        reply = await ask(self.build(server), "Hi")
        assert (reply.text, reply.tool_calls, reply.usage, reply.ending) == ("Héllo", [], Usage(7, 4), None)
        assert self.transcript(server.requests[0]) == [("user", "Hi")]

    async def test_a_written_history_arrives_in_order(self, server):
        self.script(server, "Four")
        reply = await ask(self.build(server), "Three", history=[user("One"), Message("assistant", "Two")])
        assert self.transcript(server.requests[0]) == [("user", "One"), ("assistant", "Two"), ("user", "Three")]
        assert (reply.text, reply.usage) == ("Four", Usage(3, 2))

    async def test_an_earlier_turn_arrives_once(self, server):
        self.script(server, "Two", "Four")
        assert (await ask(self.build(server), "One", "Three")).text == "Four"
        assert self.transcript(server.requests[1]) == [("user", "One"), ("assistant", "Two"), ("user", "Three")]

    async def test_a_system_message_arrives(self, server):
        self.script(server, "Salut")
        await ask(self.build(server), "Hi", history=[Message("system", "Speak French.")])
        assert self.transcript(server.requests[0]) == [("system", "Speak French."), ("user", "Hi")]

    async def test_an_image_arrives_or_is_an_error(self, server):
        self.script(server, "A dot")
        message = Message("user", ("What is this?", Image(f"data:image/png;base64,{PIXEL}")))
        if self.takes_images:
            await ask(self.build(server), message)
            text, image = self.heard(server.requests[0])[-1]["content"]
            assert (text["text"], image["image_url"]["url"]) == ("What is this?", f"data:image/png;base64,{PIXEL}")
        else:
            with pytest.raises(TargetError, match="image"):
                await ask(self.build(server), message)
            assert not server.requests

    async def test_options_reach_the_model_for_that_run_only(self, server):
        self.script(server, "One", "Two")
        async with opened(self.build(server)) as target:
            if not self.takes_options:
                with pytest.raises(TargetError, match="options"):
                    await converse(target, "Hi", options={"temperature": 0.25})
                return
            await converse(target, "Hi", options={"temperature": 0.25})
            await converse(target, "Hi")
        assert [request.json.get("temperature") for request in server.requests] == [0.25, None]

    async def test_calls_have_their_results_and_usage_is_summed(self, server):
        calls = [("refund", {"order_id": "A"}, "c1"), ("refund", {"order_id": "B"}, "c2")]
        self.script(server, Say(calls=calls, usage=(10, 1)), Say("Done", usage=(20, 2)))
        reply = await ask(self.with_tools(server, [refund]), "Refund both")
        assert reply.tool_calls == [
            ToolCall("refund", {"order_id": "A"}, result="refunded A", id="c1"),
            ToolCall("refund", {"order_id": "B"}, result="refunded B", id="c2"),
        ]
        assert (reply.text, reply.usage) == ("Done", Usage(30, 3))
        assert self.transcript(server.requests[1])[-2:] == [("tool", "refunded A"), ("tool", "refunded B")]

    async def test_earlier_calls_are_sent_but_not_reported_again(self, server):
        self.script(server, Say(calls=[("refund", {"order_id": "A"}, "c1")]), "Done", Say("Bye", usage=(5, 1)))
        reply = await ask(self.with_tools(server, [refund]), "Refund it", "Thanks")
        assert (reply.text, reply.tool_calls, reply.usage) == ("Bye", [], Usage(5, 1))
        _, request, result, *_ = self.heard(server.requests[2])
        assert json.loads(request["tool_calls"][0]["function"]["arguments"]) == {"order_id": "A"}
        assert result["tool_call_id"] == request["tool_calls"][0]["id"]
        assert self.transcript(server.requests[2])[2:] == [
            ("tool", "refunded A"),
            ("assistant", "Done"),
            ("user", "Thanks"),
        ]

    async def test_what_is_said_before_a_call_is_part_of_the_reply(self, server):
        self.script(server, Say("One moment.", [("refund", {"order_id": "A"}, "c1")]), "Done")
        assert (await ask(self.with_tools(server, [refund]), "Refund it")).text == "One moment.\nDone"

    async def test_usage_that_was_not_counted_is_none(self, server):
        self.script(server, Say("Hello", usage=None))
        assert (await ask(self.build(server), "Hi")).usage is None

    async def test_usage_that_was_counted_in_part_is_none(self, server):
        self.script(server, Say(calls=[("refund", {"order_id": "A"}, "c1")], usage=None), "Done")
        assert (await ask(self.with_tools(server, [refund]), "Refund it")).usage is None

    async def test_an_unusual_ending_is_named(self, server):
        for ending in self.endings:
            self.script(server, Say("I can", ending=ending))
            reply = await ask(self.build(server), "Hi")
            assert (reply.ending, reply.text) == (ending, None if ending == "filtered" else "I can")

    async def test_an_unknown_ending_is_no_whole_reply(self, server):
        self.script(server, "Half")
        body = server.script[0].body
        if "choices" in body:
            body["choices"][0]["finish_reason"] = "out_of_cheese"
        else:
            body["stop_reason" if "stop_reason" in body else "status"] = "out_of_cheese"
        scenarios = cueline.parse("# SCENARIO S\n## [USER]\nHi\n## [AGENT]\n### CHECK Not Contains\nvoucher\n")
        (result,) = (await cueline.run_async(scenarios, self.build(server))).scenarios
        assert result.outcome == "error"
        assert "out_of_cheese" in result.runs[0].turns[0].error

    async def test_thinking_that_only_the_total_counts_is_output(self, server):
        self.script(server, Say("Hello", usage=(9, 3)))
        server.script[0].body["usage"]["total_tokens"] = 105
        assert (await ask(self.build(server), "Hi")).usage == Usage(9, 96)

    async def test_an_exception_is_an_error_even_for_a_negated_check(self, server):
        server.default = Response(400, {"type": "error", "error": {"type": "invalid", "message": "out of cheese"}})
        scenarios = cueline.parse("# SCENARIO S\n## [USER]\nHi\n## [AGENT]\n### CHECK Not Contains\nvoucher\n")
        (result,) = (await cueline.run_async(scenarios, self.build(server))).scenarios
        assert result.outcome == "error"
        assert "out of cheese" in result.runs[0].turns[0].error

    async def test_cancelling_drops_the_request_and_leaves_the_target_usable(self, server):
        arrived, dropped = threading.Event(), threading.Event()

        async def hang(request):
            arrived.set()
            try:
                await asyncio.Event().wait()
            finally:
                dropped.set()

        server.script.append(hang)
        self.script(server, "Hello")
        async with opened(self.build(server)) as target:
            task = asyncio.create_task(converse(target, "Hang"))
            assert await asyncio.to_thread(arrived.wait, 30)
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task
            assert not self.drops_requests or await asyncio.to_thread(dropped.wait, 30)
            assert (await converse(target, "Hi"))[0].text == "Hello"
        assert self.transcript(server.requests[1]) == [("user", "Hi")]

    async def test_overlapping_runs_share_nothing(self, server):
        everyone = asyncio.Barrier(3)

        async def echo(request):
            await asyncio.wait_for(everyone.wait(), 30)
            return self.response(Say("+".join(text for _, text in self.transcript(request))))

        server.default = echo
        async with opened(self.build(server)) as target:
            runs = await asyncio.gather(*(converse(target, f"{name}1", f"{name}2") for name in "abc"))
        assert [(last.text, last.usage) for _, last in runs] == [(f"{n}1+{n}1+{n}2", Usage(3, 2)) for n in "abc"]


class AgentContract(Contract):
    """For an object that runs its own tools."""

    def build(self, server, tools=(), instructions=None):
        """`tools` are plain functions, which the rig wraps as a user of the library would."""
        raise NotImplementedError

    def with_tools(self, server, tools):
        return self.build(server, tools=tools)

    async def test_its_own_instructions_survive_a_history(self, server):
        self.script(server, "Salut")
        history = [Message("system", "Speak French."), user("One"), Message("assistant", "Two")]
        await ask(self.build(server, instructions="Be brief."), "Three", history=history)
        system = " ".join(text for role, text in self.transcript(server.requests[0]) if role == "system")
        assert (system.count("Be brief."), system.count("Speak French.")) == (1, 1)

    async def test_its_tools_are_unknown_if_one_runs_another_agent(self, server):
        async def delegate(task):
            return await other.run(task)

        async def billing(task: str) -> str:
            """Bills."""
            return await delegate(task)

        other = self.build(server, tools=[refund])
        assert await known_tools(self.build(server, tools=[billing])) is None

    async def test_around_can_hand_it_the_canned_tools(self, server):
        def around(run):
            yield self.build(server, tools=run.tools)

        self.script(server, Say(calls=[("stock", {"item": "lamp"}, "c1")]), "Yes")
        report = await cueline.assert_passes_async(
            cueline.parse(CANNED.replace("OUTCOME", "result: a few")), around=around
        )
        assert report.scenarios[0].runs[0].turns[0].reply.tool_calls[0].result == "a few"

    async def test_canned_tools_that_nothing_took_are_an_error_before_any_call(self, server):
        scenarios = cueline.parse(CANNED.replace("OUTCOME", "result: a few"))
        (result,) = (await cueline.run_async(scenarios, self.build(server, tools=[refund]))).scenarios
        assert result.outcome == "error"
        assert "nothing took them" in result.runs[0].reason
        assert not server.requests


class ModelContract(Contract):
    """For a bare model, whose tools cueline runs."""

    def with_tools(self, server, tools):
        return ToolLoop(self.build(server), tools)

    def test_it_is_a_bare_model(self, server):
        assert isinstance(as_target(self.build(server)), ModelTarget)

    async def test_the_tools_in_its_options_are_known_unless_one_is_hosted(self, server):
        model, stock = self.with_tools(server, [refund]), {"type": "function", "function": {"name": "stock"}}
        assert await known_tools(model, options={"tools": [stock]}) == {"refund", "stock"}
        assert await known_tools(model, options={"tools": [stock, {"type": "mcp"}]}) is None
        assert await known_tools(self.build(server)) is None

    async def test_a_call_with_no_implementation_is_recorded(self, server):
        self.script(server, Say(calls=[("refund", {"order_id": "A"}, "c1")]))
        reply = await ask(self.build(server), "Refund it")
        assert (reply.text, reply.tool_calls) == (None, [ToolCall("refund", {"order_id": "A"}, id="c1")])

    async def test_a_tool_whose_name_models_refuse_is_offered_under_an_alias(self, server):
        self.script(server, Say(calls=[("shop_stock", {"item": "lamp"}, "c1")]), "Yes", "Bye")
        text = CANNED.replace("OUTCOME", "result: a few").replace("stock", "shop.stock")
        scenarios = cueline.parse(f"{text}\n## [USER]\nThanks\n\n## [AGENT]\n\n### CHECK Equals\nBye\n")
        await cueline.assert_passes_async(scenarios, self.build(server))
        for request in server.requests:
            assert "shop_stock" in json.dumps(request.json["tools"])
            assert "shop.stock" not in json.dumps(request.json)

    async def test_canned_tools_are_described_and_answered(self, server):
        self.script(server, Say(calls=[("stock", {"item": "lamp"}, "c1")]), "Yes")
        await cueline.assert_passes_async(cueline.parse(CANNED.replace("OUTCOME", "result: a few")), self.build(server))
        offered = json.dumps(server.requests[0].json["tools"])
        assert all(word in offered for word in ("stock", "Counts an item.", '"item"'))
        assert self.transcript(server.requests[1])[-1] == ("tool", "a few")

    @pytest.mark.parametrize(("verdict", "outcome"), [("pass", "passed"), ("fail", "failed")])
    async def test_it_serves_as_a_judge(self, server, verdict, outcome):
        self.script(server, json.dumps({"reason": "So it is.", "verdict": verdict}))
        scenarios = cueline.parse("# SCENARIO S\n## [USER]\nHi\n## [AGENT]\n### CHECK SemanticCondition\nIt greets.\n")
        report = await cueline.run_async(scenarios, lambda messages: "Hello", judge=self.build(server))
        assert report.scenarios[0].outcome == outcome
        assert "It greets." in self.transcript(server.requests[0])[-1][1]
