"""LangGraph's compiled graphs, which include LangChain's agents."""

from collections import Counter
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from copy import copy
from dataclasses import replace
from typing import Any
from uuid import uuid4

import msgspec
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage, convert_to_messages
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, StructuredTool, Tool
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.prebuilt import ToolNode
from langgraph.pregel import Pregel
from langgraph.types import Command, Interrupt

from cueline.model.messages import Input, Message, Reply, ToolCall, as_message
from cueline.model.target import BuiltInTarget, Run, Session, Target
from cueline.support.calling.threads import in_thread
from cueline.support.errors import TargetError
from cueline.support.plain import plain
from cueline.targets.frameworks.conversions import as_declared
from cueline.targets.frameworks.langchain import content_of, reply_of, to_messages, usage_of
from cueline.targets.frameworks.langchain_recorder import CallRecorder, result_of
from cueline.targets.models.openai_messages import as_text
from cueline.targets.reply_parts import give_result, joined, total_usage
from cueline.targets.tool_names import Names, all_of, may_run_agent, name_of_function_tool

Graph = Pregel[Any, Any, Any, Any]


def adapt(obj: object) -> Target | None:
    return _Graph(obj) if isinstance(obj, Pregel) else None


class _Graph(BuiltInTarget):
    takes_messages = True

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self.stateful = isinstance(graph.checkpointer, BaseCheckpointSaver)

    def _tool_names(self, run: Run) -> Names:
        return _tool_names_of(self._graph)

    @asynccontextmanager
    async def session(self, run: Run) -> AsyncIterator[Session]:
        graph = self._graph
        if "messages" not in graph.channels:
            raise TargetError("the graph's state has no 'messages'. Add that key, or test a function that calls it.")
        if isinstance(graph.checkpointer, BaseCheckpointSaver):
            yield _GraphSession(graph, run, remembers=True, blocks=await _is_sync_only(graph.checkpointer, run))
        else:
            # An interrupt cannot be resumed without a checkpointer.
            graph = graph.copy({"checkpointer": InMemorySaver(serde=_InMemorySerializer())})
            yield _GraphSession(graph, run, remembers=False, blocks=False)


async def _is_sync_only(saver: BaseCheckpointSaver[Any], run: Run) -> bool:
    """Checkpointers such as `SqliteSaver` have no async methods."""
    try:
        await saver.aget_tuple({"configurable": {"thread_id": run.id, "checkpoint_ns": ""}})
    except NotImplementedError:
        return True
    return False


class _InMemorySerializer:
    """Keeps values instead of serialising them, since a graph without a checkpointer may hold anything."""

    def __init__(self) -> None:
        self._values: dict[bytes, Any] = {}

    def dumps_typed(self, obj: Any) -> tuple[str, bytes]:
        key = uuid4().bytes
        self._values[key] = _snapshot(obj)
        return "kept", key

    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        return _snapshot(self._values[data[1]])


def _snapshot(value: Any) -> Any:
    if type(value) is dict:
        return {key: _snapshot(item) for key, item in value.items()}
    return copy(value) if isinstance(value, list | set) else value


class _GraphSession:
    def __init__(self, graph: Graph, run: Run, *, remembers: bool, blocks: bool) -> None:
        self._graph, self._run, self._remembers, self._blocks = graph, run, remembers, blocks
        self._context = as_declared(run.context, graph.context_schema)
        self._thread = run.id
        self._messages: list[BaseMessage] = []
        self._interrupts: list[Interrupt] = []
        self._delivered = 0
        """How much of the next history is not new."""

    async def send(self, input: Input, history: Sequence[Message]) -> Reply:
        request = self._request(as_message(input), history)
        self._delivered = 0 if self._remembers else len(history) + 2
        earlier, recorder = self._messages, CallRecorder()
        updates: dict[str, Any] = {}
        self._interrupts = []
        for mode, chunk in await self._chunks(request, recorder):
            if mode == "values":
                self._messages = _messages_in(chunk)
            elif "__interrupt__" in chunk:
                if not chunk["__interrupt__"]:
                    raise TargetError(
                        "the graph stopped at an 'interrupt_before' or 'interrupt_after', which takes no answer. "
                        "Compile it without those, or call interrupt() in a node."
                    )
                self._interrupts += chunk["__interrupt__"]
            else:
                for update in chunk.values():
                    for each in update if isinstance(update, list) else [update]:
                        updates |= each if isinstance(each, Mapping) else {}
        # From the updates, since the state may still hold the structured response of an earlier turn.
        return self._reply(_without(self._messages, earlier), earlier, recorder, updates.get("structured_response"))

    def _request(self, message: Message, history: Sequence[Message]) -> Any:
        if self._interrupts:
            if history[self._delivered :] or not isinstance(message.content, str):
                raise TargetError("the graph waits at an interrupt, so it takes only one text, which is its answer.")
            return Command(resume={each.id: _answer(message.text) for each in self._interrupts})
        if not self._remembers and self._delivered:
            self._thread, self._messages = str(uuid4()), []
        sent = to_messages([*history, message])
        self._messages = [*self._messages, *sent]
        return {"messages": sent}

    async def _chunks(self, request: Any, recorder: CallRecorder) -> list[Any]:
        configurable = {**self._run.options, "thread_id": self._thread}
        config: RunnableConfig = {"configurable": configurable, "callbacks": [recorder]}
        keywords: dict[str, Any] = {"context": self._context, "stream_mode": ["updates", "values"]}
        if self._blocks:
            return await in_thread(lambda: list(self._graph.stream(request, config, **keywords)))
        return [chunk async for chunk in self._graph.astream(request, config, **keywords)]

    def _reply(
        self, new: list[BaseMessage], earlier: list[BaseMessage], recorder: CallRecorder, structured: Any
    ) -> Reply:
        said = [each for each in new if isinstance(each, AIMessage)]
        replies = [*map(content_of, said[:-1]), *map(reply_of, said[-1:])]
        texts = [each.text for each in replies]
        ending = replies[-1].ending if replies else None
        ends_with_result = bool(new) and isinstance(new[-1], ToolMessage)
        calls = _calls(new, earlier)
        if self._interrupts:
            texts += [as_text(plain(each.value)) for each in self._interrupts]
        elif structured is not None:
            texts = [as_text(plain(structured))]
            # The structured response may have been sent as a tool call, though no tool ran.
            if ends_with_result and calls and not any(call.id == calls[-1].id for call in recorder.ran.values()):
                calls.pop()
        elif ends_with_result:
            texts.append(str(new[-1].text))
        return Reply(
            None if ending == "filtered" else joined(texts),
            tool_calls=recorder.with_hidden(calls),
            usage=total_usage(recorder.usages or [usage_of(each) for each in new if isinstance(each, AIMessage)]),
            ending=ending,
        )


