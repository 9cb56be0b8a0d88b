import json
import operator
import threading
from dataclasses import dataclass
from typing import Annotated, Any, TypedDict

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain.agents.structured_output import ToolStrategy
from langchain.chat_models import init_chat_model
from langchain_core.messages import AIMessage, RemoveMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import interrupt
from langsmith import tracing_context

from cueline.model.messages import ToolCall, Usage
from cueline.support.errors import TargetError
from cueline.targets.models.tool_loop import ToolLoop
from tests.support.chat_server import Response
from tests.targets.frameworks.contract import AgentContract, ModelContract, Say, ask, converse, opened, refund


@pytest.fixture(autouse=True)
def no_tracing():
    with tracing_context(enabled=False):
        yield


@dataclass
class Customer:
    name: str
    orders: int


def model(server):
    return ChatOpenAI(model="scripted", base_url=server.base_url, api_key="unused", max_retries=0)


def chain(*nodes, state=MessagesState, context=None, **keywords):
    graph = StateGraph(state, context_schema=context).add_sequence([(f"n{at}", n) for at, n in enumerate(nodes)])
    return graph.add_edge(START, "n0").compile(**keywords)


class TestModel(ModelContract):
    def build(self, server):
        return model(server)

    async def test_what_was_bound_to_it_is_kept(self, server):
        def stock(item: str) -> int:
            """Counts an item."""

        self.script(server, "Hello")
        await ask(ToolLoop(model(server).bind_tools([stock, refund]).bind(seed=7), [refund]), "Hi")
        request = server.requests[0].json
        assert ([each["function"]["name"] for each in request["tools"]], request["seed"]) == (["stock", "refund"], 7)

    @pytest.mark.parametrize("tools", [[], [refund]])
    @pytest.mark.parametrize(
        "wrap",
        [
            lambda model: model.with_retry(wait_exponential_jitter=False).bind(seed=7),
            lambda model: model.bind(seed=7).with_retry(wait_exponential_jitter=False),
            lambda model: model.bind(seed=7).with_fallbacks([model.bind(seed=7)]),
            lambda model: model.bind(seed=1).with_fallbacks([model]).bind(seed=7).with_config(tags=["shop"]),
        ],
    )
    async def test_retries_and_fallbacks_still_work(self, server, wrap, tools):
        server.script.append(Response(status=500, body={"error": {"message": "down"}}))
        self.script(server, "Hello")
        reply = await ask(ToolLoop(wrap(model(server)), tools), "Hi")
        sent = [(each.json["seed"], len(each.json.get("tools", ()))) for each in server.requests]
        assert (reply.text, sent) == ("Hello", [(7, len(tools))] * 2)


