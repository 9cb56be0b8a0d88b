"""These run in Semantic Kernel's own environment, which `make test` builds."""

from typing import ClassVar

import pytest
from openai import AsyncOpenAI
from semantic_kernel import Kernel
from semantic_kernel.agents import ChatCompletionAgent, OpenAIResponsesAgent
from semantic_kernel.connectors.ai import FunctionChoiceBehavior, PromptExecutionSettings
from semantic_kernel.connectors.ai.chat_completion_client_base import ChatCompletionClientBase
from semantic_kernel.connectors.ai.function_calling_utils import kernel_function_metadata_to_function_call_format
from semantic_kernel.connectors.ai.open_ai import OpenAIChatCompletion, OpenAIChatPromptExecutionSettings
from semantic_kernel.contents import ChatMessageContent
from semantic_kernel.functions import KernelArguments, KernelFunction, KernelPlugin, kernel_function

import cueline
from cueline.model.messages import Arguments, ToolCall, Usage
from cueline.support.errors import TargetError, UsageError
from cueline.targets.adapt import as_target
from cueline.targets.frameworks.semantic_kernel.adapter import KernelFunctionTarget
from cueline.targets.models.tool_loop import ToolLoop
from tests.support.chat_server import ChatServer, completion, tool_call
from tests.support.sdk_examples import examples, run_example
from tests.targets.frameworks.contract import AgentContract, ModelContract, Say, ask, converse, opened, refund
from tests.targets.frameworks.sdk_contract import SdkContract
from tests.targets.frameworks.sdk_rigs import ResponsesWire


@pytest.fixture
def server():
    with ChatServer() as server:
        yield server


def service(server, key="unused"):
    return OpenAIChatCompletion(ai_model_id="m", async_client=AsyncOpenAI(base_url=server.base_url, api_key=key))


def shop(*tools):
    return KernelPlugin(name="Shop", functions=[kernel_function(tool) for tool in tools])


class PluginContract(SdkContract, AgentContract):
    def response(self, say):
        """The model knows a tool by its plugin's name and its own."""
        say.calls = [(f"Shop-{name}", arguments, id) for name, arguments, id in say.calls]
        return super().response(say)

    async def test_earlier_calls_get_their_plugin_back(self, server):
        self.script(server, Say(calls=[("refund", {"order_id": "A"}, "c1")]), "Done", "Bye")
        await ask(self.build(server, [refund]), "Refund it", "Thanks")
        assert self.heard(server.requests[2])[1]["tool_calls"][0]["function"]["name"] == "Shop-refund"


class TestAgent(PluginContract):
    def build(self, server, tools=(), instructions=None, **more):
        plugins = [shop(*tools)]
        return ChatCompletionAgent(
            service=service(server, self.key), plugins=plugins, instructions=instructions, **more
        )

    async def test_context_fills_its_instructions(self, server):
        self.script(server, "Hello")
        await ask(self.build(server, instructions="Serve {{$customer}}."), "Hi", context={"customer": "Ada"})
        assert self.transcript(server.requests[0])[0] == ("system", "Serve Ada.")

    async def test_options_add_to_its_own_settings_without_changing_them(self, server):
        self.script(server, "One", "Two")
        arguments = KernelArguments(OpenAIChatPromptExecutionSettings(temperature=0.5, seed=7), shop="Lamps")
        async with opened(self.build(server, instructions="At {{$shop}}.", arguments=arguments)) as target:
            await converse(target, "Hi", options={"temperature": 0.25}, context={"customer": "Ada"})
            await converse(target, "Hi")
        assert [(each.json["temperature"], each.json["seed"]) for each in server.requests] == [(0.25, 7), (0.5, 7)]
        assert self.transcript(server.requests[0])[0] == ("system", "At Lamps.")

    async def test_a_misspelt_option_is_not_dropped(self, server):
        with pytest.raises(UsageError, match="Did you mean 'temperature'"):
            await ask(self.build(server), "Hi", options={"temprature": 0})

    async def test_a_stateful_agent_uses_its_own_thread(self, server):
        self.script(server, "Two", "Four")
        await ask(as_target(self.build(server), stateful=True), "One", "Three")
        assert self.transcript(server.requests[1]) == [("user", "One"), ("assistant", "Two"), ("user", "Three")]

    async def test_a_filter_that_ends_the_turn_leaves_one_call_and_no_text(self, server):
        async def stop(context, next):
            await next(context)
            context.terminate = True

        agent = self.build(server, [refund])
        agent.kernel.add_filter("auto_function_invocation", stop)
        self.script(server, Say(calls=[("refund", {"order_id": "A"}, "c1")]))
        reply = await ask(agent, "Refund it")
        assert reply.text is None
        assert reply.tool_calls == [ToolCall("refund", {"order_id": "A"}, result="refunded A", id="c1")]


