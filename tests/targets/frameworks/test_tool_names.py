"""Which tools an agent is known to have. Nothing is run here."""

import agent_framework as af
import agents
import pydantic_ai
import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_model_call
from langgraph.graph import MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from pydantic_ai.capabilities import WebSearch

from tests.support.chat_server import ChatServer
from tests.targets.frameworks import test_agent_framework, test_langchain
from tests.targets.frameworks.contract import known_tools, refund


@pytest.fixture(scope="module")
def server():
    with ChatServer() as server:
        yield server


async def test_pydantic_ai():
    def hand_over(text: str) -> str:
        return text

    assert await known_tools(pydantic_ai.Agent("test", toolsets=[pydantic_ai.FunctionToolset([refund])])) == {"refund"}
    for unlisted in (
        {"toolsets": [lambda context: None]},
        {"toolsets": [pydantic_ai.FunctionToolset([refund]).prefixed("shop")]},
        {"capabilities": [WebSearch(local=False)]},
        {"output_type": [str, pydantic_ai.ToolOutput(hand_over)]},
    ):
        assert await known_tools(pydantic_ai.Agent("test", **unlisted)) is None


async def test_openai_agents():
    billing, returns = agents.Agent("Billing", tools=[agents.function_tool(refund)]), agents.Agent("Returns")
    shop = agents.Agent("Shop", tools=[billing.as_tool("bill", "Bills.")], handoffs=[agents.handoff(returns)])
    returns.handoffs = [shop]
    assert await known_tools(shop) == {"bill", "refund", "transfer_to_returns", "transfer_to_shop"}
    returns.tools = [agents.WebSearchTool()]
    assert await known_tools(shop) is None


async def test_agent_framework_agents(server):
    client = test_agent_framework.chat_client(server, "unused")
    billing = af.Agent(client=client, tools=[refund]).as_tool(name="billing")
    assert await known_tools(af.Agent(client=client, tools=[billing])) == {"billing", "refund"}
    assert await known_tools(af.Agent(client=client, tools=[refund, {"type": "web_search"}])) is None
    assert await known_tools(af.Agent(client=client, middleware=[test_agent_framework.passes_on])) is None


async def test_langchain_models_and_graphs(server):
    @wrap_model_call
    async def passes_on(request, handler):
        return await handler(request)

    model = test_langchain.model(server)
    assert await known_tools(model.bind_tools([refund])) == {"refund"}
    assert await known_tools(create_agent(model, [refund], middleware=[passes_on])) is None
    assert await known_tools(create_agent(model, [refund, {"type": "web_search"}])) is None
    graph = StateGraph(MessagesState).add_node("model", lambda state: {}).add_node("tools", ToolNode([refund]))
    assert await known_tools(graph.set_entry_point("model").compile()) is None
