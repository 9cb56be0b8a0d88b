"""Tells a message's shape by its form: OpenAI's chat and Responses, Anthropic's, ShareGPT or LangChain's."""

import json
import re
from typing import Any

from cueline.formats.logs.turns import TurnBuilder, unknown
from cueline.model.messages import Image, Message
from cueline.support.plain import clean_text
from cueline.targets.models.openai_messages import read_usage

_ROLES = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "gpt", "chatgpt", "model"), "assistant"),
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("tool", "function", "observation"), "tool"),
}
_CLASS_SUFFIX = re.compile(r"Message(?:Chunk)?$")
_TEXT_PARTS = ("text", "input_text", "output_text")
_THOUGHTS = ("thinking", "redacted_thinking", "reasoning", "reasoning_content")
_ATTACHMENTS = ("image", "image_url", "input_image", "file", "input_file", "document", "audio", "input_audio", "video")
_CALL_PARTS = ("tool_use", "server_tool_use", "mcp_tool_use", "tool_call", "invalid_tool_call", "function_call")
_CALL_KEYS = ("tool_calls", "invalid_tool_calls", "function_call")
_ITEMS_WITHOUT_ACTION = ("mcp_list_tools", "mcp_approval_request", "mcp_approval_response", "compaction")
_LIKE_CALLS = re.compile(r"(?:tool|function)_?(?:call|use|invocation)s?$", re.I)
_ENDINGS = {"length": "cut_off", "max_tokens": "cut_off", "refusal": "refused", "content_filter": "filtered"}


def is_message(value: Any) -> bool:
    """Whether it looks like one message or item, and not like a row that holds them."""
    if not isinstance(value, dict):
        return False
    kind = value.get("type")
    is_item = isinstance(kind, str) and (kind in (*_ROLES, *_THOUGHTS) or kind.endswith(("_call", "_call_output")))
    return "role" in value or {"from", "value"} <= value.keys() or "lc" in value or is_item


def read_message(message: Any, turns: TurnBuilder) -> None:
    """Tells `turns` what the message says and does. Raises `BadRow`."""
    # Most messages have just these two keys, and patterns are several times slower than this.
    if type(message) is dict and len(message) == 2 and type(text := message.get("content")) is str:
        if (role := message.get("role")) == "assistant":
            turns.add_answer(text)
            return
        if role == "user":
            turns.add_message(Message("user", clean_text(text)))
            return
    match message:
        case {"role": str(role)}:
            _read_as(role, message, turns)
        case {"from": "function_call", "value": value}:
            _read_sharegpt_calls(value, turns)
        case {"from": str(role), "value": value}:
            _read_as(role, {**message, "content": value}, turns)
        # The id names a class, which is only compared as text.
        case {"lc": _, "id": [*_, str(kind)], "kwargs": dict(fields)} | {"type": str(kind), "data": dict(fields)}:
            _read_as(str(fields.get("role") or _CLASS_SUFFIX.sub("", kind)), fields, turns)
        case {"type": str(kind)} if (role := _CLASS_SUFFIX.sub("", kind)).lower() in _ROLES:
            _read_as(role, message, turns)
        case {"type": str(kind)}:
            _read_item(kind, message, turns)
        case _:
            raise unknown("this message has an unknown shape", message)


def _read_as(written_role: str, message: dict[str, Any], turns: TurnBuilder) -> None:
    if (role := _ROLES.get(written_role.lower())) is None:
        raise unknown("a message has an unknown role", written_role, f"Use one of: {', '.join(_ROLES)}.")
    # Some versions of the AI SDK repeat the text in `content`, but not the calls.
    if (parts := message.get("parts")) and ("content" not in message or any(map(_may_be_call, _parts(parts)))):
        raise unknown("a message has 'parts', as Gemini's and the AI SDK's do, which cannot be read", message)
    if role == "assistant":
        _read_answer(message, turns)
    elif "content" not in message:
        raise unknown("a message has no 'content'", message)
    elif role == "tool":
        result = _result(message["content"], is_error=message.get("status") == "error")
        turns.add_result(result, message.get("tool_call_id"), message.get("name"))
    else:
        _read_said(role, message["content"], turns)


def _may_be_call(part: Any) -> bool:
    return _kind(part) not in ("", "step-start", *_TEXT_PARTS, *_THOUGHTS, *_ATTACHMENTS) and "text" not in part


def _read_said(role: Any, content: Any, turns: TurnBuilder) -> None:
    if isinstance(content, str):
        turns.add_message(Message(role, clean_text(content)))
        return
    parts: list[str | Image] = []
    results = 0
    for part in (written := _parts(content)):
        if (text := _text(part)) is not None:
            parts.append(clean_text(text))
        elif _kind(part) == "tool_result":
            results += 1
            _read_result_block(part, turns)
        elif _kind(part) not in _ATTACHMENTS:
            raise unknown("a message has an unknown part", part)
        elif image := _image(part):
            parts.append(image)
        else:
            turns.left_out[f"an attachment of type '{_kind(part)}'"] = None
    if not results or results < len(written):
        texts = [part for part in parts if isinstance(part, str)]
        turns.add_message(Message(role, "\n".join(texts) if len(texts) == len(parts) else tuple(parts)))


