"""pydantic-ai's agents and models."""

import inspect
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, cast

from pydantic_ai import Agent, DeferredToolRequests, FunctionToolset, capture_run_messages
from pydantic_ai import messages as ai
from pydantic_ai.agent import AbstractAgent
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.direct import model_request
from pydantic_ai.exceptions import ContentFilterError, OutputTokenLimitExceeded, ToolFailed
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import is_output_tool_part
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from cueline.model.messages import Image, Input, Message, Reply, ToolCall, Usage, as_message
from cueline.model.target import BuiltInTarget, Run, Session, Target
from cueline.model.tools import Tool, ToolError
from cueline.support.errors import TargetError
from cueline.support.plain import plain
from cueline.targets.endings import with_ending
from cueline.targets.frameworks.conversions import as_declared, with_complete_calls
from cueline.targets.history import History
from cueline.targets.models.openai_messages import as_text
from cueline.targets.models.tool_loop import Exchange, ModelTarget
from cueline.targets.reply_parts import counted, joined, total_usage, with_nested
from cueline.targets.tool_names import Names, all_of, name_of_function_tool, names_in_options


def adapt(obj: object) -> Target | None:
    if isinstance(obj, AbstractAgent):
        return _Agent(obj)
    return _Model(obj) if isinstance(obj, Model) else None


@dataclass(frozen=True)
class _Agent(BuiltInTarget):
    agent: AbstractAgent[Any, Any]

    @asynccontextmanager
    async def session(self, run: Run) -> AsyncIterator[Session]:
        yield _AgentSession(self.agent, as_declared(run.context, self.agent.deps_type), _settings(run))

    def _tool_names(self, run: Run) -> Names:
        agent = self.agent
        if not isinstance(agent, Agent) or callable(agent.model_settings) or _has_output_function(agent.output_type):
            return None
        capabilities: list[object] = []
        agent.root_capability.apply(capabilities.append)
        # Any capability can add tools, including those that the provider runs. Every agent has these two.
        if any(type(each).__name__ not in ("ToolSearch", "PendingMessageDrainCapability") for each in capabilities):
            return None
        options = (run.options, agent.model_settings, getattr(agent.model, "settings", None))
        return all_of([*(names_in_options(each or {}) for each in options), *map(_names_in, agent.toolsets)])


def _has_output_function(output: object) -> bool:
    """Such a function is the library's way to hand over to another agent."""
    if isinstance(output, list | tuple):
        return any(map(_has_output_function, output))
    if not isinstance(output, type) and type(output).__module__.startswith("pydantic_ai"):
        return _has_output_function([getattr(output, name, None) for name in ("output", "outputs", "output_function")])
    return inspect.isroutine(output)


def _names_in(toolset: object) -> Names:
    """Other toolsets, such as MCP servers, are asked for their tools anew at each step."""
    if not isinstance(toolset, FunctionToolset) or type(toolset).get_tools is not FunctionToolset.get_tools:
        return None
    return all_of(
        None if tool.prepare or tool.defer_loading else name_of_function_tool(name, tool.function)
        for name, tool in toolset.tools.items()
    )


