"""Bare models, and the loop that runs their tool calls until they answer."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, nullcontext
from dataclasses import replace
from typing import Any, Protocol

from msgspec import Struct

from cueline.model.messages import Input, Message, Reply, ToolCall, as_message
from cueline.model.target import BuiltInTarget, Run, Session, canned_names
from cueline.model.tools import Tool, Toolbox, ToolError
from cueline.support.errors import TargetError, UsageError
from cueline.support.plain import plain
from cueline.targets.history import History
from cueline.targets.lifetime import Connected, Wrapper
from cueline.targets.models.tool_aliases import ToolAliases
from cueline.targets.python.functions_as_tools import as_tool
from cueline.targets.reply_parts import total_usage
from cueline.targets.tool_names import Names, all_of, names_in_options

_MAX_STEPS = 10


class Exchange(Protocol):
    """The requests of one turn. It keeps the model's own messages, which some providers want back unchanged."""

    async def ask(self) -> Reply:
        """Make one request. `tool_calls` lists the calls that the model asks for, and is never `None`."""

    def answer(self, calls: Sequence[ToolCall]) -> None:
        """Add the last reply's calls, now with their results, to what the next request sends."""


class ModelTarget(BuiltInTarget, ABC):
    """A model that runs no tools by itself. A subclass that holds connections is also an async context manager."""

    @abstractmethod
    def exchange(self, history: History, tools: Sequence[Tool], run: Run) -> Exchange:
        """Prepares the requests of one turn. `history` ends with the new input."""

    def session(self, run: Run) -> AbstractAsyncContextManager[Session]:
        """Starts a conversation in which the model can call the scenario's canned tools."""
        return _session(self, (), _MAX_STEPS, run)

    def _own_tool_names(self) -> Names:
        """The names of the tools that the model object was created with."""
        return frozenset()

    def _tool_names(self, run: Run, given: Sequence[Tool] = ()) -> Names:
        offered = [self._own_tool_names(), names_in_options(run.options), canned_names(run)]
        # If no tool is offered, the URL may belong to an agent with its own tools, so the list is unknown.
        return all_of([*offered, [tool.name for tool in given]]) or None


class ToolLoop(Connected[None], BuiltInTarget):
    """`model` with `tools`: functions and MCP servers. A scenario's canned tools replace those of the same name."""

    def __init__(
        self, model: object, tools: Sequence[Callable[..., Any] | Tool | Toolbox] = (), *, max_steps: int = _MAX_STEPS
    ) -> None:
        from cueline.targets.adapt import as_target  # It imports this module, through the adapters.

        if not isinstance(target := as_target(model), ModelTarget):
            raise UsageError("only a bare model can be given tools. An agent or a function runs its own.")
        if max_steps < 1:
            raise UsageError(f"'max_steps' must be 1 or more, not {max_steps}.")
        self._model = target
        self._max_steps = max_steps
        self._toolboxes = [each for each in tools if isinstance(each, Toolbox)]
        self._functions = [as_tool(each) for each in tools if not isinstance(each, Toolbox)]
        self._tools: list[Tool] = []

    async def _connect(self, stack: AsyncExitStack) -> None:
        await stack.enter_async_context(Wrapper(self._model, *self._toolboxes))
        self._tools = self._functions + [tool for box in self._toolboxes for tool in await box.tools()]
        if twice := [name for name, count in Counter(tool.name for tool in self._tools).items() if count > 1]:
            raise UsageError(f"two tools are named '{twice[0]}', so a call could mean either. Remove one.")

    def session(self, run: Run) -> AbstractAsyncContextManager[Session]:
        """Starts a conversation. In each turn, tools run until the model answers, for at most `max_steps` steps."""
        return _session(self._model, self._tools, self._max_steps, run)

    def _tool_names(self, run: Run) -> Names:
        return self._model._tool_names(run, self._tools)


def _session(
    model: ModelTarget, tools: Sequence[Tool], max_steps: int, run: Run
) -> AbstractAsyncContextManager[Session]:
    by_name = {tool.name: tool for tool in (*tools, *map(as_tool, run.tools))}
    aliases = ToolAliases(by_name, [*(model._own_tool_names() or ()), *(names_in_options(run.options) or ())])
    offered = list(map(aliases.tool, by_name.values()))
    return nullcontext(_LoopSession(model, by_name, offered, aliases, max_steps, run, History()))


class _LoopSession(Struct, frozen=True):
    model: ModelTarget
    tools: Mapping[str, Tool]
    offered: Sequence[Tool]
    """`tools` as the model is told of them."""
    aliases: ToolAliases
    max_steps: int
    run: Run
    history: History

    async def send(self, input: Input, history: Sequence[Message]) -> Reply:
        self.history.update(self.aliases.messages([*history, as_message(input)]))
        run = self.run
        if choice := run.options.get("tool_choice"):
            run = replace(run, options=run.options | {"tool_choice": self.aliases.choice(choice)})
        exchange = self.model.exchange(self.history, self.offered, run)
        steps: list[Reply] = []
        while len(steps) < self.max_steps:
            reply = await exchange.ask()
            if reply.tool_calls:
                reply = replace(reply, tool_calls=self.aliases.real_calls(reply.tool_calls))
            # The arguments of a reply that was cut off may be incomplete.
            if not reply.tool_calls or reply.ending:
                return _combined([*steps, reply])
            calls = [await self._with_result(call) for call in reply.tool_calls]
            steps.append(replace(reply, tool_calls=calls))
            if not all(call.has_result for call in calls):
                return _combined(steps)
            exchange.answer(self.aliases.calls(calls))
        names = ", ".join(call.name for step in steps for call in step.tool_calls or ())
        raise TargetError(f"the model still called tools after {self.max_steps} steps: {names}. Raise 'max_steps'.")

    async def _with_result(self, call: ToolCall) -> ToolCall:
        if (tool := self.tools.get(call.name)) is None or tool.run is None:
            return call
        try:
            if not isinstance(call.arguments, Mapping):
                raise ToolError("the arguments are not a JSON object")
            return replace(call, result=plain(await tool.run(plain(call.arguments))))
        except ToolError as error:
            return replace(call, result={"error": str(error)})


def _combined(steps: Sequence[Reply]) -> Reply:
    """What the model says before a call is shown to the user too, so it is part of the reply."""
    if len(steps) == 1:
        return steps[0]
    texts = [step.text for step in steps if step.text]
    return replace(
        steps[-1],
        text="\n".join(texts) if texts else steps[-1].text,
        tool_calls=[call for step in steps for call in step.tool_calls or ()],
        usage=total_usage(step.usage for step in steps),
        first_token=next((step.first_token for step in steps if step.first_token is not None), None),
    )
