"""Puts a streamed chat completion together again."""

from typing import Any

from cueline.model.thinking import FirstTokenTimer
from cueline.support.errors import TargetError
from cueline.support.plain import json_text
from cueline.support.secrets import clipped
from cueline.targets.http.events import DONE
from cueline.targets.http.responses import ResponseReader, decoded

_OUTPUT_KEYS = ("content", "refusal", "tool_calls", "function_call")
_ENDING_KEYS = ("finish_reason", "native_finish_reason", "provider_specific_fields")
_REPEATED = ("role", "id", "type", "name")
"""Some servers send these whole in every chunk."""


class CallFragments:
    def __init__(self) -> None:
        self._started: list[tuple[int, dict[str, Any]]] = []
        self._open: dict[int, dict[str, Any]] = {}

    def add(self, fragment: Any) -> None:
        if not isinstance(fragment, dict) or not isinstance(index := fragment.get("index") or 0, int):
            raise _unreadable(fragment)
        call = self._open.get(index)
        # Some servers number every call 0, or not at all, and only an id or a name shows where the next begins.
        if call is None or _begins_another(fragment, call):
            call = self._open[index] = {}
            self._started.append((index, call))
        _merge(call, {key: value for key, value in fragment.items() if key != "index"})

    def whole(self) -> list[dict[str, Any]]:
        """Returns the assembled calls, in the order of their indexes."""
        return [call for _, call in sorted(self._started, key=lambda entry: entry[0])]


def _begins_another(fragment: dict[str, Any], call: dict[str, Any]) -> bool:
    if fragment.get("id") and call.get("id"):
        return bool(fragment["id"] != call["id"])
    match fragment, call:
        case {"function": {"name": name}}, {"function": {"name": _, "arguments": str(arguments)}} if name:
            return fragment.get("index") is None or arguments.rstrip().endswith("}")
    return False


async def read_completion(response: ResponseReader) -> tuple[Any, float | None]:
    """The response as it would be without streaming, and the time of its first token."""
    if not response.is_stream:
        return await response.json(), None
    message: dict[str, Any] = {}
    calls = CallFragments()
    timer = FirstTokenTimer()
    ending: dict[str, Any] = {}
    usage = None
    async with response.events() as events:
        async for event in events:
            if not event.data or event.data == DONE:
                continue
            if not isinstance(chunk := decoded(event.data), dict) or not isinstance(chunk.get("choices") or [], list):
                raise _unreadable(event.data)
            usage = chunk.get("usage") or usage
            for choice in chunk.get("choices") or ():
                if not isinstance(choice, dict) or not isinstance(delta := choice.get("delta") or {}, dict):
                    raise _unreadable(choice)
                if choice.get("index"):
                    continue
                for key in filter(delta.get, _OUTPUT_KEYS):
                    if key == "content" and isinstance(delta[key], str):
                        timer.add_text(delta[key])
                    else:
                        timer.add_other()
                for fragment in delta.pop("tool_calls", None) or ():
                    calls.add(fragment)
                _merge(message, delta)
                ending |= {key: choice[key] for key in _ENDING_KEYS if choice.get(key)}
    if "finish_reason" not in ending:
        raise response.ended_early("no chunk had a 'finish_reason'")
    if isinstance(details := message.get("reasoning_details"), list):
        message["reasoning_details"] = _whole_blocks(details)
    message["tool_calls"] = calls.whole()
    if message["tool_calls"] and not message.get("content"):
        message["content"] = None
    first_token = timer.seconds(text if isinstance(text := message.get("content"), str) else "")
    return {"choices": [{"message": message, **ending}], "usage": usage}, first_token


def _whole_blocks(fragments: list[Any]) -> list[Any]:
    """Joins OpenRouter's fragments of reasoning. A signature holds only for the whole text of its block."""
    blocks: dict[object, Any] = {}
    for position, fragment in enumerate(fragments):
        match fragment:
            # Encrypted blocks come whole, and several may share an index.
            case {"type": str(kind), "index": int(index)} if not fragment.get("data"):
                block = blocks.setdefault((kind, index), {})
                for key, value in fragment.items():
                    if key in ("text", "summary") and isinstance(value, str) and isinstance(block.get(key), str):
                        block[key] += value
                    elif value or key not in block:
                        block[key] = value
            case _:
                blocks[position] = fragment
    return list(blocks.values())


def _merge(whole: dict[str, Any], part: dict[str, Any]) -> None:
    for key, value in part.items():
        before = whole.get(key)
        if value is None or (key in _REPEATED and value == before):
            continue
        if before is None:
            whole[key] = value
        elif isinstance(before, dict) and isinstance(value, dict):
            _merge(before, value)
        elif isinstance(before, str | list) and isinstance(value, str | list):
            # Content can change between text and a list of parts, in which text is a valid part.
            whole[key] = before + value if type(before) is type(value) else [*_parts(before), *_parts(value)]  # type: ignore[operator]
        else:
            whole[key] = value


def _parts(content: str | list[Any]) -> list[Any]:
    return content if isinstance(content, list) else [{"type": "text", "text": content}]


def _unreadable(value: Any) -> TargetError:
    return TargetError(f"the stream holds something that is no part of a chat completion: {clipped(json_text(value))}")