@dataclass(slots=True)
class _AgentSession:
    agent: AbstractAgent[Any, Any]
    deps: Any
    settings: ModelSettings | None
    waiting: bool = False

    async def send(self, input: Input, history: Sequence[Message]) -> Reply:
        if self.waiting:
            raise TargetError("the agent waits for a deferred tool call, which no input can answer. End the scenario.")
        prompt = _content(as_message(input))
        earlier = await self._with_system_prompt(_messages(history), prompt)
        log, recorder = _Log(), _CallRecorder()
        try:
            result = await self.agent.run(
                prompt,
                message_history=earlier,
                deps=self.deps,
                model_settings=self.settings,
                capabilities=[_TellsToolErrors(), log, recorder],
            )
        except (ContentFilterError, OutputTokenLimitExceeded):
            reply = recorder.completed(_reply(log.messages(), self.agent.model))
            if reply.ending is None:
                raise
            return reply
        new = log.messages()
        reply = recorder.completed(_reply(new, self.agent.model))
        if reply.usage is not None:
            # Unlike the messages, this has the requests of agents that tools delegated to.
            total = Usage(result.usage.input_tokens, result.usage.output_tokens)
            reply = replace(reply, usage=None if result.usage.unmeasured_requests else total)
        self.waiting = isinstance(result.output, DeferredToolRequests)
        if self.waiting or reply.ending == "filtered":
            return reply
        # Structured output is sent as a tool call, whose name has no public accessor.
        calls = [call for call in reply.tool_calls or () if call.name != result._output_tool_name]
        if isinstance(result.output, str):
            before = [each.text for each in new if isinstance(each, ai.ModelResponse)][:-1]
            return replace(reply, text=joined([*before, result.output]), tool_calls=calls)
        return replace(reply, text=None if result.output is None else as_text(plain(result.output)), tool_calls=calls)

    async def _with_system_prompt(self, earlier: list[ai.ModelMessage], prompt: Any) -> list[ai.ModelMessage]:
        """The library adds the agent's system prompt only to an empty history."""
        if not earlier:
            return earlier
        parts = await self.agent.system_prompt_parts(deps=self.deps, message_history=earlier, prompt=prompt)
        return [ai.ModelRequest(parts), *earlier] if parts else earlier


class _TellsToolErrors(AbstractCapability[Any]):
    """A canned tool's `error` is meant for the model, and would otherwise end the run."""

    async def on_tool_execute_error(self, ctx: Any, *, error: Exception, **_: Any) -> Any:
        raise ToolFailed(str(error)) if isinstance(error, ToolError) else error


@dataclass
class _Log(AbstractCapability[Any]):
    """Keeps the run's messages as they first were. In `new_messages()`, history processors have rewritten them."""

    kept: list[ai.ModelMessage] = field(default_factory=list)
    live: list[ai.ModelMessage] = field(default_factory=list)
    """The library's own list, which it changes in place."""
    processed: list[ai.ModelMessage] = field(default_factory=list)
    """What that held once the processors had last run."""

    def get_ordering(self) -> CapabilityOrdering:
        return CapabilityOrdering(position="outermost")

    async def wrap_model_request(self, ctx: Any, *, request_context: Any, handler: Any) -> Any:
        self.live = ctx.messages
        self.kept = self.messages()
        try:
            return await handler(request_context)
        finally:
            self.processed = list(self.live)

    def messages(self) -> list[ai.ModelMessage]:
        # Not by identity, since a tool may replace messages with copies.
        old = Counter((each.kind, each.timestamp) for each in self.processed)
        messages = list(self.kept)
        for each in self.live:
            old[each.kind, each.timestamp] -= 1
            # The hand-built history belongs to no run.
            if old[each.kind, each.timestamp] < 0 and each.run_id is not None:
                # A processor may later change a part in place.
                messages.append(replace(cast(Any, each), parts=list(map(copy, each.parts))))
        return messages


@dataclass
class _CallRecorder(AbstractCapability[Any]):
    """Sees the calls of the agent that a tool or an output function runs. The library captures only the first run."""

    ran: list[tuple[str | None, list[ai.ModelMessage]]] = field(default_factory=list)

    async def wrap_tool_execute(self, ctx: Any, *, args: Any, handler: Any, **_: Any) -> Any:
        with capture_run_messages() as messages:
            self.ran.append((ctx.tool_call_id, messages))
            return await handler(args)

    async def wrap_output_process(self, ctx: Any, *, output: Any, handler: Any, **_: Any) -> Any:
        return await self.wrap_tool_execute(ctx, args=output, handler=handler)

    def completed(self, reply: Reply) -> Reply:
        nested_calls = [(id, _nested_calls(messages)) for id, messages in self.ran]
        return replace(reply, tool_calls=with_nested(reply.tool_calls or (), nested_calls))


def _nested_calls(messages: Sequence[ai.ModelMessage]) -> list[ToolCall]:
    """Without those of the history that the run was given, and without its structured output."""
    own = [each for each in messages if each.run_id == messages[-1].run_id]
    outputs = {part.tool_name for each in own for part in each.parts if is_output_tool_part(part)}
    return [call for call in _calls(own) if call.name not in outputs]


