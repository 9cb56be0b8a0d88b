"""The agents, kernels, chat services and kernel functions of Semantic Kernel."""

from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from typing import Any

from semantic_kernel import Kernel
from semantic_kernel.agents import Agent, ChatCompletionAgent
from semantic_kernel.connectors.ai import FunctionChoiceBehavior
from semantic_kernel.connectors.ai.chat_completion_client_base import ChatCompletionClientBase
from semantic_kernel.connectors.ai.open_ai import OpenAIChatPromptExecutionSettings
from semantic_kernel.contents import ChatHistory, FunctionCallContent, FunctionResultContent
from semantic_kernel.functions import KernelFunction, KernelFunctionFromMethod, KernelParameterMetadata, kernel_function

from cueline.model.messages import Input, Message, Reply, ToolCall, as_message
from cueline.model.target import BuiltInTarget, Run, Session, Target
from cueline.model.tools import Tool
from cueline.support.errors import UsageError
from cueline.targets.frameworks.semantic_kernel.invocation import (
    kernel_arguments,
    retrying,
    retrying_kernel,
    selected_settings,
    with_options,
)
from cueline.targets.frameworks.semantic_kernel.kernel_function import KernelFunctionTarget
from cueline.targets.frameworks.semantic_kernel.messages import to_contents, to_reply
from cueline.targets.history import History
from cueline.targets.http.circuit_breaker import CircuitBreaker
from cueline.targets.models import provider_sdks as sdks
from cueline.targets.models.openai_messages import as_text, tool_dict
from cueline.targets.models.tool_loop import Exchange, ModelTarget
from cueline.targets.tool_names import Names, all_of, name_of_function_tool, names_in_options


def adapt(obj: object) -> Target | None:
    if isinstance(obj, ChatCompletionClientBase):
        return _Service(obj)
    if isinstance(obj, KernelFunction):
        return KernelFunctionTarget(obj)
    if isinstance(obj, Kernel):
        if not obj.get_services_by_type(ChatCompletionClientBase):
            raise UsageError("this kernel has no chat service. Add one, or test one of the kernel's functions.")
        return _Agent(ChatCompletionAgent(kernel=obj))
    return _Agent(obj) if isinstance(obj, Agent) else None


class _Agent(BuiltInTarget):
    def __init__(self, agent: Any) -> None:
        self._agent = agent
        self._breaker = CircuitBreaker()
        self.stateful = not isinstance(agent, ChatCompletionAgent)
        """The other kinds keep their thread with a service."""

    def _tool_names(self, run: Run) -> Names:
        agent, kernel = self._agent, self._agent.kernel
        # A service may hold more tools for the other kinds of agent, and a filter can add some.
        has_filters = kernel.function_invocation_filters or kernel.auto_function_invocation_filters
        if type(agent) is not ChatCompletionAgent or has_filters:
            return None
        functions = (each for plugin in kernel.plugins.values() for each in plugin.functions.values())
        names = (name_of_function_tool(each.name, getattr(each, "method", None)) for each in functions)
        return all_of([names_in_options(run.options), *names])

    @asynccontextmanager
    async def session(self, run: Run) -> AsyncIterator[Session]:
        agent = self._agent
        keywords: dict[str, Any] = {"arguments": kernel_arguments(run.context)}
        if self.stateful:
            sdks.retrying_clients(agent, run.retries)
            keywords |= run.options
        else:
            keywords["kernel"] = retrying_kernel(agent.kernel, run.retries)
            if run.options:
                # Settings passed to a call would be merged into the agent's own, and so reach every other run.
                settings = selected_settings(agent.kernel, None, agent.arguments, run.options)
                agent = agent.model_copy(update={"arguments": kernel_arguments(agent.arguments or {}, settings)})
        session = _AgentSession(agent, self._breaker, keywords, History())
        try:
            yield session
        finally:
            if session.thread is not None:
                await session.thread.delete()


