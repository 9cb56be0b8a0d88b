"""One scenario file passes unchanged against each target that can reveal calls, and fails against a faulty agent.

To add a kind of target, add a function to `TARGETS`. It gets a `Shop`, and returns the target.
Google ADK has its own environment, so tests/adk calls this test with its function.
"""

from contextlib import ExitStack
from dataclasses import dataclass

import pytest

import cueline
from tests.support import shop as agent
from tests.support.asgi import serving_asgi
from tests.support.chat_server import ChatServer, Response, Socket
from tests.support.protocols import target
from tests.support.traced import free_port, provider_for, server_span

pytestmark = pytest.mark.extras


@dataclass
class Shop:
    stack: ExitStack
    """Closes what a target needs."""
    fault: str | None = None
    base_url: str = ""
    """Of the agent's model, which speaks Chat Completions."""

    def turn(self, messages):
        return agent.whole_turn(messages, self.fault)

    def serve(self, answer):
        return self.stack.enter_context(ChatServer(default=answer)).url

    def client(self):
        from openai import AsyncOpenAI

        return AsyncOpenAI(base_url=self.base_url, api_key="unused", max_retries=0)


def function(shop):
    def reply(messages):
        turn = shop.turn(messages)
        return cueline.Reply(turn["text"], tool_calls=[cueline.ToolCall(**call) for call in turn["calls"]])

    return reply


def model_with_tools(shop):
    return target("openai:scripted", base_url=shop.base_url, tools=["tests.support.shop:TOOLS"])


def http(shop):
    url = shop.serve(lambda request: Response(body=shop.turn(request.json["messages"])))
    return target(url, body={"messages": "{{messages}}"}, tool_calls="calls")


def websocket(shop):
    async def talk(socket):
        messages = []
        async for frame in socket:
            messages.append({"role": "user", "content": frame.json()["message"]})
            await socket.send_json(shop.turn(messages))

    return target(shop.serve(Socket(talk)).replace("http", "ws"), tool_calls="calls", done="text")


def pydantic_ai(shop):
    from pydantic_ai import Agent
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    return Agent(OpenAIChatModel("scripted", provider=OpenAIProvider(openai_client=shop.client())), tools=agent.TOOLS)


def _behind(adapter, shop):
    from starlette.applications import Starlette
    from starlette.routing import Route

    served = pydantic_ai(shop)

    async def chat(request):
        return await adapter.dispatch_request(request, agent=served)

    return shop.stack.enter_context(serving_asgi(Starlette(routes=[Route("/", chat, methods=["POST"])])))


def agui(shop):
    from pydantic_ai.ui.ag_ui import AGUIAdapter

    return f"agui:{_behind(AGUIAdapter, shop)}"


def aisdk(shop):
    from pydantic_ai.ui.vercel_ai import VercelAIAdapter

    return f"aisdk:{_behind(VercelAIAdapter, shop)}"


def traces(shop):
    from pydantic_ai import InstrumentationSettings

    provider = shop.stack.enter_context(provider_for(port := free_port()))
    served, histories = pydantic_ai(shop), {}
    served.instrument = InstrumentationSettings(tracer_provider=provider)

    async def chat(request):
        id = request.json["conversation_id"]
        with server_span(provider, request.headers):
            result = await served.run(request.json["message"], message_history=histories.get(id))
        histories[id] = result.all_messages()
        return Response(body={"text": result.output})

    return target(shop.serve(chat), traces={"port": port})


def langgraph(shop):
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI
    from langsmith import tracing_context

    shop.stack.enter_context(tracing_context(enabled=False))
    return create_agent(ChatOpenAI(model="scripted", base_url=shop.base_url, api_key="unused"), agent.TOOLS)


def openai_agents(shop):
    from agents import Agent, OpenAIChatCompletionsModel, function_tool
    from agents.tracing.provider import DefaultTraceProvider

    # A provider with no processor exports nothing.
    patch = shop.stack.enter_context(pytest.MonkeyPatch.context())
    patch.setattr("agents.tracing.setup.GLOBAL_TRACE_PROVIDER", DefaultTraceProvider())
    model = OpenAIChatCompletionsModel("scripted", shop.client())
    return Agent("Shop", model=model, tools=list(map(function_tool, agent.TOOLS)))


def agent_framework(shop):
    from agent_framework import Agent
    from agent_framework_openai import OpenAIChatCompletionClient

    client = OpenAIChatCompletionClient(model="scripted", base_url=shop.base_url, api_key="unused")
    return Agent(client, tools=agent.TOOLS)


TARGETS = [
    function,
    model_with_tools,
    http,
    websocket,
    agui,
    aisdk,
    traces,
    pydantic_ai,
    langgraph,
    openai_agents,
    agent_framework,
]


@pytest.mark.parametrize("make", TARGETS)
async def test_the_scenario_passes_and_each_fault_fails_it(make):
    with ExitStack() as stack:
        shop = Shop(stack)
        shop.base_url = f"{shop.serve(lambda request: agent.model(shop.fault)(request))}/v1"
        made, scenarios = make(shop), cueline.load(agent.SCENARIO)
        assert agent.failed_checks(await cueline.run_async(scenarios, made)) == set()
        for shop.fault, check in agent.FAULTS.items():
            assert agent.failed_checks(await cueline.run_async(scenarios, made)) == {check}, shop.fault