@dataclass(frozen=True)
class _Model(ModelTarget):
    model: Model

    def _own_tool_names(self) -> Names:
        return names_in_options(self.model.settings or {})

    def exchange(self, history: History, tools: Sequence[Tool], run: Run) -> Exchange:
        definitions = [
            ToolDefinition(name=tool.name, description=tool.description, parameters_json_schema=plain(tool.parameters))
            for tool in tools
        ]
        parameters = ModelRequestParameters(function_tools=definitions)
        return _Exchange(self.model, _messages(history.messages), parameters, _settings(run))


@dataclass(frozen=True, slots=True)
class _Exchange:
    model: Model
    messages: list[ai.ModelMessage]
    parameters: ModelRequestParameters
    settings: ModelSettings | None

    async def ask(self) -> Reply:
        response = await model_request(
            self.model, list(self.messages), model_settings=self.settings, model_request_parameters=self.parameters
        )
        self.messages.append(response)
        return _reply([response], self.model)

    def answer(self, calls: Sequence[ToolCall]) -> None:
        self.messages.append(_results(calls))


def _settings(run: Run) -> ModelSettings | None:
    return cast(ModelSettings, dict(run.options)) or None


def _messages(conversation: Sequence[Message]) -> list[ai.ModelMessage]:
    messages: list[ai.ModelMessage] = []
    for message in with_complete_calls(conversation):
        if calls := message.tool_calls:
            parts = [ai.ToolCallPart(call.name, as_text(call.arguments), str(call.id)) for call in calls]
            messages += [ai.ModelResponse(parts), _results(calls)]
        if message.role == "system":
            messages.append(ai.ModelRequest([ai.SystemPromptPart(message.text)]))
        elif message.role == "user":
            messages.append(ai.ModelRequest([ai.UserPromptPart(_content(message))]))
        elif message.text or not calls:
            messages.append(ai.ModelResponse([ai.TextPart(message.text)]))
    return messages


def _results(calls: Sequence[ToolCall]) -> ai.ModelRequest:
    return ai.ModelRequest([ai.ToolReturnPart(call.name, plain(call.result), str(call.id)) for call in calls])


def _content(message: Message) -> str | list[ai.UserContent]:
    if isinstance(message.content, str):
        return message.content
    return [part if isinstance(part, str) else _image(part) for part in message.content]


def _image(image: Image) -> ai.UserContent:
    return ai.BinaryContent.from_data_uri(image.url) if image.url.startswith("data:") else ai.ImageUrl(image.url)


def _reply(messages: Sequence[ai.ModelMessage], model: object) -> Reply:
    responses = [each for each in messages if isinstance(each, ai.ModelResponse)]
    usage = total_usage(_usage(each, model) for each in responses)
    reply = Reply(joined(each.text for each in responses), tool_calls=_calls(messages), usage=usage)
    match responses[-1:]:
        case [ai.ModelResponse(provider_details={"refusal": str(refusal)})]:
            return replace(reply, text=joined([reply.text, refusal]), ending="refused")
        case [last]:
            return with_ending(reply, last.finish_reason, (last.provider_details or {}).get("finish_reason"))
    return reply


def _usage(response: ai.ModelResponse, model: object) -> Usage | None:
    """`TestModel` and `FunctionModel` make their numbers up."""
    systems = (getattr(model, "system", None), response.provider_name, (response.model_name or "").partition(":")[0])
    if "test" in systems[:2] or "function" in systems:
        return None
    return counted(response.usage.input_tokens, response.usage.output_tokens)


def _calls(messages: Sequence[ai.ModelMessage]) -> list[ToolCall]:
    calls: list[ToolCall] = []
    unanswered: dict[str, int] = {}
    for message in messages:
        for part in message.parts:
            if isinstance(part, ai.BaseToolCallPart):
                unanswered[part.tool_call_id] = len(calls)
                calls.append(ToolCall(part.tool_name, part.args, id=part.tool_call_id))
            elif isinstance(part, ai.BaseToolReturnPart) and part.tool_call_id in unanswered:
                position = unanswered.pop(part.tool_call_id)
                result = part.content if part.outcome == "success" else {"error": part.content}
                calls[position] = replace(calls[position], result=result)
    return calls
