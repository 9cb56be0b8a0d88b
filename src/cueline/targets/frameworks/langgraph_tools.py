"""Lists the tools of a graph that `create_agent` made. In any other graph, a node may use tools that nothing shows."""

from typing import Any

from langchain_core.tools import BaseTool, StructuredTool, Tool
from langgraph.prebuilt import ToolNode

from cueline.targets.tool_names import Names, all_of, may_run_agent, name_of_function_tool


def tool_names(graph: Any) -> Names:
    """The names in all the graph's nodes."""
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
