import json
from contextlib import suppress
from dataclasses import dataclass, replace

import pytest
from openai import AsyncOpenAI
from pydantic_ai import Agent, DeferredToolRequests, RunContext, Tool
from pydantic_ai.capabilities import AbstractCapability, ProcessHistory
from pydantic_ai.exceptions import ModelHTTPError, ModelRetry
from pydantic_ai.messages import ModelResponse, TextPart
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.models.test import TestModel as MadeUpModel
from pydantic_ai.providers.openai import OpenAIProvider

import cueline
from cueline.model.messages import Message, ToolCall, Usage
from cueline.support.errors import TargetError
from tests.targets.frameworks.contract import CANNED, AgentContract, ModelContract, Say, ask, converse, opened, refund
from tests.targets.frameworks.sub_agents import SubAgentContract, names


@dataclass
class Customer:
    name: str
    orders: int


def model(server):
    client = AsyncOpenAI(base_url=server.base_url, api_key="unused", max_retries=0)
    # The library keeps the tokens that only the total counts for no other name.
    return OpenAIChatModel("gemini-scripted", provider=OpenAIProvider(openai_client=client))


def trim(messages):
    return messages[-2:] if len(messages) > 3 else messages


def summarize(messages):
    return [ModelResponse([TextPart("Summary")]), *map(replace, messages[-2:])] if len(messages) > 3 else messages


def redact(messages):
    for part in (part for each in messages for part in each.parts if part.part_kind == "tool-return"):
        part.content = "redacted"
    return messages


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

    @pytest.mark.parametrize("processor", [trim, summarize, redact])
    @pytest.mark.parametrize("ending", [None, "refused"])
    async def test_a_history_processor_hides_nothing_of_the_turn(self, server, processor, ending):
        agent = Agent(model(server), tools=[refund], capabilities=[ProcessHistory(processor)])
        calls = [Say(order, [("refund", {"order_id": order}, "c1")]) for order in "AB"]
        self.script(server, *[*calls, Say("Done", ending=ending)] * 2)
        async with opened(agent) as target:
            replies = await converse(target, "Refund both", "Again")
        for reply in replies:
            assert [call.result for call in reply.tool_calls] == ["refunded A", "refunded B"]
            assert (reply.text, reply.usage, reply.ending) == ("A\nB\nDone", Usage(9, 6), ending)

    async def test_a_trimmed_request_that_was_not_counted_leaves_usage_unknown(self, server):
        agent = Agent(model(server), tools=[refund], capabilities=[ProcessHistory(trim)])
        first, second = ([("refund", {"order_id": order}, order)] for order in "AB")
        self.script(server, Say(calls=first, usage=(0, 0)), Say(calls=second), "Done")
        assert (await ask(agent, "Refund both")).usage is None

    async def test_a_tool_that_rewrites_the_history_repeats_no_call(self, server):
        async def tidy(ctx: RunContext) -> str:
            ctx.messages[:] = map(replace, ctx.messages)
            return "tidied"

        self.script(server, Say(calls=[("refund", {"order_id": "A"}, "c1")]), Say(calls=[("tidy", {}, "c2")]), "Done")
        assert names(await ask(self.build(server, [refund, tidy]), "Refund")) == ["refund", "tidy"]

    async def test_a_response_that_a_hook_rejects_is_reported_once(self, server):
        class Rejects(AbstractCapability):
            async def after_model_request(self, ctx, *, request_context, response):
                if response.tool_calls:
                    raise ModelRetry("No refunds.")
                return response

        self.script(server, Say(calls=[("refund", {"order_id": "A"}, "c1")]), "Sorry")
        reply = await ask(Agent(model(server), tools=[refund], capabilities=[Rejects()]), "Refund")
        assert (reply.text, names(reply)) == ("Sorry", ["refund"])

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


class TestSubAgent(SubAgentContract):
    def build(self, server, *tools, **more):
        return Agent(model(server), tools=tools, **more)

    def billing(self, server, **more):
        agent = self.build(server, refund, **more)

        async def billing(task: str) -> object:
            with suppress(ModelHTTPError):
                return (await agent.run(task)).output

        return billing

    async def test_its_structured_output_is_no_call(self, server):
        output = ("final_result", {"name": "Ada", "orders": 2}, "c3")
        self.script_steps(
            server, ("billing", {"task": "Go"}, "c1"), ("refund", {"order_id": "A"}, "c2"), output, "Done"
        )
        reply = await ask(self.build(server, self.billing(server, output_type=Customer)), "Hi")
        assert names(reply) == ["billing", "refund"]

    async def test_an_output_function_can_hand_it_the_conversation(self, server):
        async def hand_off(ctx: RunContext, task: str) -> str:
            return (await self.build(server, refund).run(task, message_history=ctx.messages[:-1])).output

        first, second = (("refund", {"order_id": order}, order) for order in "AB")
        self.script_steps(server, first, ("final_result", {"task": "Go"}, "c1"), second, "Refunded")
        reply = await ask(self.build(server, refund, output_type=hand_off), "Hi")
        assert (reply.text, [call.result for call in reply.tool_calls]) == ("Refunded", ["refunded A", "refunded B"])

    async def test_its_calls_are_reported_with_a_refusal(self, server):
        self.script_steps(server, ("billing", {"task": "Go"}, "c1"), ("refund", {"order_id": "A"}, "c2"), "Refunded")
        self.script(server, Say("No", ending="refused"))
        reply = await ask(self.build(server, self.billing(server)), "Hi")
        assert (reply.ending, names(reply)) == ("refused", ["billing", "refund"])
