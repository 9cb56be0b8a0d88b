"""A chat route of the Vercel AI SDK, which answers with a UI message stream."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal
from uuid import uuid4

from cueline.model.messages import Input, Message, Reply, ToolCall, as_history, as_message
from cueline.model.target import Session
from cueline.model.thinking import FirstTokenTimer
from cueline.support.errors import TargetError
from cueline.support.plain import plain
from cueline.targets.http.addressing import without_reserved
from cueline.targets.http.responses import ResponseReader
from cueline.targets.protocols.base import ImageSource, ProtocolTarget, Requests, parts_of
from cueline.targets.protocols.events import Json, broken, json_events, optional, quoted, required
from cueline.targets.protocols.unanswered import stopped_at
from cueline.targets.reply_parts import joined

_ENDINGS: dict[str, Literal["cut_off", "filtered"] | None] = {
    "": None,
    "stop": None,
    "tool-calls": None,
    "length": "cut_off",
    "content-filter": "filtered",
}
_OTHER_PARTS = ("data-", "source-", "file", "reasoning-file", "custom")
# The SDK refuses a history with a call that has no output.
_NO_RESULT = {"state": "output-error", "errorText": "The call got no result."}


@dataclass(eq=False, repr=False, kw_only=True)
class AiSdkTarget(ProtocolTarget):
    """A route that `useChat` can talk to. `done=False` accepts a stream with no `finish` chunk."""

    done: bool = True
    final_tools: list[str] = field(default_factory=list)

    _own_fields = frozenset({"messages"})

    async def _session(self, requests: Requests) -> Session:
        return _AiSdkSession(self, requests)


class _AiSdkSession:
    def __init__(self, target: AiSdkTarget, requests: Requests) -> None:
        self._target, self._requests = target, requests
        self._known: dict[int, tuple[tuple[Message, ...], Json]] = {}
        """The UI message at each place in the history. A real reply goes back with its id, steps and metadata."""

    async def send(self, input: Input, history: Sequence[Message]) -> Reply:
        message, run = as_message(input), self._requests.run
        messages = [self._ui_message(at, each) for at, each in enumerate(history)]
        messages.append(self._ui_message(len(history), message, is_new=True))
        options = plain(without_reserved(run.options, "messages"))
        payload = {"id": run.id, "messages": messages, "trigger": "submit-message"}
        payload |= self._requests.added_fields(messages[-1]) | options
        reply, answer = await self._requests.post(payload, message.text, self._read)
        self._known[len(messages)] = as_history(reply), answer
        return reply

    def _ui_message(self, at: int, message: Message, *, is_new: bool = False) -> Json:
        if is_new or at not in self._known or self._known[at][0] != (message,):
            if message.role == "tool":
                raise TargetError("a UI message cannot have the role 'tool'. Remove the scripted tool message.")
            self._known[at] = (message,), {"id": uuid4().hex, "role": message.role, "parts": list(_parts(message))}
        return self._known[at][1]

    async def _read(self, response: ResponseReader) -> tuple[Reply, Json]:
        answer = _Answer()
        async with json_events(response) as chunks:
            async for chunk in chunks:
                answer.add(chunk)
        if answer.finish_reason is None and self._target.done:
            raise response.ended_early("it had no 'finish' chunk. If the route leaves that out, set done = false")
        if not answer.finish_reason and answer.is_open:
            raise response.ended_early("a text or a step was still open")
        return answer.reply(self._target.final_tools), answer.ui_message()


def _parts(message: Message) -> Iterator[Json]:
    for call in message.tool_calls:
        output = {"state": "output-available", "output": call.result} if call.has_result else _NO_RESULT
        yield {"type": f"tool-{call.name}", "toolCallId": call.id or uuid4().hex, "input": call.arguments, **output}
    if message.tool_calls and message.content:
        yield {"type": "step-start"}
    for part in parts_of(message):
        if not isinstance(part, str):
            yield {"type": "file", "mediaType": ImageSource.of(part.url).media_type, "url": part.url}
        elif part or not message.tool_calls:
            yield {"type": "text", "text": part}


class _Answer:
    """Builds the assistant's UI message from chunks, as the SDK's own client does."""

    def __init__(self) -> None:
        self.finish_reason: str | None = None
        """Empty if the `finish` chunk gave none."""
        self._message: Json = {"id": uuid4().hex, "role": "assistant"}
        self._parts: list[Json] = []
        """Until the end, the `text` of a part is a list of pieces."""
        self._open: dict[tuple[str, str], Json] = {}
        self._in_step = False
        self._calls: dict[str, Json] = {}
        self._ran: list[Json] = []
        """Calls that ran in a step that was then reset. They are not in the message, but checks must see them."""
        self._timer = FirstTokenTimer()

    @property
    def is_open(self) -> bool:
        return self._in_step or bool(self._open)

    def add(self, chunk: Json) -> None:
        kind = required(chunk, "type", str)
        if kind in ("start", "finish", "message-metadata") and isinstance(chunk.get("messageMetadata"), dict):
            self._message["metadata"] = self._message.get("metadata", {}) | chunk["messageMetadata"]
        match kind.split("-"):
            case ["start"]:
                self._message["id"] = optional(chunk, "messageId", str) or self._message["id"]
                self.finish_reason = None
            case ["finish"]:
                self.finish_reason = optional(chunk, "finishReason", str)
                if self.finish_reason not in _ENDINGS:
                    raise TargetError(f"the model did not finish its reply: {quoted(chunk)}")
            case ["abort"]:
                raise TargetError(f"the route aborted the reply: {quoted(chunk)}")
            case ["start", "step"]:
                self._in_step, self.finish_reason = True, None
                self._parts.append({"type": "step-start"})
            case ["finish", "step"]:
                self._in_step = False
            case ["reset", "step"]:
                self._reset_step()
            case [("text" | "reasoning") as part_type, ("start" | "delta" | "end") as stage]:
                self._add_text(chunk, part_type, stage)
            case ["tool", "input", stage]:
                self._add_input(chunk, stage)
            case ["tool", "output", stage]:
                self._add_output(chunk, stage)
            case _ if kind.startswith(_OTHER_PARTS) and not chunk.get("transient"):
                self._add_other(chunk)

    def _add_text(self, chunk: Json, part_type: str, stage: str) -> None:
        key = part_type, required(chunk, "id", str)
        if stage == "start":
            self._open[key] = {"type": part_type, "text": [], "state": "done"}
            self._parts.append(self._open[key])
        if (part := self._open.get(key)) is None:
            raise broken(chunk, f"no '{part_type}-start' came for the id")
        if metadata := chunk.get("providerMetadata"):
            part["providerMetadata"] = metadata
        if stage == "delta":
            part["text"].append(required(chunk, "delta", str))
            if part_type == "text":
                self._timer.add_text(chunk["delta"])
        elif stage == "end":
            del self._open[key]

    def _add_input(self, chunk: Json, stage: str) -> None:
        id = required(chunk, "toolCallId", str)
        if stage == "delta":
            return  # The whole input follows.
        name, part = required(chunk, "toolName", str), self._calls.get(id)
        if part is None or not _continues(part, chunk, stage):
            named = {"type": "dynamic-tool", "toolName": name} if chunk.get("dynamic") else {"type": f"tool-{name}"}
            part = self._calls[id] = {**named, "toolCallId": id}
            self._parts.append(part)
            self._timer.add_other()
        if stage != "start":
            part["input"] = chunk.get("input")
        if stage == "error":
            part |= {"state": "output-error", "errorText": optional(chunk, "errorText", str)}
        for source, key in (("providerMetadata", "callProviderMetadata"), ("providerExecuted", "providerExecuted")):
            if chunk.get(source):
                part[key] = chunk[source]

    def _add_output(self, chunk: Json, stage: str) -> None:
        if (part := self._calls.get(required(chunk, "toolCallId", str))) is None:
            raise broken(chunk, "the output belongs to no call of this turn")
        if stage != "available":
            part |= {"state": "output-error", "errorText": optional(chunk, "errorText", str) or "The call was denied."}
        elif not chunk.get("preliminary"):
            part |= {"state": "output-available", "output": chunk.get("output")}

    def _add_other(self, chunk: Json) -> None:
        same = (part for part in self._parts if (part["type"], part.get("id")) == (chunk["type"], chunk["id"]))
        if "id" in chunk and (part := next(same, None)):
            part |= chunk
        else:
            self._parts.append(chunk)

    def _reset_step(self) -> None:
        start = max((at + 1 for at, part in enumerate(self._parts) if part["type"] == "step-start"), default=0)
        self._ran += [part for part in self._parts[start:] if _is_call(part) and "state" in part]
        del self._parts[start:]
        self._open.clear()

    def reply(self, final_tools: list[str]) -> Reply:
        ending = _ENDINGS[self.finish_reason or ""]
        calls = list(filter(_is_call, self._parts))
        if not ending and (partial := next((part for part in calls if "input" not in part), None)):
            raise TargetError(f"the stream ended before the input of the call of '{_name(partial)}' was whole.")
        texts = {at: "".join(part["text"]) for at, part in enumerate(self._parts) if part["type"] == "text"}
        text = joined(texts.values()) or ""
        reply = Reply(
            text if text.strip() and ending != "filtered" else None,
            tool_calls=list(map(_tool_call, [*self._ran, *calls])),
            first_token=self._timer.seconds(text),
            ending=ending,
        )
        last_text = max((at for at, each in texts.items() if each.strip()), default=-1)
        last_calls = list(filter(_is_call, self._parts[last_text + 1 :]))
        if self.finish_reason == "tool-calls":
            last_calls = last_calls or calls[-1:]
        waiting = [part for part in calls if "state" not in part]
        return stopped_at(reply, map(_name, waiting + last_calls), final_tools)

    def ui_message(self) -> Json:
        return self._message | {"parts": list(map(_finished, self._parts))}


def _continues(part: Json, chunk: Json, stage: str) -> bool:
    """Some models use an id again for another call, which must not replace the first."""
    if stage == "start" or "state" in part or _name(part) != chunk["toolName"]:
        return False
    return "input" not in part or stage == "error" or part["input"] == chunk.get("input")


def _is_call(part: Json) -> bool:
    return bool(part["type"] == "dynamic-tool" or part["type"].startswith("tool-"))


def _name(part: Json) -> str:
    return str(part.get("toolName") or part["type"].removeprefix("tool-"))


def _tool_call(part: Json) -> ToolCall:
    result: dict[str, Any] = {}
    if "state" in part:
        result["result"] = {"error": part["errorText"]} if part["state"] == "output-error" else part["output"]
    # An input that was cut off is unknown, and as `{}` it would meet every prohibition on an argument.
    return ToolCall(_name(part), part.get("input", "(cut off)"), id=part["toolCallId"], **result)


def _finished(part: Json) -> Json:
    if part["type"] in ("text", "reasoning"):
        return part | {"text": "".join(part["text"])}
    return {"input": {}} | part | _NO_RESULT if _is_call(part) and "state" not in part else part
