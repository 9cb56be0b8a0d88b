"""Applies AG-UI events to a thread, and keeps what the agent said and did in one turn."""

from collections import Counter
from collections.abc import Collection
from typing import Any
from uuid import uuid4

from cueline.model.messages import Reply, Usage
from cueline.model.thinking import FirstTokenTimer
from cueline.support.errors import TargetError
from cueline.targets.http.responses import ResponseReader
from cueline.targets.protocols.agui_thread import Call, Thread
from cueline.targets.protocols.events import Json, broken, json_events, objects, optional, quoted, required
from cueline.targets.reply_parts import counted, joined, total_usage


class Turn:
    """One or more runs that answer one input."""

    def __init__(self, thread: Thread) -> None:
        self.thread = thread
        self.calls: list[Call] = []
        self._earlier = {message["id"] for message in thread.messages}
        self._input = thread.messages[-1]
        self._inputs = sum(message["role"] == "user" for message in thread.messages)
        self._messages: dict[str, Json] = {}
        """The new messages by id."""
        self._open: dict[tuple[str, str], None] = {}
        self._chunked: dict[str, str] = {}
        """The id that a chunk without one continues, for each kind of event."""
        self._is_finished = False
        self._pending: list[str] = []
        self._usages: list[Usage | None] = []
        self._warnings: list[str] = []
        self._timer = FirstTokenTimer()

    async def read(self, response: ResponseReader) -> None:
        """Takes in one run. Raises `TargetError` unless it succeeded."""
        self._is_finished = False
        async with json_events(response) as events:
            async for event in events:
                self._add(event)
        if not self._is_finished:
            raise response.ended_early("it did not end with RUN_FINISHED")
        if self._open:
            kind, id = next(iter(self._open))
            raise response.ended_early(f"no {kind}_END came for {quoted(id)}")

    def waiting_calls(self, client_tools: Collection[str]) -> list[Call]:
        """The calls that are left to the client. Some servers run a tool and answer, but never send its result."""
        return [
            call
            for call in self.calls
            if not call.has_result
            and (call.id in self._pending or call.name in client_tools or not (call.has_text_after or call.is_nested))
        ]

    def calls_after_text(self) -> list[Call]:
        """The calls that came after the agent's last words. A snapshot may tell of a call later than of its answer."""
        messages = self.thread.messages
        if (last := max((at for at, each in enumerate(messages) if (_said(each) or "").strip()), default=None)) is None:
            return []
        ids = {call["id"] for message in messages[last:] for call in objects(message, "toolCalls")}
        return [call for call in self.calls if call.id in ids and not (call.has_text_after or call.is_nested)]

    def reply(self) -> Reply:
        text = joined(map(_said, self._messages.values())) or ""
        return Reply(
            text if text.strip() else None,
            tool_calls=[call.as_tool_call() for call in self.calls],
            usage=total_usage(self._usages),
            state=self.thread.state if self.thread.has_state else None,
            first_token=self._timer.seconds(text),
            warnings=tuple(self._warnings) or None,
        )

    def _add(self, event: Json) -> None:
        kind, _, stage = required(event, "type", str).rpartition("_")
        match kind, stage:
            case "TEXT_MESSAGE" | "REASONING_MESSAGE", "START" | "CONTENT" | "CHUNK" | "END":
                self._add_text(event, kind, stage)
            case "TOOL_CALL", "START" | "ARGS" | "CHUNK" | "END":
                self._add_call(event, stage)
            case "TOOL_CALL", "RESULT":
                self._add_result(event)
            case "REASONING_ENCRYPTED", "VALUE":
                if message := self._messages.get(required(event, "entityId", str)):
                    message["encryptedValue"] = event.get("encryptedValue")
            case "MESSAGES", "SNAPSHOT":
                self._add_snapshot(event)
            case "STATE", "SNAPSHOT":
                self.thread.state, self.thread.has_state = event.get("snapshot"), True
            case "STATE", "DELTA":
                self.thread.patch_state(event)
            case "SUBAGENT", "ERROR":
                self._warnings.append(f"a sub-agent failed, and the agent went on: {quoted(event.get('message'))}")
            case "RUN", "STARTED":
                self._is_finished = False
            case "RUN", "FINISHED":
                self._add_finish(event)

    def _id(self, event: Json, key: str, kind: str, stage: str) -> str:
        """The id of the message or call that a streaming event is about."""
        self._is_finished = False
        if stage == "CHUNK":
            if not (id := optional(event, key, str) or self._chunked.get(kind, "")):
                raise broken(event, f"the first chunk has no '{key}'")
            self._chunked[kind] = id
            return id
        id = required(event, key, str)
        if stage == "START":
            self._open[kind, id] = None
        elif (kind, id) not in self._open:
            raise broken(event, f"no {kind}_START came for the id")
        elif stage == "END":
            del self._open[kind, id]
        return id

    def _message(self, id: str, role: str, event: Json) -> Json:
        if id not in self._messages:
            # A server may use one id in every run, and the thread must not have it twice.
            self._messages[id] = {"id": str(uuid4()) if id in self._earlier else id, "role": role}
            if event.get("subagentRunId"):
                self._messages[id]["subagentRunId"] = event["subagentRunId"]
            self.thread.messages.append(self._messages[id])
        return self._messages[id]

    def _add_text(self, event: Json, kind: str, stage: str) -> None:
        id = self._id(event, "messageId", kind, stage)
        role = (optional(event, "role", str) or "assistant") if kind == "TEXT_MESSAGE" else "reasoning"
        message = self._message(id, role, event)
        piece = required(event, "delta", str) if stage == "CONTENT" else optional(event, "delta", str)
        text = message.pop("content", None) or ""
        text += piece  # With no other reference to it, the text grows in place.
        message["content"] = text
        if piece and _said(message):
            self._note_text(piece)

    def _note_text(self, piece: str) -> None:
        self._timer.add_text(piece)
        if piece.strip() and self.calls and not self.calls[-1].has_text_after:
            for call in self.calls:
                call.has_text_after = True

    def _add_call(self, event: Json, stage: str) -> None:
        id = self._id(event, "toolCallId", "TOOL_CALL", stage)
        call = next((call for call in reversed(self.calls) if call.id == id), None)
        # Chunks of two calls may alternate, and some models use an id again for another call.
        if call is None or stage == "START" or (stage == "CHUNK" and call.has_result):
            function = {"name": required(event, "toolCallName", str), "arguments": ""}
            parent = self._message(optional(event, "parentMessageId", str) or str(uuid4()), "assistant", event)
            parent["toolCalls"] = [*objects(parent, "toolCalls"), {"id": id, "type": "function", "function": function}]
            self.calls.append(call := Call(id, function, bool(event.get("subagentRunId"))))
            self._timer.add_other()
        call.function["arguments"] += optional(event, "delta", str)

    def _add_result(self, event: Json) -> None:
        id = required(event, "toolCallId", str)
        calls = [call for call in self.calls if call.id == id]
        if call := next((call for call in calls if not call.has_result), None):
            call.result = event.get("content")
            self.thread.add_result(id, call.result, id=optional(event, "messageId", str))
        elif not calls and all(message.get("toolCallId") != id for message in self.thread.messages):
            # A call that was missed would pass every check that forbids it.
            raise broken(event, "the result belongs to no known call")

    def _add_snapshot(self, event: Json) -> None:
        messages = objects(event, "messages")
        ids = [required(message, "id", str) for message in messages]
        for call in (call for message in messages for call in objects(message, "toolCalls")):
            required(call, "id", str)
        if (start := self._start_in(messages)) is None:
            return
        new = [message for message in messages[start:] if message["id"] not in self._earlier]
        renamed = {_said(message): id for id, message in self._messages.items() if id not in ids and _said(message)}
        requests: Counter[str] = Counter()
        for message in new:
            if message["id"] not in self._messages and (said := _said(message)):
                if said in renamed:
                    order = self._messages.items()
                    old = renamed.pop(said)
                    self._messages = {message["id"] if id == old else id: each for id, each in order}
                else:
                    self._note_text(said)
            self._messages[message["id"]] = message
            self._add_calls_in(message, requests)
        self.thread.messages = messages

    def _start_in(self, messages: list[Json]) -> int | None:
        """Where this turn's messages start in a snapshot, or `None` if the snapshot is older than the input."""
        inputs = [at for at, message in enumerate(messages) if required(message, "role", str) == "user"]
        if not inputs:
            return 0
        if own := [at for at in inputs if messages[at]["id"] == self._input["id"]]:
            return own[0] + 1
        # A server may give the messages ids of its own, and may shorten the history or rewrite the input.
        has_input = len(inputs) >= self._inputs or messages[inputs[-1]].get("content") == self._input["content"]
        return inputs[-1] + 1 if has_input else None

    def _add_calls_in(self, message: Json, requests: Counter[str]) -> None:
        """`requests` counts the calls with each id that the snapshot has had so far."""
        for request in objects(message, "toolCalls"):
            id, function = request["id"], required(request, "function", dict)
            function["arguments"] = optional(function, "arguments", str)
            required(function, "name", str)
            requests[id] += 1
            if len(known := [call for call in self.calls if call.id == id]) < requests[id]:
                self.calls.append(Call(id, function, bool(message.get("subagentRunId"))))
            elif function["arguments"]:
                known[requests[id] - 1].function = function
        if message["role"] == "tool" and requests[id := required(message, "toolCallId", str)]:
            call = [call for call in self.calls if call.id == id][requests[id] - 1]
            if not call.has_result:
                call.result = {"error": message["error"]} if message.get("error") else message.get("content")

    def _add_finish(self, event: Json) -> None:
        outcome = (
            {"type": event["outcome"]} if isinstance(event.get("outcome"), str) else optional(event, "outcome", dict)
        )
        if outcome and outcome.get("type") != "success":
            raise TargetError(f"the agent's run did not finish, so the reply is not whole: {quoted(outcome)}")
        self._pending = optional(outcome, "pendingToolCallIds", list)
        if unknown := [id for id in self._pending if all(call.id != id for call in self.calls)]:
            raise broken(event, f"the pending call {quoted(unknown[0])} was never sent")
        self._usages.append(_usage(objects(event, "usage")))
        self._is_finished = True


def _said(message: Json) -> str | None:
    """The text, if the agent itself said it to the user."""
    is_reply = message["role"] == "assistant" and not message.get("subagentRunId")
    return optional(message, "content", str) if is_reply else None


def _usage(entries: list[Json]) -> Usage | None:
    counts: list[Any] = [(entry.get("inputTokens"), entry.get("outputTokens")) for entry in entries]
    return total_usage(counted(*pair) if all(isinstance(n, int) for n in pair) else None for pair in counts)
