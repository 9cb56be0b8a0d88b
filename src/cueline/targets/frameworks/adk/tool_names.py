"""Lists the tools of an ADK agent, and of the agents under it."""

import inspect
from collections.abc import Iterator
from typing import Any

from google.adk.agents import LlmAgent
from google.adk.tools import FunctionTool
from google.adk.tools.agent_tool import AgentTool

from cueline.targets.tool_names import Names, all_of, name_of_function_tool

_WORKFLOW_AGENTS = ("SequentialAgent", "ParallelAgent", "LoopAgent")


def names_under(root: object) -> Names:
    """`None` if the list may be incomplete."""
    return all_of(map(_names_of, _agents_under(root)))


def has_remote_agent(root: object) -> bool:
    """By name, since importing the class needs a2a-sdk."""
    return any(kind.__name__ == "RemoteA2aAgent" for agent in _agents_under(root) for kind in type(agent).__mro__)


def _agents_under(root: object) -> Iterator[Any]:
    waiting, seen = [root], set()
    while waiting:
        if id(agent := waiting.pop()) not in seen:
            seen.add(id(agent))
            yield agent
            waiting += getattr(agent, "sub_agents", ())
            waiting += [tool.agent for tool in getattr(agent, "tools", ()) if isinstance(tool, AgentTool)]
            waiting += getattr(getattr(agent, "graph", None), "nodes", ())


def _names_of(agent: Any) -> Names:
    if type(agent) is not LlmAgent:
        is_built_in = type(agent).__module__.startswith("google.adk.") and type(agent).__name__ in _WORKFLOW_AGENTS
        return frozenset() if is_built_in else None
    # Each of these can add a tool to a request.
    if agent.before_model_callback or agent.code_executor or agent.output_schema or agent.mode == "task":
        return None
    return all_of([["transfer_to_agent"] if agent.sub_agents else [], *map(_name_of, agent.tools)])


def _name_of(tool: Any) -> Names:
    if isinstance(tool, AgentTool):
        return frozenset([tool.name])
    if type(tool) is FunctionTool and not tool._require_confirmation:
        return name_of_function_tool(tool.name, tool.func)
    return name_of_function_tool(tool.__name__, tool) if inspect.isroutine(tool) else None
