"""Converts to and from OpenAI's Responses API."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from cueline.model.messages import Message, Reply, ToolCall
from cueline.model.thinking import FirstTokenTimer
from cueline.support.errors import TargetError
from cueline.support.plain import json_text
from cueline.support.secrets import clipped
from cueline.targets.endings import with_ending
from cueline.targets.http.events import DONE
from cueline.targets.http.responses import ResponseReader, decoded
from cueline.targets.models.openai_messages import as_text, read_usage, to_dicts

_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")


def to_items(messages: Sequence[Message], spare_ids: Iterator[str]) -> Iterator[dict[str, Any]]:
    """Converts `messages` to the items of a request's `input`."""
    for message in to_dicts(messages, spare_ids):
        match message:
            case {"tool_calls": calls}:
                yield from ({"type": "function_call", "call_id": call["id"], **call["function"]} for call in calls)
            case {"tool_call_id": call_id}:
                yield _result(call_id, message["content"])
            case {"role": "tool"}:
                raise TargetError("the Responses API takes a tool message only as a call's result. Use a canned tool.")
            case {"content": list(parts)}:
                yield message | {"content": [_part(part, message["role"]) for part in parts]}
            case _:
                yield message


def _part(part: dict[str, Any], role: str) -> dict[str, Any]:
    if part["type"] == "image_url":
        return {"type": "input_image", "image_url": part["image_url"]["url"], "detail": "auto"}
    return {"type": "output_text" if role == "assistant" else "input_text", "text": part["text"]}


def _result(call_id: str | None, text: str) -> dict[str, Any]:
    return {"type": "function_call_output", "call_id": call_id, "output": text}


def answered_items(output: list[dict[str, Any]], calls: Sequence[ToolCall], *, stored: bool) -> list[dict[str, Any]]:
    """Returns the model's whole output and then the results. A call is rejected without its reasoning."""
    readable = [item for item in output if stored or item.get("type") != "reasoning" or item.get("encrypted_content")]
    if len(readable) < len(output):
        # The server would look for the missing reasoning by the ids of the items that followed it.
        readable = [item if item.get("type") == "reasoning" else _without(item, "id") for item in readable]
    return [*readable, *(_result(call.id, as_text(call.result)) for call in calls)]


def translated(options: Mapping[str, Any]) -> dict[str, Any]:
    """Renames the options of Chat Completions. One that is also given under this API's own name keeps that value."""
    request = _without(options, "stream_options")
    for name in ("max_completion_tokens", "max_tokens"):
        if name in request:
            request.setdefault("max_output_tokens", request.pop(name))
    for name, table, key in (
        ("reasoning_effort", "reasoning", "effort"),
        ("verbosity", "text", "verbosity"),
        ("response_format", "text", "format"),
    ):
        if value := request.pop(name, None):
            request[table] = {key: _flat(value), **(request.get(table) or {})}
    if "tool_choice" in request:
        request["tool_choice"] = _flat(request["tool_choice"])
    if request.get("tools"):
        request["tools"] = list(map(_tool, request["tools"]))
    return request


def _tool(tool: Any) -> Any:
    # Unlike Chat Completions, this API is strict unless told, which makes optional parameters required.
    return {"strict": False, **_flat(tool)} if isinstance(tool, Mapping) and "function" in tool else _flat(tool)


def _flat(value: Any) -> Any:
    """Chat Completions puts the details under a key named like the type. This API has them beside the type."""
    match value:
        case {"type": str(kind)} if isinstance(details := value.get(kind), Mapping):
            return {**_without(value, kind), **details}
    return value


def _without(table: Mapping[str, Any], name: str) -> dict[str, Any]:
    return {key: value for key, value in table.items() if key != name}


def from_response(response: Any) -> tuple[Reply, list[dict[str, Any]]] | None:
    """The reply and its output as it was sent, or `None` if this is no response."""
    if not isinstance(response, dict):
        return None
    status, output = response.get("status"), response.get("output")
    if status not in (None, "completed", "incomplete") or (status and response.get("error")):
        cause = f" It said: {clipped(json_text(response['error']), 400)}" if response.get("error") else ""
        raise TargetError(f"the server sent no finished response: its status is {clipped(json_text(status))}.{cause}")
    if response.get("error") or not (isinstance(output, list) and all(isinstance(item, dict) for item in output)):
        return None
    messages = [item for item in output if item.get("type") == "message"]
    said = [parts for item in messages if (parts := _parts(item))]
    reply = Reply(
        "\n".join("".join(text for _, text in parts) for parts in said) if said else None,
        tool_calls=list(_calls(output)),
        usage=read_usage(response.get("usage")),
        ending="refused" if any(kind == "refusal" for parts in said for kind, _ in parts) else None,
    )
    details = response.get("incomplete_details")
    if messages and messages[-1].get("status") == "incomplete":
        status = "incomplete"
    reply = with_ending(reply, status, details.get("reason") if isinstance(details, dict) else None)
    is_only_commentary = said and all(item.get("phase") == "commentary" for item in messages)
    if is_only_commentary and not reply.ending and not reply.tool_calls:
        raise TargetError(f"the model gave no final answer, only the commentary {clipped(json_text(reply.text))}.")
    return (Reply(None, usage=reply.usage, ending="filtered") if reply.ending == "filtered" else reply), output


def _parts(message: dict[str, Any]) -> list[tuple[str, str]]:
    content = message.get("content") or []
    parts = []
    for part in content if isinstance(content, list) else [content]:
        match part:
            case {"type": "refusal", "refusal": str(text)}:
                parts.append(("refusal", text))
            case str(text) | {"text": str(text)}:
                parts.append(("text", text))
            case _:
                raise TargetError(f"the response has a part that is no text: {clipped(json_text(part))}")
    return parts


def _calls(output: Sequence[dict[str, Any]]) -> Iterator[ToolCall]:
    """Tools that the provider runs, such as web_search, count too, or "no call" would wrongly hold."""
    for item in output:
        if (kind := str(item.get("type"))).endswith("_call") or kind == "mcp_approval_request":
            arguments = item.get("arguments", item.get("action", item.get("input")))
            name = item.get("name") or kind.removesuffix("_call")
            yield ToolCall(name, arguments, id=item.get("call_id") or item.get("id"))


async def read_response(response: ResponseReader) -> tuple[Any, float | None]:
    """The response as it would be without streaming, and the time of its first token."""
    if not response.is_stream:
        return await response.json(), None
    timer = FirstTokenTimer()
    pieces: list[str] = []
    items: list[Any] = []
    last: dict[str, Any] | None = None
    async with response.events() as events:
        async for event in events:
            if not event.data or event.data == DONE:
                continue
            match decoded(event.data):
                case {"type": "response.output_text.delta", "delta": str(piece)}:
                    pieces.append(piece)
                    timer.add_text(piece)
                case {"type": "response.refusal.delta" | "response.function_call_arguments.delta"}:
                    timer.add_other()
                case {"type": "response.output_item.done", "item": item}:
                    items.append(item)
                case {"type": kind, "response": dict(whole)} if kind in _LAST_EVENTS:
                    last = whole if kind == "response.completed" else whole | {"status": kind.partition(".")[2]}
                case dict():
                    pass
                case _:
                    raise TargetError(
                        f"the stream holds something that is no part of a response: {clipped(event.data)}"
                    )
    if last is None:
        raise response.ended_early("it had no 'response.completed' event")
    # Some servers leave the output out of the last event, and an item that was cut off may have no event of its own.
    if not isinstance(output := last.get("output"), list) or len(output) <= len(items):
        last["output"] = items
    return last, timer.seconds("".join(pieces))
