"""Functions that return what a real SDK gave them."""

import anthropic
import openai
import pytest
from langchain_core.messages import AIMessage

from cueline.model.messages import Reply, ToolCall, Usage
from cueline.support.errors import TargetError
from tests.support.chat_server import completion
from tests.targets.frameworks.contract import Contract, Say, ask
from tests.targets.frameworks.sdk_rigs import AnthropicWire, ResponsesWire

pytestmark = pytest.mark.extras


async def chat(messages, context):
    async with openai.AsyncOpenAI(base_url=f"{context['url']}/v1", api_key="unused") as client:
        return await client.chat.completions.create(model="m", messages=messages)


async def responses(messages, context):
    async with openai.AsyncOpenAI(base_url=f"{context['url']}/v1", api_key="unused") as client:
        return await client.responses.create(model="m", input=messages)


async def claude(messages, context):
    async with anthropic.AsyncAnthropic(base_url=context["url"], api_key="unused") as client:
        return await client.messages.create(model="m", max_tokens=9, messages=messages)


@pytest.mark.parametrize(("function", "wire"), [(chat, Contract), (responses, ResponsesWire), (claude, AnthropicWire)])
async def test_a_response_gives_its_text_calls_usage_and_ending(loopback, function, wire):
    says = Say("Sure", [("refund", {"order_id": "A"}, "c1")]), Say("Ha", ending="cut_off")
    loopback.script = list(map(wire().response, says))
    first, second = [await ask(function, "Hi", context={"url": loopback.url}) for _ in says]
    assert first == Reply("Sure", tool_calls=[ToolCall("refund", {"order_id": "A"}, id="c1")], usage=Usage(3, 2))
    assert second == Reply("Ha", tool_calls=[], usage=Usage(3, 2), ending="cut_off")


async def test_a_completion_may_be_a_dict_but_must_have_a_choice():
    assert (await ask(lambda messages: completion("Hello").body, "Hi")).text == "Hello"
    with pytest.raises(TargetError, match="cannot be read"):
        await ask(lambda messages: {"choices": []}, "Hi")


async def test_a_langchain_message_gives_its_calls_and_ending():
    calls = [{"name": "refund", "args": {}, "id": "c1"}]
    message = AIMessage("Ha", tool_calls=calls, response_metadata={"finish_reason": "lengthlength"})
    assert await ask(lambda messages: message, "Hi") == Reply(
        "Ha", tool_calls=[ToolCall("refund", id="c1")], ending="cut_off"
    )
