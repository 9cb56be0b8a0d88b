import json
from dataclasses import dataclass

import pytest
from openai import AsyncOpenAI
from pydantic_ai import Agent, DeferredToolRequests, RunContext, Tool
from pydantic_ai.messages import ModelResponse, TextPart
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.models.test import TestModel as MadeUpModel
from pydantic_ai.providers.openai import OpenAIProvider

import cueline
from cueline.core.errors import TargetError
from cueline.core.messages import Message, ToolCall
from tests.frameworks.contract import CANNED, AgentContract, ModelContract, Say, ask, refund


@dataclass
class Customer:
    name: str
    orders: int


def model(server):
    client = AsyncOpenAI(base_url=server.base_url, api_key="unused", max_retries=0)
    return OpenAIChatModel("scripted", provider=OpenAIProvider(openai_client=client))


class TestModel(ModelContract):
    def build(self, server):
        return model(server)

    async def test_a_tool_message_without_its_call_is_an_error(self, server):
        with pytest.raises(TargetError, match="canned tool"):
            await ask(model(server), "Hi", history=[Message("tool", "42")])


class TestAgent(AgentContract):
    def build(self, server, tools=(), instructions=None):
        return Agent(model(server), tools=tools, system_prompt=instructions or ())

    async def test_context_becomes_deps_even_for_a_dynamic_system_prompt(self, server):
        agent = Agent(model(server), deps_type=Customer)

        @agent.system_prompt
        def who(ctx: RunContext[Customer]) -> str:
            return f"{ctx.deps.name} has {ctx.deps.orders + 1}"

        self.script(server, "One", "Two")
        await ask(agent, "Hi", "Again", context={"name": "Ada", "orders": "2"})
        assert [self.transcript(each)[0] for each in server.requests] == [("system", "Ada has 3")] * 2

    async def test_structured_output_is_json_text_and_no_call(self, server):
        self.script(server, Say("Here:", [("final_result", {"name": "Ada", "orders": 2}, "c1")]))
        reply = await ask(Agent(model(server), output_type=Customer), "Who?")
        assert (json.loads(reply.text), reply.tool_calls) == ({"name": "Ada", "orders": 2}, [])

    async def test_a_refusal_reports_only_this_turns_calls(self, server):
        calls = [Say(calls=[("refund", {"order_id": order}, order)]) for order in "AB"]
        self.script(server, calls[0], "Done", calls[1], Say("No", ending="refused"))
        reply = await ask(self.build(server, [refund]), "One", "Two")
        assert (reply.text, reply.ending, [call.id for call in reply.tool_calls]) == ("No", "refused", ["B"])

    async def test_a_canned_error_is_told_to_the_model(self, server):
        def around(run):
            yield self.build(server, run.tools)

        self.script(server, Say(calls=[("stock", {"item": "lamp"}, "c1")]), "Sorry")
        await cueline.assert_passes_async(cueline.parse(CANNED.replace("OUTCOME", "error: offline")), around=around)
        assert "offline" in self.transcript(server.requests[1])[-1][1]

    async def test_a_deferred_call_has_no_result_and_ends_the_conversation(self, server):
        tools = [Tool(refund, requires_approval=True)]
        agent = Agent(model(server), tools=tools, output_type=[str, DeferredToolRequests])
        self.script(server, *[Say(calls=[("refund", {"order_id": "A"}, "c1")])] * 2)
        assert (await ask(agent, "Refund")).tool_calls == [ToolCall("refund", {"order_id": "A"}, id="c1")]
        with pytest.raises(TargetError, match="deferred"):
            await ask(agent, "Refund", "Yes")


@pytest.mark.parametrize("wrap", [Agent, lambda model: model])
@pytest.mark.parametrize(
    "fake",
    [MadeUpModel(custom_output_text="Hi"), FunctionModel(lambda *_: ModelResponse([TextPart("Hi")]), model_name="x")],
)
async def test_estimated_usage_is_none(wrap, fake):
    reply = await ask(wrap(fake), "Hello")
    assert (reply.text, reply.usage) == ("Hi", None)
