"""Describes a Python function to a model, and calls it with the model's arguments."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, get_type_hints

import msgspec

from cueline.model.tools import CannedTool, Tool, ToolError
from cueline.support.calling.threads import call
from cueline.support.errors import UsageError


def as_tool(function: Tool | Callable[..., Any]) -> Tool:
    """Makes a tool from a function's name, docstring and type hints."""
    if isinstance(function, Tool):
        return function
    if isinstance(canned := getattr(function, "canned", None), CannedTool):

        async def answer(arguments: Mapping[str, Any]) -> Any:
            return function()

        return Tool(canned.name, canned.description, canned.parameters, answer if canned.results else None)
    if not callable(function) or not (name := getattr(function, "__name__", "")).isidentifier():
        raise UsageError(f"{function!r} cannot be a tool. Give a function with a name, or an MCP server.")
    try:
        parameters = _parameters_of(function, name)
        (reference,), definitions = msgspec.json.schema_components([parameters], schema_hook=_pydantic_schema)
    except (TypeError, NameError) as error:
        raise UsageError(f"the parameters of the tool '{name}' cannot be described in JSON: {error}.") from None
    schema = definitions.pop(reference["$ref"].rpartition("/")[2])

    async def run(arguments: Mapping[str, Any]) -> Any:
        try:
            values = msgspec.convert(arguments, parameters, strict=False, dec_hook=_pydantic_value)
        except msgspec.ValidationError as error:
            raise ToolError(f"the arguments are not valid: {error}") from None
        return await call(function, **{key: getattr(values, key) for key in arguments})

    return Tool(name, inspect.getdoc(function) or "", schema | ({"$defs": definitions} if definitions else {}), run)


def _parameters_of(function: Callable[..., Any], name: str) -> type[msgspec.Struct]:
    hints = get_type_hints(function, include_extras=True)
    fields: list[Any] = [
        (each.name, hints.get(each.name, Any), *([] if each.default is each.empty else [msgspec.UNSET]))
        for each in inspect.signature(function).parameters.values()
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]
    return msgspec.defstruct(f"{name}_arguments", fields, kw_only=True, forbid_unknown_fields=True)


def _pydantic_schema(kind: Any) -> dict[str, Any]:
    if not hasattr(kind, "model_json_schema"):
        raise NotImplementedError
    if "$defs" in (schema := dict(kind.model_json_schema())):
        raise TypeError(f"{kind.__name__} nests other pydantic models. Use dataclasses for them")
    return schema


def _pydantic_value(kind: Any, value: Any) -> Any:
    return kind.model_validate(value)
