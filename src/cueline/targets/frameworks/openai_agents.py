"""Agents of the OpenAI Agents SDK."""

from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, fields, replace
from typing import Any, get_args

from agents import Agent, FunctionTool, Handoff, ItemHelpers, ModelSettings, RunConfig, RunHooks, Runner, RunResult
from agents.exceptions import ModelBehaviorError, ModelRefusalError, RunErrorDetails
from agents.items import (
    HandoffCallItem,
    HandoffOutputItem,
    MessageOutputItem,
    RunItem,
    ToolCallItem,
    ToolCallOutputItem,
)
from agents.run import CallModelData, ModelInputData
from agents.tool_context import ToolContext

from cueline.model.messages import Image, Input, Message, Reply, ToolCall, Usage, as_message
from cueline.model.target import BuiltInTarget, Run, Session, Target
from cueline.support.errors import TargetError
from cueline.support.plain import plain
from cueline.targets.frameworks.conversions import as_declared, with_complete_calls
from cueline.targets.history import History
from cueline.targets.models.openai_messages import as_text, read_usage
from cueline.targets.reply_parts import give_result, joined, total_usage, with_nested
from cueline.targets.tool_names import Names, all_of, name_of_function_tool, names_in_options

# Only the SDK's error text shows the difference. It even reports a content filter as a refusal.
_FILTERED = ("Response withheld by the provider's content filter", "reason='content_filter'")
_CUT_OFF = ("finish_reason='length'", "reason='max_output_tokens'")


def adapt(obj: object) -> Target | None:
    return _Agent(obj) if isinstance(obj, Agent) else None


@dataclass(frozen=True)
class _Agent(BuiltInTarget):
    agent: Agent[Any]

    @asynccontextmanager
    async def session(self, run: Run) -> AsyncIterator[Session]:
        config = RunConfig(tracing_disabled=True, model_settings=_settings(run.options))
        yield _AgentSession(self.agent, as_declared(run.context, _context_type(self.agent)), config, History())

    def _tool_names(self, run: Run) -> Names:
        return all_of([names_in_options(run.options), *_names_under(self.agent, set())])


def _names_under(agent: Any, seen: set[int]) -> Iterator[Names]:
    """The tools of `agent`, and of all the agents that it hands over to or uses as tools."""
    if id(agent) in seen:
        return
    seen.add(id(agent))
    # A stored prompt can have tools, and a subclass can make its own.
    is_plain = isinstance(agent, Agent) and type(agent).get_all_tools is Agent.get_all_tools
    if not is_plain or agent.mcp_servers or agent.prompt:
        yield None
        return
    yield names_in_options(vars(agent.model_settings))
    # The links from a tool and from a handoff to their agent have no public accessor.
    for tool in agent.tools:
        if not isinstance(tool, FunctionTool):
            yield None
        elif getattr(tool, "_is_agent_tool", False):
            yield frozenset([tool.name])
            yield from _names_under(getattr(tool, "_agent_instance", None), seen)
        else:
            yield name_of_function_tool(tool.name, getattr(tool, "__wrapped__", tool.on_invoke_tool))
    for each in agent.handoffs:
        if isinstance(each, Handoff):
            yield frozenset([each.tool_name])
            reference = getattr(each, "_agent_ref", None)
            yield from _names_under(reference and reference(), seen)
        else:
            yield frozenset([Handoff.default_tool_name(each)])
            yield from _names_under(each, seen)


def _context_type(agent: Agent[Any]) -> Any:
    """The `T` of `Agent[T](...)`, or of a class that inherits `Agent[T]`."""
    aliases = (getattr(agent, "__orig_class__", None), *getattr(type(agent), "__orig_bases__", ()))
    return next((kind for alias in aliases for kind in get_args(alias)), None)


def _settings(options: dict[str, Any]) -> ModelSettings:
    known = {each.name for each in fields(ModelSettings)}
    settings = {name: value for name, value in options.items() if name in known}
    if others := {name: value for name, value in options.items() if name not in known}:
        settings["extra_args"] = settings.get("extra_args", {}) | others
    return ModelSettings(**settings)


