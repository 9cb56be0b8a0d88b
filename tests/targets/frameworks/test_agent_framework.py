import asyncio
import sys
from copy import copy

import agent_framework as af
import pytest
from agent_framework_openai import OpenAIChatClient, OpenAIChatCompletionClient

from cueline.model.messages import Image, Message, ToolCall
from cueline.model.target import Run
from cueline.support.errors import UsageError
from cueline.targets.adapt import as_target
from tests.support.chat_server import Response, Stream, chunk, tool_call
from tests.targets.frameworks.contract import (
    AgentContract,
    Contract,
    ModelContract,
    Say,
    ask,
    converse,
    opened,
    refund,
    user,
)
from tests.targets.frameworks.sdk_contract import SdkContract
from tests.targets.frameworks.sdk_rigs import ResponsesWire
from tests.targets.frameworks.sub_agents import SubAgentContract, names

MCP_SERVER = """
from mcp.server.mcpserver import MCPServer

server = MCPServer("shop")

@server.tool(structured_output=False)
def stock() -> str:
    return "plenty"

server.run()
"""


def chat_client(server, key):
    return OpenAIChatCompletionClient(model="m", base_url=server.base_url, api_key=key)


class SplitParts:
    def heard(self, request):
        """The framework's Chat Completions client sends an image as a message of its own, after the text."""
        match request.json["messages"]:
            case [{"role": "user", "content": str(text)}, {"role": "user", "content": [{"image_url": _} as image]}]:
                return [{"role": "user", "content": [{"text": text}, image]}]
        return request.json["messages"]


class TestAgent(SplitParts, SdkContract, AgentContract):
    def build(self, server, tools=(), instructions=None):
        return af.Agent(client=chat_client(server, self.key), tools=list(tools), instructions=instructions)

    async def test_context_reaches_its_tools(self, server):
        def whoami(context: af.FunctionInvocationContext) -> str:
            return context.kwargs["customer"]

        self.script(server, Say(calls=[("whoami", {}, "c1")]), "Ada")
        reply = await ask(self.build(server, [whoami]), "Who am I?", context={"customer": "Ada"})
        assert reply.tool_calls[0].result == "Ada"

    async def test_session_state_lasts_for_one_run(self, server):
        def count(context: af.FunctionInvocationContext) -> str:
            context.session.state["count"] = context.session.state.get("count", 0) + 1
            return str(context.session.state["count"])

        for number in range(3):
            self.script(server, Say(calls=[("count", {}, f"c{number}")]), "Done")
        async with opened(self.build(server, [count])) as target:
            replies = await converse(target, "One", "Two") + await converse(target, "One")
        assert [reply.tool_calls[0].result for reply in replies] == ["1", "2", "1"]

    async def test_a_stateful_agent_uses_its_own_memory(self, server):
        self.script(server, "Two", "Four")
        await ask(as_target(self.build(server), stateful=True), "One", "Three")
        assert self.transcript(server.requests[1]) == [("user", "One"), ("assistant", "Two"), ("user", "Three")]

    async def test_a_call_that_awaits_approval_has_no_result(self, server):
        self.script(server, Say(calls=[("refund", {"order_id": "A"}, "c1")]), "Bye")
        async with opened(self.build(server, [af.tool(refund, approval_mode="always_require")])) as target:
            first, second = await converse(target, "Refund it", "Never mind")
        assert first.tool_calls == [ToolCall("refund", {"order_id": "A"}, id="c1")]
        assert (second.text, second.tool_calls) == ("Bye", [])

    async def test_the_agent_is_usable_afterwards(self, server):
        self.script(server, "One", "Two")
        agent = self.build(server)
        await ask(agent, "Hi")
        assert ((await agent.run("Hi")).text, agent.client.client.max_retries) == ("Two", 2)

    async def test_an_image_with_no_suffix_is_not_dropped(self, server):
        self.script(server, "A dot")
        await ask(self.build(server), Message("user", (Image(f"{server.url}/photo"),)))
        assert self.heard(server.requests[0])[0]["content"][0]["image_url"]["url"] == f"{server.url}/photo"

    async def test_its_mcp_servers_are_started_and_stopped(self, server):
        shop = af.MCPStdioTool("shop", sys.executable, args=["-c", MCP_SERVER])
        self.script(server, Say(calls=[("stock", {}, "c1")]), "Yes")
        reply = await ask(self.build(server, [shop]), "Any lamps?")
        assert (reply.tool_calls[0].result, shop.is_connected) == ("plenty", False)

    async def test_a_workflow_does_not_claim_that_no_tool_was_called(self, server):
        self.script(server, "Hello")
        target = as_target(af.WorkflowBuilder(start_executor=self.build(server)).build().as_agent())
        reply = await ask(target, user("Hi"))
        assert (reply.text, reply.tool_calls) == ("Hello", None)
        with pytest.raises(UsageError, match="takes no 'options'"):
            target.session(Run(options={"temperature": 0}))


class TestChatClient(SplitParts, SdkContract, ModelContract):
    def build(self, server):
        return chat_client(server, self.key)

    async def test_the_users_client_still_runs_tools(self, server):
        self.script(server, "Hello")
        client = self.build(server)
        await ask(client, "Hi")
        assert client.function_invocation_configuration["enabled"]
        assert server.requests[0].json.keys() - {"stream"} == {"model", "messages"}


