"""Reads the `tools` key of a scenario file."""

import re
from typing import Any

import msgspec
from msgspec import UNSET, UnsetType

from cueline.checks.placeholders import plain_data
from cueline.model.tools import PARAMETER_TYPES, CannedResult, CannedTool
from cueline.support.errors import UsageError
from cueline.support.plain import plain


class _Written(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    description: str = ""
    parameters: dict[str, Any] = {}
    result: Any = UNSET
    results: list[Any] | UnsetType = UNSET
    error: str | UnsetType = UNSET


def read_tools(value: Any) -> tuple[CannedTool, ...]:
    """Returns the tools with their fixed results. Raises `UsageError`."""
    try:
        written = msgspec.convert(plain(value), list[_Written])
    except msgspec.ValidationError as error:
        raise UsageError(
            f"'tools' must be a list of tools, each with a name, and any of description, parameters, and result, "
            f"results or error: {error}."
        ) from None
    for tool, raw in zip(written, value, strict=True):
        # Use the original values, because the plain copies no longer mark the cells of an example.
        tool.result, tool.results = raw.get("result", UNSET), raw.get("results", UNSET)
    names = [each.name for each in written]
    for name in names:
        if not re.fullmatch(r"[\w.-]+", name) or names.count(name) > 1:
            raise UsageError(f"'{name}' cannot name a tool. Give each its own name, of letters, digits, _ and -.")
    return tuple(map(_tool, written))


def _tool(tool: _Written) -> CannedTool:
    schema, results = _schema(tool), _results(tool)
    return CannedTool(tool.name, tool.description, schema, results, repeats=tool.results is UNSET and bool(results))


def _results(tool: _Written) -> tuple[CannedResult, ...]:
    if sum(each is not UNSET for each in (tool.result, tool.results, tool.error)) > 1 or tool.results == []:
        raise UsageError(f"the tool '{tool.name}' needs just one of result, error, or results with some items.")
    if tool.results is not UNSET:
        return tuple(map(_in_sequence, tool.results))
    if tool.error is not UNSET:
        return (CannedResult(error=tool.error),)
    return () if tool.result is UNSET else (CannedResult(plain_data(tool.result)),)


def _in_sequence(item: Any) -> CannedResult:
    if isinstance(item, dict) and len(item) == 1 and isinstance(item.get("error"), str):
        return CannedResult(error=plain(item["error"]))
    return CannedResult(plain_data(item))


def _schema(tool: _Written) -> dict[str, Any]:
    """A JSON Schema, or the short form `{order_id: string}`, in which every parameter is required."""
    schema = tool.parameters
    if schema.get("type") != "object" and not isinstance(schema.get("properties"), dict):
        properties = {name: {"type": kind} if str(kind) in PARAMETER_TYPES else kind for name, kind in schema.items()}
        schema = {"properties": properties, "required": list(properties)}
    properties = schema.get("properties", {})
    if not (isinstance(properties, dict) and all(isinstance(each, dict) for each in properties.values())) or (
        not isinstance(schema.get("required", []), list)
    ):
        raise UsageError(
            f"the parameters of the tool '{tool.name}' must be a JSON Schema, or names with their types, "
            f"as in {{order_id: string}}. The types are {', '.join(PARAMETER_TYPES)}."
        )
    return {"type": "object", "properties": {}, **schema}