@dataclass(slots=True)
class _AgentSession:
    agent: Agent[Any]
    """The one that answers next, which a handoff changes."""
    context: Any
    config: RunConfig
    history: History
    waiting: bool = False

    async def send(self, input: Input, history: Sequence[Message]) -> Reply:
        if self.waiting:
            raise TargetError("the agent waits for a tool's approval, which no input can give. End the scenario.")
        items = self.history.update([*history, as_message(input)]).copied(_items)
        recorder = _CallRecorder()
        try:
            result = await Runner.run(self.agent, items, context=self.context, run_config=self.config, hooks=recorder)
        except (ModelRefusalError, ModelBehaviorError) as error:
            if error.run_data is None:
                raise
            # The last request may be missing from what the error carries, so a sum would be too small.
            reply = replace(self._finish(error.run_data, recorder), usage=None)
            if any(words in str(error) for words in _FILTERED):
                return replace(reply, text=None, ending="filtered")
            if isinstance(error, ModelRefusalError):
                return replace(reply, text=joined([reply.text, error.refusal]), ending="refused")
            if any(words in str(error) for words in _CUT_OFF):
                return replace(reply, ending="cut_off")
            raise
        reply, output = self._finish(result, recorder), result.final_output
        self.waiting = bool(result.interruptions)
        if output is None:
            return reply
        if not isinstance(output, str):
            return replace(reply, text=as_text(plain(output)))
        # A tool's result can be the final output, which no message holds.
        return reply if (reply.text or "").endswith(output) else replace(reply, text=joined([reply.text, output]))

    def _finish(self, outcome: RunResult | RunErrorDetails, recorder: "_CallRecorder") -> Reply:
        self.agent = outcome.last_agent
        messages = [item for item in outcome.new_items if isinstance(item, MessageOutputItem)]
        usage = total_usage(_usage(each.usage) for each in outcome.raw_responses)
        # Unlike the responses, this has the requests of agents that serve as tools.
        total = outcome.context_wrapper.usage
        return Reply(
            joined(map(ItemHelpers.text_message_output, messages)),
            tool_calls=with_nested(_calls(outcome.new_items), recorder.nested_calls()),
            usage=usage and _usage(total),
        )


def _usage(counts: Any) -> Usage | None:
    return read_usage({name: getattr(counts, name) for name in ("input_tokens", "output_tokens", "total_tokens")})


class _CallRecorder(RunHooks[Any]):
    """Sees the calls of agents that serve as tools. They inherit no hooks, but do inherit their call's run config."""

    def __init__(self) -> None:
        self._ran: list[tuple[str, _Requests]] = []

    async def on_tool_start(self, context: Any, agent: Any, tool: Any) -> None:
        if isinstance(context, ToolContext) and context.run_config is not None:
            requests = _Requests()
            self._ran.append((context.tool_call_id, requests))
            context.run_config = replace(context.run_config, call_model_input_filter=requests.note)

    def nested_calls(self) -> list[tuple[str, list[ToolCall]]]:
        return [(id, requests.calls()) for id, requests in self._ran]


class _Requests:
    """The model requests made inside one tool call. Their calls are read from what each next request adds."""

    def __init__(self) -> None:
        self._steps: list[tuple[list[Any], list[Any]]] = []

    def note(self, data: CallModelData[Any]) -> ModelInputData:
        items = plain(data.model_data.input)
        # A request does not name its run, and those of deeper agents come in between.
        earlier = [(sent, added) for sent, added in reversed(self._steps) if not added and sent == items[: len(sent)]]
        if earlier:
            sent, added = max(earlier, key=lambda step: len(step[0]))
            added += items[len(sent) :]
        self._steps.append((items, []))
        return data.model_data

    def calls(self) -> list[ToolCall]:
        calls: list[ToolCall] = []
        for raw in (raw for _, added in self._steps for raw in added):
            if raw.get("type", "").endswith("_call"):
                calls.append(_call(raw))
            elif raw.get("type", "").endswith("_output"):
                give_result(calls, _id(raw), raw.get("output"))
        return calls


def _items(conversation: Sequence[Message], _: object) -> Iterator[Any]:
    for message in with_complete_calls(conversation):
        for call in message.tool_calls:
            yield {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": as_text(call.arguments)}
        for call in message.tool_calls:
            yield {"type": "function_call_output", "call_id": call.id, "output": as_text(call.result)}
        if message.content or not message.tool_calls:
            content = message.content if isinstance(message.content, str) else list(map(_part, message.content))
            yield {"role": message.role, "content": content}


def _part(part: str | Image) -> dict[str, str]:
    if isinstance(part, str):
        return {"type": "input_text", "text": part}
    return {"type": "input_image", "image_url": part.url, "detail": "auto"}


def _calls(items: Sequence[RunItem]) -> list[ToolCall]:
    calls: list[ToolCall] = []
    for item in items:
        if isinstance(item, ToolCallItem | HandoffCallItem):
            calls.append(_call(plain(item.raw_item)))
        elif isinstance(item, ToolCallOutputItem | HandoffOutputItem):
            raw = plain(item.raw_item)
            result = item.output if isinstance(item, ToolCallOutputItem) else raw.get("output")
            give_result(calls, _id(raw), result)
    return calls


def _call(raw: dict[str, Any]) -> ToolCall:
    # A hosted tool, such as web search, has a type in place of a name.
    name = raw.get("name") or raw["type"].removesuffix("_call")
    call = ToolCall(name, raw.get("arguments") or raw.get("action") or raw.get("input"), id=_id(raw))
    return call if raw.get("output") is None else replace(call, result=raw["output"])


def _id(raw: dict[str, Any]) -> str | None:
    return raw.get("call_id") or raw.get("id")
