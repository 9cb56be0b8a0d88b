"""Makes sense of what an HTTP target's `tool_calls` expression finds."""

from typing import Any

from cueline.model.messages import ToolCall


def merged_by_id(whole: list[Any], assembled: list[dict[str, Any]]) -> list[Any]:
    """One entry for each call, where a stream tells of a call in several events: its start, and its result.

    `assembled` are the calls that came in fragments.
    """
    ids = [call.get("id") for call in assembled]
    entries = [
        *(each for each in whole if _id(each) is None or _id(each) not in ids),
        *assembled,
        *(each for each in whole if _id(each) is not None and _id(each) in ids),
    ]
    calls: list[Any] = []
    places: dict[str, list[int]] = {}
    for entry in entries:
        if _id(entry) is None:
            calls.append(entry)
            continue
        entry = _flattened(entry)
        with_id = places.setdefault(str(entry["id"]), [])
        # A result belongs to the first call that still waits for one.
        candidates = [at for at in with_id if _continues(entry, calls[at])]
        if (at := min(candidates, key=lambda at: calls[at].get("result") is not None, default=None)) is None:
            with_id.append(len(calls))
            calls.append(entry)
        else:
            calls[at] = entry | calls[at] | _news(entry, calls[at])
    return calls


def _id(entry: Any) -> Any:
    return entry["id"] if isinstance(entry, dict) and entry.get("id") not in (None, "") else None


def _flattened(entry: dict[str, Any]) -> dict[str, Any]:
    """OpenAI's form has no place for a result."""
    if not isinstance(function := entry.get("function"), dict):
        return entry
    result = {"result": entry["result"]} if "result" in entry else {}
    arguments = "" if function.get("arguments") is None else function["arguments"]
    return {"id": entry["id"], "name": function.get("name"), "arguments": arguments, **result}


def _arguments(entry: dict[str, Any]) -> Any:
    return ToolCall("", entry.get("arguments")).arguments


def _continues(entry: dict[str, Any], call: dict[str, Any]) -> bool:
    """Some servers use an id again for another call, which must not be hidden in the first."""
    pairs = (entry.get("name"), call.get("name")), (_arguments(entry), _arguments(call))
    if any(new and old and new != old for new, old in pairs):
        return False
    return call.get("result") is None or entry.get("result") == call["result"]


def _news(entry: dict[str, Any], call: dict[str, Any]) -> dict[str, Any]:
    """An expression gives null, or its fallback, for what an event leaves out."""
    news = {key: value for key, value in entry.items() if value is not None and call.get(key) in (None, "")}
    return news | ({"arguments": entry["arguments"]} if _arguments(entry) else {})


def without_fallback(expression: Any) -> Any:
    """The compiled JMESPath `expression` without its ``|| `[]` ``, or `None` if it has no such fallback."""
    stripped = _stripped(expression.parsed)
    return None if stripped == expression.parsed else type(expression)(expression.expression, stripped)


def _stripped(node: Any) -> Any:
    if not isinstance(node, dict):  # The children of a slice are numbers.
        return node
    children = list(map(_stripped, node["children"]))
    match node["type"], node.get("value"), children:
        case "or_expression", _, [found, {"type": "literal", "value": []}]:
            return found
        case "function_expression", "not_null", [_, *_, {"type": "literal", "value": []}]:
            children.pop()
    return node | {"children": children}
