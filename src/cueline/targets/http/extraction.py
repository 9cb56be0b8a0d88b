"""Finds the reply in what an HTTP endpoint sent, with JMESPath expressions."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from cueline.model.messages import Reply, ToolCall, Usage
from cueline.model.thinking import FirstTokenTimer
from cueline.support.errors import TargetError, UsageError
from cueline.support.limits import OverLimit
from cueline.support.plain import json_text
from cueline.support.secrets import clipped
from cueline.targets.endings import with_ending
from cueline.targets.http.call_expressions import CallExpression
from cueline.targets.http.events import DONE, Event
from cueline.targets.http.responses import ResponseReader, decoded
from cueline.targets.models.chat_stream import CallFragments
from cueline.targets.models.openai_messages import from_message, read_usage

_REMEDIES = {
    "text": "If a reply may have no text, end the expression with: || ''",
    "tool_calls": "If the key is left out when there is no call, end the expression with: || `[]`",
    "tool_results": "If a call may have no result, end the expression with: || `[]`",
}
_SHOWN_EVENTS = 8


@dataclass(slots=True)
class _Findings:
    hits: dict[str, list[Any]] = field(default_factory=dict)
    shown: list[Any] = field(default_factory=list)
    streamed: bool = False
    timer: FirstTokenTimer = field(default_factory=FirstTokenTimer)
    has_calls_key: bool = False
    usual_reason: str | None = None
    """Why the model stopped, if a response said so where OpenAI or Ollama do."""


class Extractor:
    def __init__(self, expressions: Mapping[str, str | None], done: str | bool, id_header: str | None = None) -> None:
        import jmespath

        self._id_header = id_header
        self._needs_end = done is not False
        self._expressions = {}
        for key, source in {**expressions, "done": done if isinstance(done, str) else None}.items():
            try:
                if source is not None:
                    self._expressions[key] = jmespath.compile(source)
            except ValueError as error:
                raise UsageError(f"'{key}' must be a JMESPath expression, such as reply.text. {error}") from None
        calls = self._expressions.get("tool_calls")
        examined = None if calls is None else CallExpression(calls)
        self._calls_to_confirm = examined if examined and examined.may_miss else None

    async def read(self, response: ResponseReader, known_id: Any) -> tuple[Reply, Any]:
        """The reply, and the conversation id for the next request."""
        found = _Findings(streamed=response.is_stream or response.is_json_lines)
        if found.streamed:
            await self._search_stream(response, found)
        else:
            self._search(await self._whole_body(response), found)
        if self._id_header is not None and (known_id := response.headers.get(self._id_header) or known_id) is None:
            names = clipped(", ".join(response.headers), 400)
            raise TargetError(f"'conversation_id_header' ({self._id_header}) is not among these headers: {names}.")
        optional = {"done", "tool_results"}
        if known_id is not None:  # A server may name the conversation only when it begins.
            optional.add("conversation_id")
        for key in self._expressions:
            if key not in found.hits and key not in optional:
                raise self._error(key, "found nothing", found.shown, _REMEDIES.get(key, ""))
        text, calls = self._text(found), self._calls(found)
        if calls is not None and "tool_results" in self._expressions:
            self._add_results(calls, found)
        is_assumed = self._calls_to_confirm is not None and not calls and not found.has_calls_key
        reply = Reply(
            text,
            tool_calls=calls,
            usage=self._usage(found),
            first_token=found.timer.seconds(text),
            calls_assumed=self._expressions["tool_calls"].expression if is_assumed else None,
        )
        # Without the key 'finish_reason', an unknown word may be the endpoint's own, so it counts as "stop".
        reasons = found.hits["finish_reason"][-1:] if "finish_reason" in found.hits else [found.usual_reason, "stop"]
        return with_ending(reply, *reasons), found.hits.get("conversation_id", [known_id])[-1]

    def find(self, key: str, event: Event) -> Any:
        """What the expression for `key` finds in one event, or `None`."""
        with suppress(ValueError, TypeError):
            if key in self._expressions and not _is_nothing(
                key, value := self._expressions[key].search(_document(event))
            ):
                return value
        return None

    async def _whole_body(self, response: ResponseReader) -> Any:
        if response.media_type.endswith("json"):
            return await response.json()
        if self._expressions["text"].expression.strip() == "@":
            return await response.text()
        try:
            return await response.json()  # Some servers send JSON under another type.
        except TargetError as error:
            if response.media_type != "text/plain" or isinstance(error, OverLimit):
                raise
            advice = 'If the body is the reply, set text = "@". JSON lines need the type application/x-ndjson.'
            raise TargetError(f"{error}\n{advice}") from None

    async def _search_stream(self, response: ResponseReader, found: _Findings) -> None:
        async with response.events() as events:
            async for event in events:
                if event.data == DONE and "done" not in self._expressions:
                    return
                pieces = len(found.hits.get("text", ()))
                self._search(document := _document(event), found)
                # Where the data is raw text, a piece of the reply may look like this too, but then `text` finds it.
                if len(found.hits.get("text", ())) == pieces and _is_broken_object(event.data):
                    raise TargetError(
                        f"an event is not valid JSON, so the reply may lack a part: {clipped(event.data)}"
                    )
                for piece in _flat(found.hits.get("text", [])[pieces:]):
                    if isinstance(piece, str):
                        found.timer.add_text(piece)
                if found.hits.get("tool_calls", [None])[-1]:
                    found.timer.add_other()
                if "done" in found.hits:
                    return
                # Ollama's end mark.
                if response.is_json_lines and "done" not in self._expressions and document.get("done") is True:
                    return
        if "done" in self._expressions:
            raise response.ended_early(f"no event matched 'done' ({self._expressions['done'].expression})")
        if self._needs_end:
            mark = 'line with "done": true' if response.is_json_lines else f"'data: {DONE}'"
            raise response.ended_early(f"it had no {mark}. If it marks its end in another way, set 'done'")

    def _search(self, document: Any, found: _Findings) -> None:
        if len(found.shown) < _SHOWN_EVENTS:
            found.shown.append(document)
        for key, expression in self._expressions.items():
            try:
                value = expression.search(document)
            except (ValueError, TypeError) as error:
                raise self._error(key, f"failed ({clipped(str(error))})", [document]) from None
            if not _is_nothing(key, value):
                found.hits.setdefault(key, []).append(value)
        if self._calls_to_confirm is not None and not found.has_calls_key:
            found.has_calls_key = self._calls_to_confirm.is_confirmed_by(document)
        match document:
            case {"choices": [{"finish_reason": str(reason)}, *_]} | {"done_reason": str(reason)}:
                found.usual_reason = reason

    def _text(self, found: _Findings) -> str:
        texts = _flat(found.hits["text"])
        if wrong := [text for text in texts if not isinstance(text, str)]:
            raise self._error("text", "found something that is not text", wrong, "For JSON, use to_string(...).")
        return ("" if found.streamed else "\n").join(texts)

    def _calls(self, found: _Findings) -> list[ToolCall] | None:
        if "tool_calls" not in found.hits:
            return None
        whole, fragments = [], CallFragments()
        for call in _flat(found.hits["tool_calls"]):
            if found.streamed and isinstance(call, dict) and "index" in call:
                fragments.add(call)
            else:
                whole.append(call)
        if found.streamed:
            whole = _merged_by_id(whole, fragments.whole())
        if any(isinstance(call, dict) and call.get("arguments", ...) is None for call in whole):
            remedy = "If a call may have none, write: arguments: KEY || `{}`"
            raise self._error("tool_calls", "found no arguments", found.shown, remedy)
        return list(from_message({"tool_calls": whole}).tool_calls or ())

    def _add_results(self, calls: list[ToolCall], found: _Findings) -> None:
        if "tool_results" not in found.hits and not all(call.has_result for call in calls):
            raise self._error("tool_results", "found nothing", found.shown, _REMEDIES["tool_results"])
        for entry in _flat(found.hits.get("tool_results", [])):
            match entry:
                case {"id": str() | int() as id, "result": result} | {
                    "tool_call_id": str() | int() as id,
                    "content": result,
                }:
                    places = [at for at, call in enumerate(calls) if call.id is not None and str(call.id) == str(id)]
                case _:
                    remedy = "Write it as {id: KEY, result: KEY}."
                    raise self._error("tool_results", "found no id and result", [entry], remedy)
            # A call that was missed would pass every check that forbids it.
            if not places:
                remedy = "Check that 'tool_calls' finds every call, with its id."
                raise self._error("tool_results", "found a result of no known call", [entry], remedy)
            at = next((at for at in places if not calls[at].has_result), places[-1])
            calls[at] = replace(calls[at], result=result)

    def _usage(self, found: _Findings) -> Usage | None:
        if "usage" not in found.hits:
            return None
        # A stream may give the two counts in different events.
        hits = [hit for hit in found.hits["usage"] if isinstance(hit, dict)]
        counts = {key: count for hit in hits for key, count in hit.items() if count is not None}
        usage = read_usage(counts)
        if usage is None and not any(counts.get(key) == 0 for key in ("input_tokens", "prompt_tokens")):
            remedy = "Write it as {input_tokens: KEY, output_tokens: KEY}."
            raise self._error("usage", "found no token counts", found.shown, remedy)
        return usage

    def _error(self, key: str, problem: str, shown: list[Any], remedy: str = "") -> TargetError:
        sent = clipped(" ".join(map(json_text, shown)), 600) or "an empty stream"
        return TargetError(f"'{key}' ({self._expressions[key].expression}) {problem} in: {sent}\n{remedy}".strip())


def _is_nothing(key: str, value: Any) -> bool:
    # `condition && value` gives false where the condition does not hold.
    if value is None or value is False:
        return True
    return (key not in ("tool_calls", "tool_results") and value == []) or (
        key in ("done", "greeting", "conversation_id", "finish_reason") and value in ("", {})
    )


def _flat(hits: list[Any]) -> list[Any]:
    return [item for hit in hits for item in (hit if isinstance(hit, list) else [hit])]


def _is_broken_object(data: str) -> bool:
    return data.startswith('{"') and not isinstance(decoded(data), dict)


def _document(event: Event) -> dict[str, Any]:
    value = decoded(event.data)
    if isinstance(value, dict):
        return {"event": event.name, **value}
    return {"event": event.name, "data": event.data, "json": value}


def _merged_by_id(whole: list[Any], assembled: list[dict[str, Any]]) -> list[Any]:
    """Merges the events that describe one call, such as its start and its result. `assembled` came in fragments."""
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
            calls[at] = entry | calls[at] | _new_fields(entry, calls[at])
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


def _new_fields(entry: dict[str, Any], call: dict[str, Any]) -> dict[str, Any]:
    """The fields that `entry` adds to `call`. An expression gives null, or its fallback, for a missing field."""
    fields = {key: value for key, value in entry.items() if value is not None and call.get(key) in (None, "")}
    return fields | ({"arguments": entry["arguments"]} if _arguments(entry) else {})