def _answer(text: str) -> Any:
    """Decodes JSON, since an approval is answered with data. A number stays text, since it may be an order's id."""
    with suppress(msgspec.DecodeError):
        if isinstance(data := msgspec.json.decode(text), dict | list | bool):
            return data
    return text


def _messages_in(state: Any) -> list[BaseMessage]:
    messages = state.get("messages", []) if isinstance(state, Mapping) else getattr(state, "messages", [])
    return convert_to_messages(messages if isinstance(messages, list) else [messages])


def _without(messages: list[BaseMessage], earlier: list[BaseMessage]) -> list[BaseMessage]:
    """Returns the messages that are not in `earlier`. Positions cannot be used, since a graph may trim its history."""
    old = Counter(each.id or repr(each) for each in earlier)
    new = []
    for message in messages:
        key = message.id or repr(message)
        old[key] -= 1
        if old[key] < 0:
            new.append(message)
    return new


def _calls(new: list[BaseMessage], earlier: list[BaseMessage]) -> list[ToolCall]:
    """Those of this turn, and those that an interrupt held back until it."""
    asked = (call for each in earlier if isinstance(each, AIMessage) for call in content_of(each).tool_calls or ())
    held = {call.id: call for call in asked}
    calls: list[ToolCall] = []
    for message in new:
        if isinstance(message, AIMessage):
            calls += content_of(message).tool_calls or ()
        elif isinstance(message, ToolMessage):
            was_waiting = give_result(calls, message.tool_call_id, result_of(message))
            if not was_waiting and message.tool_call_id in held and message.status == "success":
                calls.append(replace(held[message.tool_call_id], result=result_of(message)))
    return calls


def _tool_names_of(graph: Any) -> Names:
    """Known only for a graph that `create_agent` made. In any other, a node may use tools that nothing shows."""
    nodes = {name: node.bound for name, node in graph.nodes.items() if name != "__start__"}
    model = nodes.pop("model", None)
    return all_of([_offered_by(getattr(model, "func", None)), *map(_names_in, nodes.values())])


def _offered_by(model_node: Any) -> Names:
    """What the model is offered has no public accessor. It includes the tools that the provider runs."""
    if getattr(model_node, "__module__", None) != "langchain.agents.factory":
        return None
    cells = dict(zip(model_node.__code__.co_freevars, model_node.__closure__ or (), strict=True))
    if not cells.keys() >= {"default_tools", "wrap_model_call_handler"}:
        return None
    # Middleware around the model's call can add tools to it.
    if cells["wrap_model_call_handler"].cell_contents is not None:
        return None
    return all_of(map(_name, cells["default_tools"].cell_contents))


def _names_in(node: Any) -> Names:
    if isinstance(node, ToolNode):
        return all_of(map(_name, node.tools_by_name.values()))
    functions = list(filter(None, (getattr(node, name, None) for name in ("func", "afunc"))))
    return frozenset() if functions and not any(map(may_run_agent, functions)) else None


def _name(tool: object) -> Names:
    if not isinstance(tool, BaseTool):
        return None
    is_function = isinstance(tool, StructuredTool | Tool)
    functions = [vars(tool).get(name) for name in ("func", "coroutine")] if is_function else [tool._run]
    return all_of(name_of_function_tool(tool.name, each) for each in functions if each is not None)
