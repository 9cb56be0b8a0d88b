import json
from dataclasses import dataclass

import pytest
from agents import Agent, OpenAIChatCompletionsModel, OpenAIResponsesModel, Runner, function_tool, tracing
from agents.tool_context import ToolContext
from agents.tracing.provider import DefaultTraceProvider
from openai import AsyncOpenAI

from cueline.model.messages import ToolCall, Usage
from cueline.support.errors import TargetError
from tests.support.chat_server import Response
from tests.targets.frameworks.contract import AgentContract, Say, ask, converse, opened, refund
from tests.targets.frameworks.sub_agents import SubAgentContract


@dataclass
class Customer:
    name: str
    orders: int


class Recorder(tracing.TracingProcessor):
    def __init__(self):
        self.seen = []

    def on_trace_start(self, item):
        self.seen.append(item)

    on_trace_end = on_span_start = on_span_end = on_trace_start
    shutdown = force_flush = lambda self: None


@pytest.fixture(autouse=True)
def traces(monkeypatch):
    """A provider that exports nothing, in place of the one that exports to OpenAI."""
    provider, recorder = DefaultTraceProvider(), Recorder()
    provider.set_processors([recorder])
    provider.set_disabled(False)
    monkeypatch.setattr("agents.tracing.setup.GLOBAL_TRACE_PROVIDER", provider)
    return recorder.seen


def model(server, kind=OpenAIChatCompletionsModel):
    return kind("scripted", AsyncOpenAI(base_url=server.base_url, api_key="unused", max_retries=0))


class TestAgent(AgentContract):
    # Over Chat Completions, the SDK drops the finish reason of a reply that has text.
    endings = ("refused",)
    test_an_unknown_ending_is_no_whole_reply = None

    def build(self, server, tools=(), instructions=None, name="Shop", **more):
        tools = [function_tool(each) for each in tools]
        return Agent(name, model=model(server), tools=tools, instructions=instructions, **more)

    @pytest.mark.parametrize("ending", ["filtered", "cut_off"])
    async def test_an_ending_without_text_is_named(self, server, ending):
        self.script(server, Say(calls=[("refund", {"order_id": "A"}, "c1")]), Say(ending=ending))
        reply = await ask(self.build(server, [refund]), "Hi")
        assert (reply.text, reply.ending, [call.id for call in reply.tool_calls]) == (None, ending, ["c1"])

    @pytest.mark.parametrize(("reason", "ending"), [("content_filter", "filtered"), ("max_output_tokens", "cut_off")])
    async def test_an_incomplete_response_is_named(self, server, reason, ending):
        body = {"id": "r", "status": "incomplete", "incomplete_details": {"reason": reason}, "output": []}
        server.script.append(Response(body=body))
        assert (await ask(Agent("Shop", model=model(server, OpenAIResponsesModel)), "Hi")).ending == ending

    async def test_a_handoff_is_a_call_and_lasts_for_its_run_only(self, server):
        triage = self.build(server, instructions="Route.", handoffs=[self.build(server, (), "Bill.", "billing")])
        self.script(server, Say(calls=[("transfer_to_billing", {}, "c1")]), "Billing here", "Still me", "Triage here")
        async with opened(triage) as target:
            first, second = await converse(target, "Invoice?", "And?")
            await converse(target, "Hi")
        assert [(call.name, call.has_result) for call in first.tool_calls] == [("transfer_to_billing", True)]
        assert (first.text, first.usage, second.tool_calls) == ("Billing here", Usage(6, 4), [])
        assert [self.transcript(each)[0][1] for each in server.requests] == ["Route.", "Bill.", "Bill.", "Route."]

    async def test_context_has_its_declared_type_and_lasts_for_the_run(self, server):
        def who(wrapper, agent):
            wrapper.context.orders += 1
            return f"{wrapper.context.name} has {wrapper.context.orders}"

        self.script(server, "One", "Two")
        agent = Agent[Customer]("Shop", model=model(server), instructions=who)
        await ask(agent, "Hi", "Again", context={"name": "Ada", "orders": "2"})
        assert [self.transcript(each)[0][1] for each in server.requests] == ["Ada has 3", "Ada has 4"]

    async def test_structured_output_is_json_text(self, server):
        self.script(server, '{"response": {"name": "Ada", "orders": 2}}')
        reply = await ask(self.build(server, output_type=Customer), "Who?")
        assert json.loads(reply.text) == {"name": "Ada", "orders": 2}

    async def test_a_tools_result_can_be_the_reply(self, server):
        self.script(server, Say(calls=[("refund", {"order_id": "A"}, "c1")]))
        agent = self.build(server, [refund], tool_use_behavior="stop_on_first_tool")
        assert (await ask(agent, "Refund")).text == "refunded A"

    async def test_a_call_that_awaits_approval_has_no_result_and_ends_the_conversation(self, server):
        agent = Agent("Shop", model=model(server), tools=[function_tool(refund, needs_approval=True)])
        self.script(server, *[Say(calls=[("refund", {"order_id": "A"}, "c1")])] * 2)
        assert (await ask(agent, "Refund")).tool_calls == [ToolCall("refund", {"order_id": "A"}, id="c1")]
        with pytest.raises(TargetError, match="approval"):
            await ask(agent, "Refund", "Yes")

    async def test_our_runs_are_not_traced_and_the_users_own_still_are(self, server, traces):
        helper = self.build(server, name="helper").as_tool("helper", "Helps.")
        self.script(server, Say(calls=[("helper", {"input": "Hi"}, "c1")]), "Inner", "Outer", "Theirs")
        reply = await ask(Agent("Shop", model=model(server), tools=[helper]), "Hi")
        assert (reply.text, reply.usage, traces) == ("Outer", Usage(9, 6), [])
        await Runner.run(self.build(server), "Hi")
        assert traces


class TestSubAgent(SubAgentContract):
    parameter = "input"

    def build(self, server, *tools):
        tools = [function_tool(each) if each is refund else each for each in tools]
        return Agent("Shop", model=model(server), tools=tools)

    def billing(self, server):
        return self.build(server, refund).as_tool("billing", "Bills.")

    async def test_a_deeper_agents_calls_are_in_order(self, server):
        deepest = ("billing", {"input": "Go"}, "c1"), ("refund", {"order_id": "A"}, "c1"), "Refunded"
        last = ("refund", {"order_id": "B"}, "c2")
        self.script_steps(server, ("desk", {"input": "Help"}, "c1"), *deepest, last, "Helped", "Done")
        desk = self.build(server, self.billing(server), refund).as_tool("desk", "Helps.")
        reply = await ask(self.build(server, desk), "Hi")
        assert [call.result for call in reply.tool_calls] == ["Helped", "Refunded", "refunded A", "refunded B"]

    async def test_a_function_can_run_it_with_its_own_run_config(self, server):
        @function_tool
        async def billing(context: ToolContext, input: str) -> str:
            for _ in range(2):
                await Runner.run(self.build(server, refund), input, run_config=context.run_config)
            return "Both"

        first, second = (("refund", {"order_id": order}, "c1") for order in "AB")
        self.script_steps(server, ("billing", {"input": "Go"}, "c1"), first, "One", second, "Two", "Done")
        reply = await ask(self.build(server, billing), "Hi")
        assert [call.result for call in reply.tool_calls] == ["Both", "refunded A", "refunded B"]