class TestGraph(AgentContract):
    def checkpointer(self):
        return None

    def build(self, server, tools=(), instructions=None, **more):
        settings = {"base_url": server.base_url, "api_key": "unused", "max_retries": 0, "use_responses_api": False}
        chat = init_chat_model("openai:scripted", configurable_fields=["temperature"], **settings)
        return create_agent(chat, list(tools), system_prompt=instructions, checkpointer=self.checkpointer(), **more)

    async def replies(self, graph, *inputs):
        async with opened(graph) as target:
            return await converse(target, *inputs)

    async def test_context_has_its_declared_type(self):
        def greet(state, runtime: Runtime[Customer]):
            return {"messages": [AIMessage(f"{runtime.context.name} has {runtime.context.orders + 1}")]}

        graph = chain(greet, context=Customer, checkpointer=self.checkpointer())
        reply = await ask(graph, "Hi", context={"name": "Ada", "orders": "2"})
        assert (reply.text, reply.usage) == ("Ada has 3", None)

    async def test_an_interrupt_is_the_reply_and_the_next_input_resumes_it(self):
        def confirm(state):
            return {"messages": [AIMessage(f"{interrupt('Which order?')!r} {interrupt({'sure': '?'})!r}")]}

        graph = chain(lambda state: {"messages": [AIMessage("Well.")]}, confirm, checkpointer=self.checkpointer())
        replies = await self.replies(graph, "Refund", "42", "false", "Another")
        assert [each.text for each in replies] == [
            "Well.\nWhich order?",
            '{"sure": "?"}',
            "'42' False",
            "Well.\nWhich order?",
        ]

    @pytest.mark.parametrize(
        ("decision", "ran"),
        [
            ({"type": "approve"}, ["A"]),
            ({"type": "reject"}, []),
            ({"type": "edit", "edited_action": {"name": "refund", "args": {"order_id": "B"}}}, ["B"]),
        ],
    )
    async def test_a_held_call_has_its_result_in_the_turn_that_approves_it(self, server, decision, ran):
        graph = self.build(server, [refund], middleware=[HumanInTheLoopMiddleware({"refund": True})])
        self.script(server, Say(calls=[("refund", {"order_id": "A"}, "c1")]), "Done")
        asked, done = await self.replies(graph, "Refund", json.dumps({"decisions": [decision]}))
        assert asked.tool_calls == [ToolCall("refund", {"order_id": "A"}, id="c1")]
        assert [(call.arguments["order_id"], call.has_result) for call in done.tool_calls] == [(o, True) for o in ran]
        assert (done.text, done.usage) == ("Done", Usage(3, 2))

    async def test_structured_output_is_json_text_and_no_call(self, server):
        self.script(server, Say(calls=[("Customer", {"name": "Ada", "orders": 2}, "c1")]))
        reply = await ask(self.build(server, response_format=ToolStrategy(Customer)), "Who?")
        assert (json.loads(reply.text), reply.tool_calls) == ({"name": "Ada", "orders": 2}, [])

    async def test_calls_and_requests_that_the_state_hides_are_reported(self, server):
        def forget(state):
            tool(refund).invoke({"order_id": "B"})
            return {"messages": [*(RemoveMessage(each.id) for each in state["messages"]), AIMessage("Nothing done")]}

        self.script(server, Say(calls=[("refund", {"order_id": "A"}, "c1")]), "Done")
        reply = await ask(chain(create_agent(model(server), [refund]), forget, checkpointer=self.checkpointer()), "Hi")
        assert [call.result for call in reply.tool_calls] == ["refunded A", "refunded B"]
        assert (reply.text, reply.usage) == ("Nothing done", Usage(6, 4))

    async def test_a_sub_agents_calls_stay_out_of_the_outer_history(self, server):
        async def billing(task: str) -> str:
            """Bills."""
            return (await create_agent(model(server), [refund]).ainvoke({"messages": [task]}))["messages"][-1].text

        calls = ("billing", {"task": "Go"}, "c1"), ("refund", {"order_id": "A"}, "c2")
        self.script(server, *(Say(calls=[call]) for call in calls), "Refunded", "Done", "Bye")
        first, _ = await self.replies(self.build(server, [billing]), "Hi", "Thanks")
        assert [text for role, text in self.transcript(server.requests[-1]) if role == "tool"] == ["Refunded"]
        assert [(call.id, call.result) for call in first.tool_calls] == [
            ("c1", "Refunded"),
            ("nested:c2", "refunded A"),
        ]

    async def test_the_hidden_calls_of_a_subgraph_or_node_stay_out_of_the_history(self, server):
        async def delegate(state):
            tool(refund).invoke({"order_id": "B"})
            return {"messages": (await create_agent(model(server), [refund]).ainvoke(state))["messages"][-1:]}

        self.script(server, Say(calls=[("refund", {"order_id": "A"}, "c1")]), "Done", "Bye")
        first, _ = await self.replies(chain(delegate, checkpointer=self.checkpointer()), "Hi", "Thanks")
        assert [call.result for call in first.tool_calls] == ["refunded B", "refunded A"]
        assert self.transcript(server.requests[-1]) == [("user", "Hi"), ("assistant", "Done"), ("user", "Thanks")]

    async def test_a_hidden_call_is_not_taken_for_a_shown_one_with_its_id(self, server):
        async def delegate(state):
            await create_agent(model(server), [refund]).ainvoke(state)

        hidden, shown = (Say(calls=[("refund", {"order_id": order}, "c1")]) for order in "AB")
        self.script(server, hidden, "Refunded", shown, "Done")
        graph = chain(delegate, create_agent(model(server), [refund]), checkpointer=self.checkpointer())
        assert {call.id: (call.arguments, call.result) for call in (await ask(graph, "Hi")).tool_calls} == {
            "nested:c1": ({"order_id": "A"}, "refunded A"),
            "c1": ({"order_id": "B"}, "refunded B"),
        }

    async def test_a_silent_turn_does_not_repeat_an_earlier_reply(self):
        class State(TypedDict):
            messages: Annotated[list, operator.add]

        def answer(state):
            return {"messages": [("ai", "Hello")] if state["messages"][-1].text == "Hi" else []}

        replies = await self.replies(chain(answer, state=State, checkpointer=self.checkpointer()), "Hi", "Hi", "Bye")
        assert [each.text for each in replies] == ["Hello", "Hello", None]

    async def test_a_static_interrupt_is_an_error(self):
        with pytest.raises(TargetError, match="interrupt_before"):
            await ask(chain(lambda state: {}, checkpointer=self.checkpointer(), interrupt_before=["n0"]), "Hi")


class TestGraphWithCheckpointer(TestGraph):
    def checkpointer(self):
        return InMemorySaver()


async def test_a_checkpointer_without_async_methods_works():
    class Blocking(InMemorySaver):
        async def aget_tuple(self, config):
            raise NotImplementedError

    graph = chain(lambda state: {"messages": [AIMessage(str(len(state["messages"])))]}, checkpointer=Blocking())
    assert (await ask(graph, "One", "Two")).text == "3"


async def test_without_a_checkpointer_the_state_need_not_be_serialisable():
    class State(MessagesState):
        lock: Any

    def answer(state):
        return {"messages": [AIMessage(f"{interrupt('Ready?')} {state['lock'].locked()}")]}

    graph = chain(lambda state: {"lock": threading.Lock()}, answer, state=State)
    assert (await ask(graph, "Hi", "Yes")).text == "Yes False"
    assert graph.checkpointer is None


async def test_a_graph_without_messages_is_an_error():
    with pytest.raises(TargetError, match="no 'messages'"):
        await ask(chain(lambda state: {}, state=Customer), "Hi")