class TestResponsesClient(ResponsesWire, SdkContract, ModelContract):
    def build(self, server):
        return OpenAIChatClient(model="m", base_url=server.base_url, api_key=self.key)


@af.function_middleware
async def passes_on(context, call_next):
    await call_next()


class TestSubAgent(SubAgentContract):
    def response(self, say):
        """`as_tool` streams."""
        calls = [{"index": index, **tool_call(*call)} for index, call in enumerate(say.calls)]
        delta = chunk("tool_calls" if calls else "stop", role="assistant", content=say.text, tool_calls=calls)
        return lambda request: Stream([delta, "[DONE]"]) if request.json.get("stream") else Contract().response(say)

    def build(self, server, *tools, **more):
        return af.Agent(client=chat_client(server, "unused"), tools=list(tools), **more)

    def billing(self, server):
        return self.build(server, refund).as_tool(name="billing")

    async def test_a_deeper_agents_calls_are_in_order(self, server):
        deepest = ("billing", {"task": "Go"}, "c1"), ("refund", {"order_id": "A"}, "c1"), "Refunded"
        last = ("refund", {"order_id": "B"}, "c2")
        self.script_steps(server, ("desk", {"task": "Help"}, "c1"), *deepest, last, "Helped", "Done")
        desk = self.build(server, self.billing(server), refund).as_tool(name="desk")
        reply = await ask(self.build(server, desk), "Hi")
        assert [call.result for call in reply.tool_calls] == ["Helped", "Refunded", "refunded A", "refunded B"]

    async def test_its_own_middleware_runs_and_is_all_that_it_keeps(self, server):
        @af.function_middleware
        async def shout(context, call_next):
            context.arguments = {"order_id": context.arguments["order_id"].upper()}
            await call_next()

        billing = self.build(server, refund, middleware=[shout])
        self.script_steps(server, ("billing", {"task": "Go"}, "c1"), ("refund", {"order_id": "a"}, "c2"), "Yes", "Done")
        reply = await ask(self.build(server, billing.as_tool(name="billing")), "Hi")
        assert (reply.tool_calls[1].result, billing.middleware) == ("refunded A", [shout])

    @pytest.fixture(params=[None, [], [passes_on]], ids=["none", "empty", "one"])
    def sub_agent(self, request, server):
        return self.build(server, refund, middleware=request.param)

    @pytest.mark.parametrize("fails", [False, True])
    async def test_its_middleware_is_as_before_afterwards(self, server, sub_agent, fails):
        own, value = sub_agent.middleware, copy(sub_agent.middleware)
        self.script_steps(server, ("billing", {"task": "Go"}, "c1"), ("refund", {"order_id": "A"}, "c2"))
        server.script.append(Response(400, {"error": {"message": "no"}}) if fails else self.response(Say("Yes")))
        self.script(server, "Done")
        reply = await ask(self.build(server, sub_agent.as_tool(name="billing")), "Hi")
        assert (names(reply), reply.tool_calls[0].result == "Yes") == (["billing", "refund"], not fails)
        assert sub_agent.middleware == value
        assert sub_agent.middleware is own

    @pytest.mark.parametrize("order", ["ab", "ba"])
    @pytest.mark.parametrize("cancelled", ["", "a", "ab"])
    async def test_its_middleware_is_as_before_after_overlapping_runs(self, server, sub_agent, order, cancelled):
        own, value = sub_agent.middleware, copy(sub_agent.middleware)
        arrived, released = asyncio.Queue(), {name: asyncio.Event() for name in "ab"}

        async def wait(name: str) -> str:
            arrived.put_nowait(name)
            await released[name].wait()
            return name

        def answer(request):
            (_, text), *rest = self.transcript(request)
            call = ("billing", {"task": f"for {text}"}) if len(text) == 1 else ("wait", {"name": text[-1]})
            return self.response(Say("Done") if rest else Say(calls=[(*call, "c1")]))(request)

        server.default = answer
        sub_agent.default_options["tools"].append(af.tool(wait))
        async with opened(self.build(server, sub_agent.as_tool(name="billing"))) as target:
            runs = {}
            for name in "ab":
                runs[name] = asyncio.create_task(converse(target, name))
                await asyncio.wait_for(arrived.get(), 30)
            for name in order:
                if name in cancelled:
                    runs[name].cancel()
                    with pytest.raises(asyncio.CancelledError):
                        await runs[name]
                else:
                    released[name].set()
                    assert [call.result for call in (await runs[name])[0].tool_calls] == ["Done", name]
        assert sub_agent.middleware == value
        assert sub_agent.middleware is own


async def test_an_incomplete_response_that_the_framework_has_no_reason_for_is_cut_off(loopback):
    loopback.default = ResponsesWire().response(Say("Half"))
    loopback.default.body |= {"status": "incomplete", "incomplete_details": {"reason": "max_messages"}}
    client = OpenAIChatClient(model="m", base_url=loopback.base_url, api_key="unused")
    assert [(await ask(each, "Hi")).ending for each in (client, client.as_agent())] == ["cut_off"] * 2
