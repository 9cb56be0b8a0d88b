"""Follows an A2A task through one turn, in version 1.0 or 0.3, and finds what the agent added to it."""

from collections.abc import Iterable

from cueline.model.messages import Reply
from cueline.model.thinking import FirstTokenTimer
from cueline.support.errors import TargetError
from cueline.support.plain import json_text
from cueline.targets.protocols.events import Json, broken, objects, optional, quoted, required
from cueline.targets.reply_parts import joined

_KINDS = {"task": "task", "message": "message", "status-update": "statusUpdate", "artifact-update": "artifactUpdate"}
_ANSWERED = ("completed", "input-required")
_FAILURES = {
    "failed": "the agent's task failed",
    "canceled": "the agent's task was canceled",
    "cancelled": "the agent's task was canceled",
    "rejected": "the agent rejected the task",
    "auth-required": "the agent's task is unfinished, since it waits for someone to sign in",
}


class Task:
    """A task as one turn leaves it. `before` is the same for the previous turn."""

    def __init__(self, before: "Task | None" = None) -> None:
        self.id = ""
        self.context_id: str = before.context_id if before else ""
        self.state = ""
        self._status: Json = {}
        self._artifacts: dict[str, list[Json]] = {}
        self._earlier: dict[str, list[Json]] = {}
        """The parts that earlier turns left in each artifact."""
        self._earlier_status: Json | None = None
        self._timer = FirstTokenTimer()
        if before:
            self._earlier = before._earlier | before._artifacts
            if before.state == "input-required":
                self.id, self._earlier_status, self._artifacts = before.id, before._status, dict(before._artifacts)
        self._earlier_id: str = before.id if before else ""
        self._streamed: set[str] = set()
        """The artifacts that were sent anew in this turn."""

    @property
    def is_answered(self) -> bool:
        return self.state in _ANSWERED

    def add(self, result: Json) -> None:
        """Takes in the result of a request, or an event. Raises `TargetError` if the task has failed."""
        if "kind" in result:
            result = {_KINDS.get(required(result, "kind", str), ""): result}
        if (kind := next((kind for kind in _KINDS.values() if kind in result), None)) is None:
            raise broken(result, "there is neither a task nor a message")
        event = required(result, kind, dict)
        self.context_id = optional(event, "contextId", str) or self.context_id
        if kind == "message":
            # Once a task is under way, only its status says that it has ended.
            if not self.state and _from_agent(event):
                self._set_status({"state": "completed", "message": event})
            return
        self.id = required(event, "id" if kind == "task" else "taskId", str)
        if kind == "artifactUpdate":
            self._add_artifact(required(event, "artifact", dict), append=event.get("append") is True)
            return
        for at, artifact in enumerate(objects(event, "artifacts")):
            self._artifacts[optional(artifact, "artifactId", str) or str(at)] = objects(artifact, "parts")
        status = required(event, "status", dict)
        # A continued task may first be shown as the previous turn left it.
        is_stale = kind == "task" and status == self._earlier_status and not self._new_artifacts()
        self._set_status({"state": "submitted"} if is_stale else status)

    def _add_artifact(self, artifact: Json, *, append: bool) -> None:
        id, parts = optional(artifact, "artifactId", str), objects(artifact, "parts")
        if not append:
            self._streamed.add(id)
            self._artifacts[id] = []
        elif self._artifacts.get(id) is self._earlier.get(id):
            self._artifacts[id] = list(self._artifacts.get(id, ()))
        self._artifacts.setdefault(id, []).extend(parts)
        self._timer.add_text(_text([parts]) or "")
        self.state = self.state or "working"

    def _set_status(self, status: Json) -> None:
        self._status = status
        self.state = optional(status, "state", str).removeprefix("TASK_STATE_").lower().replace("_", "-") or "unknown"
        if self.state in _FAILURES:
            raise TargetError(f"{_FAILURES[self.state]}.{self.said()}")
        if self.is_answered:
            self._timer.add_text(self._answer() or "")

    def said(self) -> str:
        """A sentence for an error message, which quotes the agent, or empty text."""
        return f" It said {quoted(text)}." if (text := self._answer()) else ""

    def reply(self, *, streamed: bool) -> Reply:
        text = self._answer()
        return Reply(text, first_token=self._timer.seconds(text) if streamed and text else None)

    def _answer(self) -> str | None:
        groups = self._new_artifacts()
        message = optional(self._status, "message", dict)
        if _from_agent(message) and not self._is_earlier_message(message):
            return _text([*groups, objects(message, "parts")], last_is_message=True)
        # A new task that has nothing else may give the same answer under the same id.
        return _text(groups if groups or self.id == self._earlier_id else list(self._artifacts.values()))

    def _is_earlier_message(self, message: Json) -> bool:
        """A task that moves on may keep the question of the previous turn in its status."""
        earlier = self._earlier_status or {}
        return message == earlier.get("message") and self.state != "input-required"

    def _new_artifacts(self) -> list[list[Json]]:
        new = []
        for id, parts in self._artifacts.items():
            old = [] if id in self._streamed else self._earlier.get(id, [])
            if parts != old:
                is_extended = self.id == self._earlier_id and parts[: len(old)] == old
                new.append(parts[len(old) :] if is_extended else parts)
        return new


def _from_agent(message: Json) -> bool:
    return bool(message) and message.get("role") not in ("user", "ROLE_USER")


def _text(groups: list[list[Json]], *, last_is_message: bool = False) -> str | None:
    """The text of some artifacts, and of a message. Data counts, as JSON, only where there is no text."""
    groups = [list(_shown(parts)) for parts in groups]
    # The parts of an artifact may be the pieces of a stream, cut within a word.
    separators = [""] * (len(groups) - last_is_message) + ["\n"] * last_is_message
    texts = [
        separator.join(optional(part, "text", str) for part in parts)
        for separator, parts in zip(separators, groups, strict=True)
    ]
    if last_is_message and texts[-1].strip() in map(str.strip, texts[:-1]):
        texts.pop()
    data = (json_text(part["data"]) for parts in groups for part in parts if "data" in part)
    return joined(text for text in texts if text.strip("\n")) or joined(data)


def _shown(parts: list[Json]) -> Iterable[Json]:
    """Google ADK sends its model's thoughts and function calls as parts, which it marks."""
    return (part for part in parts if not any(map(optional(part, "metadata", dict).get, ("adk_thought", "adk_type"))))