class TestKernel(PluginContract):
    test_its_own_instructions_survive_a_history = None  # A kernel has none.

    def build(self, server, tools=()):
        return Kernel(services=[service(server, self.key)], plugins=[shop(*tools)])

    def test_it_needs_a_chat_service(self):
        with pytest.raises(UsageError, match="no chat service"):
            as_target(Kernel())


class TestService(SdkContract, ModelContract):
    def build(self, server):
        return service(server, self.key)

    async def test_a_hyphen_is_part_of_a_tools_name(self, server):
        self.script(server, Say(calls=[("get-stock", {}, "c1")]))
        assert (await ask(self.build(server), "Hi")).tool_calls[0].name == "get-stock"


async def test_a_service_of_another_provider_is_offered_the_tools():
    offered = []

    class Service(ChatCompletionClientBase):
        SUPPORTS_FUNCTION_CALLING: ClassVar[bool] = True

        def _update_function_choice_settings_callback(self):
            return lambda choice, *_: offered.extend(choice.available_functions)

        async def _inner_get_chat_message_contents(self, chat_history, settings):
            return [ChatMessageContent(role="assistant", content="Hello")]

    assert (await ask(ToolLoop(Service(ai_model_id="m"), [refund]), "Hi")).text == "Hello"
    assert kernel_function_metadata_to_function_call_format(*offered)["function"] == {
        "name": "refund",
        "description": "Refunds an order.",
        "parameters": {"type": "object", "properties": {"order_id": {"type": "string"}}, "required": ["order_id"]},
    }


async def test_an_agent_whose_thread_is_with_a_service_is_stateful(server):
    wire = ResponsesWire()
    server.script += map(
        wire.response, [Say(calls=[("Shop-refund", {"order_id": "A"}, "c1")]), Say("Done"), Say("Bye")]
    )
    client = AsyncOpenAI(base_url=server.base_url, api_key="unused")
    async with opened(OpenAIResponsesAgent(ai_model_id="m", client=client, plugins=[shop(refund)])) as target:
        first, second = await converse(target, "Refund it", "Thanks", options={"temperature": 0.25})
    assert target.stateful
    assert (first.text, [(call.name, call.result) for call in first.tool_calls]) == ("Done", [("refund", "refunded A")])
    assert (second.text, second.tool_calls) == ("Bye", None)
    assert (server.requests[2].json["previous_response_id"], server.requests[2].json["temperature"]) == ("resp_1", 0.25)


@KernelFunction.from_method
@kernel_function
def quote(item: str, count: int = 1) -> dict:
    return {"item": item, "total": 3 * count}


async def test_a_native_function_takes_named_or_unnamed_parameters():
    reply = await ask(quote, Arguments({"item": "lamp", "count": "2"}))
    assert (reply.text, reply.tool_calls, reply.usage) == ('{"item": "lamp", "total": 6}', None, None)
    assert (await ask(quote, Arguments(only="mug"), context={"count": 3})).text == '{"item": "mug", "total": 9}'


async def test_a_misspelt_parameter_is_not_ignored():
    with pytest.raises(TargetError, match="Did you mean 'count'"):
        await ask(quote, Arguments({"item": "lamp", "cont": "2"}))


async def test_a_function_cannot_hold_a_conversation():
    with pytest.raises(TargetError, match="earlier messages"):
        await ask(quote, "lamp", "mug")


async def test_a_prompt_function_reports_only_what_the_model_did(server):
    settings = PromptExecutionSettings(function_choice_behavior=FunctionChoiceBehavior.Auto(), seed=7)
    prompt = '<message role="assistant">Welcome</message><message role="user">Refund {{$order}}</message>'
    function = KernelFunction.from_prompt("help", "Desk", prompt=prompt, prompt_execution_settings=settings)
    call = tool_call("Shop-refund", {"order_id": "A"}, "c1")
    server.script += [completion(None, tool_calls=[call], usage=(5, 1)), completion("Done", usage=(7, 2)), "Again"]
    target = KernelFunctionTarget(function, Kernel(services=[service(server)], plugins=[shop(refund)]))
    reply = await ask(target, Arguments(only="A"), options={"temperature": 0.25})
    assert (reply.text, reply.usage) == ("Done", Usage(12, 3))
    assert reply.tool_calls == [ToolCall("refund", {"order_id": "A"}, result="refunded A", id="c1")]
    await ask(target, Arguments({"order": "B"}))
    first, _, last = (request.json for request in server.requests)
    assert (first["messages"][1]["content"], first["temperature"], first["seed"]) == ("Refund A", 0.25, 7)
    assert (last["messages"][1]["content"], last.get("temperature")) == ("Refund B", None)


def test_a_prompt_function_needs_its_kernel():
    with pytest.raises(UsageError, match=r"KernelFunctionTarget\(function, kernel\)"):
        cueline.chat(KernelFunction.from_prompt("a", "b", prompt="Hi")).with_prompt("Hi").should_contain(
            "x"
        ).assert_all()


@pytest.mark.parametrize("code", examples("semantic_kernel"))
def test_the_examples_in_the_docs(code, monkeypatch):
    run_example(code, monkeypatch)
