"""Lists a target's tools. A list that may be incomplete is `None`, since a warning would call a real tool missing."""

import inspect
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType
from typing import Any

Names = frozenset[str] | None

# With these, the provider has tools that the request does not name.
_HOSTING_OPTIONS = ("mcp_servers", "web_search_options", "prompt", "container", "data_sources", "plugins")
# The methods by which the frameworks run an agent or a tool, or add a tool during a run.
_RUNNING_METHODS = frozenset(
    {"run", "arun", "run_sync", "run_stream", "run_stream_sync", "run_stream_events", "run_streamed", "iter"}
    | {"invoke", "ainvoke", "invoke_stream", "stream", "astream", "astream_events", "batch", "abatch"}
    | {"get_response", "run_async", "add_tools", "add_tool", "add_function", "add_plugin"}
)
_MOST_FUNCTIONS = 100


def all_of(parts: Iterable[Iterable[str] | None]) -> Names:
    """Returns the union of `parts`, or `None` if any part is unknown."""
    names: set[str] = set()
    for part in parts:
        if part is None:
            return None
        names.update(part)
    return frozenset(names)


def names_in_options(options: Mapping[str, Any]) -> Names:
    """The tools that a model's request parameters offer."""
    return all_of([_in_option(key, value) for key, value in options.items() if value is not None])


def _in_option(key: str, value: Any) -> Names:
    if key in ("tools", "functions") and isinstance(value, list | tuple):
        return all_of(map(_declared, value))
    if key in ("extra_body", "extra_args") and isinstance(value, Mapping):
        return names_in_options(value)
    return None if key in _HOSTING_OPTIONS or str(key).endswith("tools") else frozenset()


def _declared(tool: Any) -> list[str] | None:
    match tool:
        case {"function": {"name": str(name)}}:
            return [name]
        case {"name": str(name)} if tool.get("type", "function") in ("function", "custom"):
            return [name]
    return None


def name_of_function_tool(name: str, function: object) -> Names:
    """`name`, unless the tool's function looks as if it runs a sub-agent, whose tools cannot be listed."""
    return None if may_run_agent(function) else frozenset([name])


def may_run_agent(function: object) -> bool:
    """Guesses from the names in the function's code, and in the functions it uses. Returns `True` in doubt."""
    waiting = [function]
    seen: set[FunctionType] = set()
    while waiting:
        each = waiting.pop()
        owner = getattr(each, "__self__", None)
        while isinstance(each, partial) or inspect.ismethod(each):
            each = each.func if isinstance(each, partial) else each.__func__
        if not isinstance(each, FunctionType) or len(seen) > _MOST_FUNCTIONS:
            return True
        # Canned tools are cueline's own functions.
        if each in seen or each.__module__ == "cueline.model.tools":
            continue
        seen.add(each)
        names = set(_names_in(each.__code__))
        if names & _RUNNING_METHODS:
            return True
        waiting += _referred_to(each, names, owner)
    return False


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _referred_to(function: FunctionType, names: set[str], owner: object) -> list[FunctionType]:
    values = [owner, *map(function.__globals__.get, names)]
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # The variable has no value yet.
            values.append(cell.cell_contents)
    # Static, since a property of the user's must not run here.
    values += [inspect.getattr_static(value, name, None) for value in values if value is not None for name in names]
    return [value for value in values if isinstance(value, FunctionType)]
