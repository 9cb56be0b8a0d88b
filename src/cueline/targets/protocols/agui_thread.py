"""An AG-UI thread as its client holds it, and the tool calls in it."""

from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from msgspec import UNSET

from cueline.model.messages import ToolCall
from cueline.support.limits import limits, require_shallow, too_long
from cueline.support.plain import json_text
from cueline.support.secrets import clipped
from cueline.targets.protocols.events import Json, broken, objects
from cueline.targets.reply_parts import as_nested


@dataclass
class Thread:
    """What the client sends back with each run."""

    messages: list[Json] = field(default_factory=list)
    state: Any = None
    has_state: bool = False
    """Whether the agent has sent any state."""

    def add_result(self, call_id: str, content: Any, *, id: str = "", error: str | None = None) -> None:
        """Puts a tool message after the message with its call, where model APIs want it."""
        places = [
            at for at, each in enumerate(self.messages) if call_id in (c["id"] for c in each.get("toolCalls") or ())
        ]
        at = places[-1] + 1 if places else len(self.messages)
        while at < len(self.messages) and self.messages[at]["role"] == "tool":
            at += 1
        message = {"id": id or str(uuid4()), "role": "tool", "toolCallId": call_id, "content": content}
        self.messages.insert(at, message | ({"error": error} if error else {}))

    def patch_state(self, event: Json) -> None:
        """Applies a `STATE_DELTA`."""
        from jsonpatch import JsonPatchException, apply_patch
        from jsonpointer import JsonPointerException

        for operation in objects(event, "delta"):
            try:
                self.state = apply_patch(self.state, [operation], in_place=True)
            except (JsonPatchException, JsonPointerException, TypeError, LookupError) as error:
                raise broken(event, f"the patch does not fit the state ({clipped(str(error))})") from None
            if operation["op"] == "copy":  # Each one can double the state.
                require_shallow(self.state, "the state")
                if len(json_text(self.state)) > limits().reply_bytes:
                    raise too_long("the state")
        self.has_state = True


@dataclass
class Call:
    """A tool call of this turn."""

    id: str
    function: Json
    """Its `name` and `arguments`. The thread's message holds the same object."""
    is_nested: bool
    result: Any = UNSET
    is_canned: bool = False
    has_text_after: bool = False

    @property
    def name(self) -> str:
        return str(self.function["name"])

    @property
    def has_result(self) -> bool:
        return self.result is not UNSET

    def as_tool_call(self) -> ToolCall:
        call = ToolCall(self.name, self.function["arguments"], result=self.result, id=self.id)
        return as_nested(call) if self.is_nested else call
