"""Records what runs inside a LangChain chain or a LangGraph graph."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.outputs import LLMResult

from cueline.model.messages import ToolCall, Usage
from cueline.targets.frameworks.langchain import usage_of
from cueline.targets.reply_parts import as_nested


def result_of(output: Any) -> Any:
    """What a tool returned, which may come inside a message."""
    if not isinstance(output, ToolMessage):
        return output
    return output.content if output.status == "success" else {"error": output.content}


class CallRecorder(BaseCallbackHandler):
    """Sees the requests and tool runs that the output hides: those of routers, subgraphs and parsed messages."""

    run_inline = True
    raise_error = True

    def __init__(self) -> None:
        self.usages: list[Usage | None] = []
        self.messages: list[AIMessage] = []
        self.ran: dict[UUID, ToolCall] = {}
        self._order: list[object] = []

    def on_llm_end(self, response: LLMResult, **_: Any) -> None:
        for generations in response.generations:
            message = getattr(generations[0], "message", None) if generations else None
            self.usages.append(usage_of(message))
            self.messages += [message] if isinstance(message, AIMessage) else []
            self._order += [call["id"] for call in getattr(message, "tool_calls", ())]

    def on_tool_start(self, serialized: dict[str, Any], input_str: str, *, run_id: UUID, **more: Any) -> None:
        arguments = input_str if more.get("inputs") is None else more["inputs"]
        self.ran[run_id] = ToolCall(serialized["name"], arguments, id=more.get("tool_call_id"))
        self._order.append(self.ran[run_id].id or run_id)

    def on_tool_end(self, output: Any, *, run_id: UUID, **_: Any) -> None:
        self.ran[run_id] = replace(self.ran[run_id], result=result_of(output))

    def with_results(self, requests: Iterable[Iterable[ToolCall]]) -> list[ToolCall]:
        """The calls that models asked for, each with the result of the tool run that answered it."""
        left, calls = list(self.ran.values()), []
        for call in chain.from_iterable(requests):
            at = next((at for at, ran in enumerate(left) if _same(ran, call)), None)
            calls.append(call if at is None else replace(call, result=left.pop(at).result))
        return calls

    def with_hidden(self, shown: list[ToolCall]) -> list[ToolCall]:
        """`shown` and the other calls that ran, in the order in which they were asked for."""
        unmatched = list(range(len(shown)))
        calls: list[tuple[object, ToolCall]] = [(call.id, call) for call in shown]
        # Exact matches go first, since some servers give a hidden call the id of a shown one.
        for run_id, ran in sorted(self.ran.items(), key=lambda each: each[1] not in shown):
            alike = (at for at in unmatched if _same(ran, shown[at]))
            at = min(alike, key=lambda at: shown[at] != ran, default=None)
            if at is None:
                calls.append((ran.id or run_id, as_nested(ran)))
            else:
                unmatched.remove(at)
                # An approval may have edited the arguments.
                calls[at] = (shown[at].id, replace(shown[at], arguments=ran.arguments))
        if len(calls) > len(shown):
            calls.sort(key=lambda each: self._order.index(each[0]) if each[0] in self._order else len(self._order))
        return [call for _, call in calls]


def _same(ran: ToolCall, shown: ToolCall) -> bool:
    return ran.name == shown.name and (ran.id == shown.id if ran.id else ran.arguments == shown.arguments)
