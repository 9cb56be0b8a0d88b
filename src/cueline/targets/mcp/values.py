"""The arguments and results of MCP tools, as plain data under the protocol's own names."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import msgspec

from cueline.model.messages import Arguments
from cueline.model.tools import ToolError
from cueline.support.errors import TargetError, suggestion

Json = Mapping[str, Any]

_TYPES = {
    type(None): {"null"},
    bool: {"boolean"},
    int: {"integer", "number"},
    float: {"number"},
    list: {"array"},
    dict: {"object"},
}


def arguments_for(tool: Json, input: Arguments) -> dict[str, Any]:
    """Converts the input's parameters to the arguments that the tool's schema asks for."""
    schema = tool["inputSchema"]
    known = schema.get("properties", {})
    # Servers tend to ignore an unknown argument, so a typo would test the default value.
    is_open = schema.get("additionalProperties", "properties" not in schema) is not False
    arguments = {}
    for written, value in input.named.items():
        if written == "tool":
            continue
        name = "tool" if written == "arguments.tool" else written
        if name not in known and not is_open:
            raise TargetError(f"the tool '{tool['name']}' has no parameter '{name}'. {suggestion(name, known)}")
        types = _types(known.get(name, schema.get("additionalProperties")), schema)
        if isinstance(value, str) and types and "string" not in types:
            value = _parsed(value, types, f"the parameter '{name}' of '{tool['name']}'")
        arguments[name] = value
    return arguments


def _parsed(text: str, types: set[str], where: str) -> Any:
    with suppress(msgspec.DecodeError):
        if _TYPES.get(type(value := msgspec.json.decode(text)), set()) & types:
            return value
    raise TargetError(f"{where} takes {' or '.join(sorted(types))}. Write its value as JSON of that type.")


def _types(schema: Any, root: Json, seen: tuple[str, ...] = ()) -> set[str]:
    if not isinstance(schema, Mapping):
        return set()
    if kind := schema.get("type"):
        return {kind} if isinstance(kind, str) else set(kind)
    if (reference := schema.get("$ref", "")).startswith("#") and reference not in seen:
        found: Any = root
        for key in reference.split("/")[1:]:
            found = found.get(key) if isinstance(found, Mapping) else None
        return _types(found, root, (*seen, reference))
    values = [schema["const"]] if "const" in schema else schema.get("enum", ())
    choices = [each for key in ("anyOf", "oneOf", "allOf") for each in schema.get(key, ())]
    return {kind for value in values for kind in _TYPES.get(type(value), {"string"})}.union(
        *(_types(each, root, seen) for each in choices)
    )


def read_result(tool: Json, result: Json) -> tuple[Any, str | None]:
    """The result's value, and the text that checks see. Raises `ToolError` for an error result."""
    if result.get("resultType") == "input_required":
        raise TargetError(
            f"the tool '{tool['name']}' asked for more input, which cueline cannot give, so it has no result."
        )
    blocks = result.get("content") or []
    texts = [text for block in blocks if (text := (block.get("resource") or block).get("text")) is not None]
    text = "\n".join(texts) if texts else None
    value = result.get("structuredContent")
    if result.get("isError"):
        raise ToolError(text or _as_text(value) or "the tool failed and gave no reason")
    if value is not None:
        value = value["result"] if _is_wrapped(tool.get("outputSchema") or {}, value, text) else value
        return value, _as_text(value)
    return (text if len(texts) == len(blocks) else [_without_bytes(block) for block in blocks]), text


def _is_wrapped(schema: Json, value: Any, text: str | None) -> bool:
    """Python servers put a value that is not an object under "result". Left there, an empty text is not empty."""
    with suppress(msgspec.DecodeError):
        # The text holds what the tool itself returned, which may really be such an object.
        if msgspec.json.decode(text or "") == value:
            return False
    return list(schema.get("properties", ())) == schema.get("required") == ["result"]


def _as_text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else msgspec.json.encode(value).decode()


def _without_bytes(block: Json) -> dict[str, Any]:
    """Leaves out Base64 data, which would fill both a model's context and a report."""
    return {
        key: _without_bytes(value) if key == "resource" else value
        for key, value in block.items()
        if key not in ("data", "blob") and value is not None
    }