@dataclass(slots=True)
class _AgentSession:
    agent: Any
    breaker: CircuitBreaker
    keywords: dict[str, Any]
    history: History
    thread: Any = None

    async def send(self, input: Input, history: Sequence[Message]) -> Reply:
        messages = to_contents(self.history.update([*history, as_message(input)]), _full_names(self.agent.kernel))
        if history:
            self.thread = None
        turn: list[Any] = []

        async def note(message: Any) -> None:
            if not any(message is each for each in turn):
                turn.append(message)

        async def ask() -> Reply:
            async for item in self.agent.invoke(
                messages=messages, thread=self.thread, on_intermediate_message=note, **self.keywords
            ):
                self.thread = item.thread
                await note(item.message)
            return to_reply(turn)

        reply = await sdks.guarded(self.breaker, ask)
        # An agent that lives with a service need not show the calls that it makes.
        shows_calls = reply.tool_calls or isinstance(self.agent, ChatCompletionAgent)
        return reply if shows_calls else replace(reply, tool_calls=None)


class _Service(ModelTarget):
    def __init__(self, service: Any) -> None:
        self._service = service
        self._breaker = CircuitBreaker()

    def exchange(self, history: History, tools: Sequence[Tool], run: Run) -> Exchange:
        service = retrying(self._service, run.retries)
        settings = with_options(service.get_prompt_execution_settings_class()(), run.options)
        kernel = None
        if tools and isinstance(settings, OpenAIChatPromptExecutionSettings):
            # Given directly, a schema stays whole. A kernel would keep only its properties.
            settings.tools = [*(settings.tools or ()), *map(tool_dict, tools)]
        elif tools:
            if not service.SUPPORTS_FUNCTION_CALLING:
                raise UsageError(f"a {type(service).__name__} cannot call tools. Remove them, or use another service.")
            settings.function_choice_behavior = FunctionChoiceBehavior.Auto(auto_invoke=False)
            kernel = _declaring(tools)
        exchange = _Exchange(service, ChatHistory(messages=to_contents(history, {})), settings, kernel)
        return sdks.GuardedExchange(self._breaker, exchange)


@dataclass(frozen=True, slots=True)
class _Exchange:
    service: Any
    history: Any
    settings: Any
    kernel: Any

    async def ask(self) -> Reply:
        choices = await self.service.get_chat_message_contents(self.history, self.settings, kernel=self.kernel)
        self.history.messages.extend(choices[:1])
        return to_reply(choices[:1], plugins=False)

    def answer(self, calls: Sequence[ToolCall]) -> None:
        requests = [item for item in self.history.messages[-1].items if isinstance(item, FunctionCallContent)]
        for request, call in zip(requests, calls, strict=True):
            result = FunctionResultContent.from_function_call_content_and_result(request, as_text(call.result))
            self.history.add_message(result.to_chat_message_content())


def _full_names(kernel: Any) -> dict[str, str]:
    functions = kernel.get_full_list_of_function_metadata()
    counts = Counter(each.name for each in functions)
    return {each.name: each.fully_qualified_name for each in functions if counts[each.name] == 1}


def _declaring(tools: Sequence[Tool]) -> Any:
    """A kernel from which a service describes `tools` in its provider's format. It never runs them."""
    kernel = Kernel()
    for tool in tools:
        if "$defs" in tool.parameters:
            raise UsageError(
                f"Semantic Kernel cannot describe the nested types of '{tool.name}'. Use plain parameters."
            )
        required = tool.parameters.get("required", ())
        parameters = [
            KernelParameterMetadata(name=name, schema_data=schema, is_required=name in required)
            for name, schema in tool.parameters.get("properties", {}).items()
        ]
        method = kernel_function(lambda: None, name=tool.name, description=tool.description)
        added = kernel.add_function("tools", KernelFunctionFromMethod(method, parameters=parameters))
        added.metadata.plugin_name = None  # The model is to see the bare name.
    return kernel
