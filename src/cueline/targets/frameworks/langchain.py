"""LangChain's chat models, and its messages, which LangGraph shares."""

import inspect
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any
from uuid import uuid4

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.runnables import Runnable, RunnableWithFallbacks
from langchain_core.runnables.base import RunnableBindingBase

from cueline.model.messages import Message, Reply, ToolCall, Usage
from cueline.model.target import Run, Target
from cueline.model.tools import Tool
from cueline.support.errors import TargetError
from cueline.support.plain import plain
from cueline.targets.endings import with_ending
from cueline.targets.frameworks.conversions import with_complete_calls
from cueline.targets.history import History
from cueline.targets.models.openai_messages import as_text, read_usage, to_dicts, tool_dict
from cueline.targets.models.tool_loop import Exchange, ModelTarget
from cueline.targets.reply_parts import joined
from cueline.targets.tool_names import Names, all_of, names_in_options

# Each provider's package has its own key.
_REASON_KEYS = ("finish_reason", "stop_reason", "stopReason", "done_reason")
_REPEATED = re.compile(r"^(.{3,40}?)\1+$")


def adapt(obj: object) -> Target | None:
    if not isinstance(obj, Runnable):
        return None
    if _is_model(obj):
        return _Model(obj)
    # The user's own class may be a runnable and also a function or a target.
    if callable(obj) or inspect.isroutine(getattr(obj, "session", None)):
        return None
    from cueline.targets.frameworks.langchain_chain import Chain  # It imports this module.

    return Chain(obj)


def _is_model(runnable: Runnable[Any, Any]) -> bool:
    """Looks through `bind`, `with_config`, `with_retry` and `with_fallbacks`."""
    if isinstance(runnable, RunnableBindingBase):
        return _is_model(runnable.bound)
    if isinstance(runnable, RunnableWithFallbacks):
        return all(map(_is_model, runnable.runnables))
    return isinstance(runnable, BaseChatModel)


@dataclass(frozen=True)
class _Model(ModelTarget):
    runnable: Runnable[Any, Any]

    def _own_tool_names(self) -> Names:
        return _bound_tool_names(self.runnable)

    def exchange(self, history: History, tools: Sequence[Tool], run: Run) -> Exchange:
        runnable = _with_tools(self.runnable, tools, {}) if tools else self.runnable
        return _Exchange(runnable, to_messages(history.messages), dict(run.options))


def _bound_tool_names(runnable: Any) -> Names:
    if isinstance(runnable, RunnableBindingBase):
        return all_of([names_in_options(runnable.kwargs), _bound_tool_names(runnable.bound)])
    if isinstance(runnable, RunnableWithFallbacks):
        return all_of(map(_bound_tool_names, runnable.runnables))
    return all_of([names_in_options(vars(runnable)), names_in_options(getattr(runnable, "model_kwargs", None) or {})])


def _with_tools(runnable: Any, tools: Sequence[Tool], bound: dict[str, Any]) -> Any:
    """The same wrappers around models that also have `tools`. `bound` holds the outer wrappers' keywords."""
    if isinstance(runnable, RunnableBindingBase):
        inner = _with_tools(runnable.bound, tools, {**runnable.kwargs, **bound})
        return runnable.model_copy(update={"bound": inner, "kwargs": {}})
    if isinstance(runnable, RunnableWithFallbacks):
        first, *others = (_with_tools(each, tools, bound) for each in runnable.runnables)
        return runnable.model_copy(update={"runnable": first, "fallbacks": others})
    names = {tool.name for tool in tools}
    own = [each for each in bound.get("tools", ()) if _name(each) not in names]
    try:
        model = runnable.bind_tools([*own, *map(tool_dict, tools)])
    except NotImplementedError:
        raise TargetError(f"{type(runnable).__name__} takes no tools. Use a model with 'bind_tools'.") from None
    return model.bind(**{key: value for key, value in bound.items() if key != "tools"})


def _name(tool: Any) -> object:
    match tool:
        case {"function": {"name": name}} | {"name": name}:
            return name
    return None


@dataclass(frozen=True, slots=True)
class _Exchange:
    runnable: Runnable[Any, Any]
    messages: list[BaseMessage]
    keywords: dict[str, Any]

    async def ask(self) -> Reply:
        message = await self.runnable.ainvoke(list(self.messages), **self.keywords)
        self.messages.append(message)
        return reply_of(message)

    def answer(self, calls: Sequence[ToolCall]) -> None:
        self.messages.extend(map(_result, calls))


def to_messages(conversation: Sequence[Message]) -> list[BaseMessage]:
    """Converts to LangChain's messages. Each gets an id, so that a graph's new messages can be recognised."""
    messages: list[BaseMessage] = []
    for message in with_complete_calls(conversation):
        if calls := message.tool_calls:
            messages += [_request(calls), *map(_result, calls)]
        if message.content or not calls:
            kind = {"system": SystemMessage, "user": HumanMessage, "assistant": AIMessage}[message.role]
            messages.append(kind(content=to_dicts([message])[-1]["content"]))
    for each in messages:
        each.id = str(uuid4())
    return messages


def _request(calls: Sequence[ToolCall]) -> AIMessage:
    written = [{"name": call.name, "args": plain(call.arguments), "id": call.id} for call in calls]
    invalid = [each | {"args": as_text(each["args"])} for each in written if not isinstance(each["args"], dict)]
    valid = [each for each in written if isinstance(each["args"], dict)]
    return AIMessage("", tool_calls=valid, invalid_tool_calls=invalid)


def _result(call: ToolCall) -> ToolMessage:
    return ToolMessage(as_text(call.result), tool_call_id=call.id or "", name=call.name)


def usage_of(message: object) -> Usage | None:
    return read_usage(getattr(message, "usage_metadata", None))


def reply_of(message: AIMessage) -> Reply:
    """Converts one message of a model to a reply, with its calls, usage and ending."""
    return ended_like(message, content_of(message))


def content_of(message: AIMessage) -> Reply:
    """What a message says, whatever its reason to stop. An agent may have recovered from a request that failed."""
    written: list[Any] = [*message.tool_calls, *message.invalid_tool_calls]
    calls = [ToolCall(each["name"] or "", each["args"], id=each["id"]) for each in written]
    reply = Reply(str(message.text) or (None if calls else ""), tool_calls=calls, usage=usage_of(message))
    blocks = [block for block in message.content if isinstance(block, dict)]
    if refusal := joined(each.get("refusal") or None for each in (message.additional_kwargs, *blocks)):
        return replace(reply, text=joined([reply.text or None, refusal]), ending="refused")
    return reply


def ended_like(message: AIMessage, reply: Reply) -> Reply:
    """Gives `reply` the ending of `message`. Raises `TargetError` if the model failed, or its reason is unknown."""
    details = message.response_metadata
    reasons = [
        details.get("normalized_finish_reason"),
        next(filter(None, map(details.get, _REASON_KEYS)), None),
        (details.get("incomplete_details") or {}).get("reason"),
    ]
    if reply.ending == "refused":
        return reply
    # When two chunks of a stream both give the reason, LangChain joins them, as in "stopstop".
    reply = with_ending(reply, *(_REPEATED.sub(r"\1", each) if isinstance(each, str) else each for each in reasons))
    return replace(reply, text=reply.text or None) if reply.ending == "refused" else reply