def _read_answer(message: dict[str, Any], turns: TurnBuilder) -> None:
    content = message.get("content")
    extras, metadata = (_mapping(message.get(key)) for key in ("additional_kwargs", "response_metadata"))
    _refuse_hidden_answer(message)
    calls = _listed_calls(message) or _listed_calls(extras) or list(map(_call, _parts(message.get("tool_call_chunks"))))
    # LangChain keeps the provider's own blocks beside its list of the same calls.
    listed = [call[2] for call in calls]
    text, refusal = "", message.get("refusal") or extras.get("refusal")
    for part in _parts(content):
        kind = _kind(part)
        if (piece := _text(part)) is not None:
            text += piece
        elif kind == "refusal":
            refusal = part.get("refusal")
        elif kind in _CALL_PARTS:
            if (call := _call(part))[2] not in listed:
                turns.add_call(*call)
            text += "\n" if text and not text.endswith("\n") else ""
        elif kind.endswith("_tool_result"):
            _read_result_block(part, turns)
        elif kind not in (*_THOUGHTS, *_ATTACHMENTS):
            raise unknown("a message has an unknown part", part)
    if isinstance(content, list) and content and _kind(content[-1]) in _CALL_PARTS:
        text = text.removesuffix("\n")
    for call in calls:
        turns.add_call(*call)
    texts = [each for each in (text, refusal, _mapping(message.get("audio")).get("transcript")) if each]
    reasons = (source.get(key) for source in (message, metadata) for key in ("stop_reason", "finish_reason"))
    ending = "refused" if refusal else _ENDINGS.get(str(next(filter(None, reasons), "")))
    usage = read_usage(message.get("usage_metadata") or message.get("usage"))
    turns.add_answer("\n".join(map(str, texts)), usage, ending)


def _refuse_hidden_answer(message: dict[str, Any]) -> None:
    """Text or calls under another key would be read as silence, which passes every prohibition."""
    for key, value in message.items():
        if value and key not in _CALL_KEYS and _LIKE_CALLS.match(key):
            raise unknown(f"a message has tool calls under '{key}'", value, "Rename that key to 'tool_calls'.")
    is_silent = message.get("content") is None and not any(map(message.get, (*_CALL_KEYS, "refusal", "audio")))
    if is_silent and ("content" not in message or any(map(message.get, ("parts", "text", "message")))):
        raise unknown("a message of the agent has neither 'content' nor 'tool_calls'", message)


def _listed_calls(message: dict[str, Any]) -> list[tuple[Any, Any, Any]]:
    written: list[Any] = []
    for key in _CALL_KEYS:
        if value := message.get(key):
            written += value if isinstance(value, list) else [value]
    return list(map(_call, written))


def _call(written: Any) -> tuple[Any, Any, Any]:
    """The name, the arguments and the id."""
    if not isinstance(written, dict):
        raise unknown("a tool call is not an object", written)
    fields = _mapping(written.get("function") or written.get("custom")) or written
    arguments = next((fields[key] for key in ("arguments", "args", "input", "parameters") if key in fields), None)
    return fields.get("name"), arguments, written.get("call_id") or written.get("id")


def _read_sharegpt_calls(value: Any, turns: TurnBuilder) -> None:
    try:
        written = json.loads(value) if isinstance(value, str) else value
    except ValueError:
        raise unknown("a function_call is not valid JSON", value, "Give it 'name' and 'arguments'.") from None
    for call in written if isinstance(written, list) else [written]:
        turns.add_call(*_call(call))


def _read_item(kind: str, item: dict[str, Any], turns: TurnBuilder) -> None:
    """An item of the Responses API that is no message."""
    if kind.endswith("_call_output") and "output" in item:
        turns.add_result(_result(item["output"]), item.get("call_id") or item.get("id"))
    elif kind in ("function_call", "custom_tool_call", "mcp_call"):
        name, arguments, id = _call(item)
        turns.add_call(name, arguments, id)
        if item.get("error") or item.get("output") is not None:
            turns.add_result(_result(item.get("error") or item["output"], is_error=bool(item.get("error"))), id, name)
    elif kind.endswith("_call"):
        # A tool of the provider, such as `web_search_call`.
        given = {key: item[key] for key in ("queries", "code", "operation") if key in item}
        turns.add_call(kind.removesuffix("_call"), item.get("action") or given, item.get("call_id") or item.get("id"))
    elif kind not in (*_THOUGHTS, *_ITEMS_WITHOUT_ACTION):
        raise unknown(f"an item of type '{kind}' cannot be read", item)


def _read_result_block(block: dict[str, Any], turns: TurnBuilder) -> None:
    result = _result(block.get("content", ""), is_error=bool(block.get("is_error")))
    turns.add_result(result, block.get("tool_use_id"))


def _result(content: Any, *, is_error: bool = False) -> Any:
    """Text parts are joined. A failure has the form in which targets report it."""
    if isinstance(content, list) and content and all(_kind(part) in _TEXT_PARTS for part in content):
        content = "\n".join(_text(part) or "" for part in content)
    return {"error": content} if is_error else content


def _parts(content: Any) -> list[Any]:
    return content if isinstance(content, list) else [] if content is None else [content]


def _kind(part: Any) -> str:
    return str(part.get("type")) if isinstance(part, dict) else ""


def _text(part: Any) -> str | None:
    text = part.get("text") if _kind(part) in _TEXT_PARTS else part
    return text if isinstance(text, str) else None


def _image(part: dict[str, Any]) -> Image | None:
    match part:
        case {"image_url": str(url) | {"url": str(url)}} | {"type": "image", "source": {"url": str(url)}}:
            return Image(clean_text(url))
        case {"type": "image", "source": {"media_type": str(media_type), "data": str(data)}}:
            return Image(clean_text(f"data:{media_type};base64,{data}"))
    return None


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
