"""Lists the tools of an agent of Microsoft Agent Framework."""

import inspect
from collections.abc import Iterator, Mapping
from typing import Any

import agent_framework as af

from cueline.targets.tool_names import Names, all_of, name_of_function_tool, names_in_options


def tool_names(agent: object, options: Mapping[str, Any]) -> Names:
    """Those of `agent`, and of the agents that it uses as tools."""
    return all_of([names_in_options(options), *_names_under(agent, set())])


def agent_behind(tool: af.FunctionTool) -> Any:
    """The agent whose `as_tool` made this tool, or `None`. No public attribute links them, but the closure does."""
    if not inspect.isfunction(tool.func) or not tool.func.__qualname__.startswith("BaseAgent.as_tool."):
        return None
    return inspect.getclosurevars(tool.func).nonlocals.get("self")


def _names_under(agent: Any, seen: set[int]) -> Iterator[Names]:
    if id(agent) in seen:
        return
    seen.add(id(agent))
    if type(agent) is not af.Agent or _may_gain_tools(agent):
        yield None
        return
    options = dict(agent.default_options)
    tools = list(options.pop("tools", None) or ())
    yield names_in_options(options)
    for tool in tools:
        if not isinstance(tool, af.FunctionTool):
            yield None
        elif (inner := agent_behind(tool)) is not None:
            yield frozenset([tool.name])
            yield from _names_under(inner, seen)
        else:
            yield frozenset([tool.name]) if tool.func is None else name_of_function_tool(tool.name, tool.func)


def _may_gain_tools(agent: Any) -> bool:
    """Middleware and context providers can add tools to a run, and an MCP server can change its list."""
    has_providers = any(not isinstance(each, af.HistoryProvider) for each in agent.context_providers)
    middleware = [*(agent.middleware or ())]
    for kind in ("chat_middleware", "function_middleware"):
        middleware += getattr(agent.client, kind, None) or ()
    # While a sub-agent runs, cueline's own recorder is among its middleware.
    has_middleware = any(not type(each).__module__.startswith("cueline.") for each in middleware)
    return bool(agent.mcp_tools) or has_providers or has_middleware
