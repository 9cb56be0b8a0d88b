"""Tools that cueline runs for a model, and the canned ones that a scenario describes."""

import inspect
import keyword
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from itertools import repeat
from typing import Any, Protocol, runtime_checkable

from cueline.support.errors import TargetError

PARAMETER_TYPES = {"string": str, "integer": int, "number": float, "boolean": bool, "array": list, "object": dict}


class ToolError(Exception):
    """Raised by a tool to tell the model that the call failed. Any other exception makes the run an `error`."""


@dataclass(frozen=True, slots=True)
class Tool:
    """A tool as a model is told of it."""

    name: str
    description: str
    parameters: Mapping[str, Any]
    """A JSON Schema of type object."""
    run: Callable[[Mapping[str, Any]], Awaitable[Any]] | None = None
    """Without it, a call is only recorded."""


@runtime_checkable
class Toolbox(Protocol):
    """Tools that need setting up, such as those of an MCP server. It is open for as long as its target is."""

    async def __aenter__(self) -> Any: ...
    async def __aexit__(self, *exception: Any) -> Any: ...
    async def tools(self) -> Sequence[Tool]: ...


@dataclass(frozen=True, slots=True)
class CannedResult:
    value: Any = None
    error: str | None = None


@dataclass(frozen=True, slots=True)
class CannedTool:
    """A tool whose results are written in the scenario."""

    name: str
    description: str
    parameters: Mapping[str, Any]
    results: tuple[CannedResult, ...] = ()
    repeats: bool = False
    """Its one result answers every call."""


class CannedFunctions(list[Callable[..., Any]]):
    """One run's canned tools as ordinary functions, which any framework takes. Index it by position or by name."""

    def __init__(self, tools: Iterable[CannedTool] = ()) -> None:
        self.faults: list[str] = []
        """Kept here too, since a framework may swallow the exception and tell the model."""
        super().__init__(_function(tool, self.faults) for tool in tools)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            return {function.__name__: function for function in self}[key]
        return super().__getitem__(key)


def _function(tool: CannedTool, faults: list[str]) -> Callable[..., Any]:
    results = repeat(tool.results[0]) if tool.repeats else iter(tool.results)

    def canned(*_: Any, **__: Any) -> Any:
        if (result := next(results, None)) is None:
            faults.append(f"the canned tool '{tool.name}' has {len(tool.results)} result(s), and needs more. Add one.")
            raise TargetError(faults[-1])
        if result.error is not None:
            raise ToolError(result.error)
        return deepcopy(result.value)

    parameters = _parameters(tool.parameters)
    canned.__name__ = canned.__qualname__ = tool.name
    canned.__doc__ = tool.description or tool.name
    canned.__annotations__ = {each.name: each.annotation for each in parameters}
    vars(canned).update(__signature__=inspect.Signature(parameters), canned=tool)
    return canned


def _parameters(schema: Mapping[str, Any]) -> list[inspect.Parameter]:
    return [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            annotation=PARAMETER_TYPES.get(str(described.get("type")), Any),
            default=inspect.Parameter.empty if name in schema.get("required", ()) else None,
        )
        for name, described in schema.get("properties", {}).items()
        if name.isidentifier() and not keyword.iskeyword(name)
    ]
