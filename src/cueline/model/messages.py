"""What is sent to a target, and what comes back."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

import msgspec
from msgspec import UNSET, Struct

from cueline.support.errors import TargetError
from cueline.support.limits import too_deep

Role = Literal["system", "user", "assistant", "tool"]

NESTED = "nested:"
"""Starts the id of a sub-agent's call, which the outer model never saw and so must not find in its history."""
TRACED = "traced:"
"""Starts the id of a call that only a trace showed. The agent did not send it, so it does not get it back."""
UNKNOWN_ARGUMENTS = "(not recorded)"
"""The arguments of a call whose span does not have them."""


@dataclass(frozen=True, slots=True)
class Usage:
    """The tokens that one turn took, over all the model requests that it made."""

    input_tokens: int
    output_tokens: int

    @property
    def total_tokens(self) -> int:
        """Input and output together."""
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(self.input_tokens + other.input_tokens, self.output_tokens + other.output_tokens)


@dataclass(frozen=True, slots=True)
class ToolCall:
    """One call of a tool. Leave `result` out if there is none yet: `None` is a result."""

    name: str
    arguments: Any = field(default_factory=dict)
    """A mapping. JSON text is parsed, and kept as text if it is malformed."""
    _: KW_ONLY
    result: Any = UNSET
    id: str | None = None

    def __post_init__(self) -> None:
        arguments = {} if self.arguments is None else self.arguments
        if isinstance(arguments, str):
            try:
                arguments = msgspec.json.decode(arguments.strip() or "{}")
            except msgspec.DecodeError:
                return
            except RecursionError:
                raise too_deep(f"the call of '{self.name}'") from None
        object.__setattr__(self, "arguments", arguments)

    @property
    def has_result(self) -> bool:
        """Whether the target revealed what the tool returned."""
        return self.result is not UNSET


@dataclass(frozen=True, slots=True)
class Reply:
    """A target's answer to one input. What the target did not reveal is `None`, not empty."""

    text: str | None
    _: KW_ONLY
    tool_calls: Sequence[ToolCall] | None = None
    usage: Usage | None = None
    state: Any = None
    latency: float | None = None
    """Seconds until the reply was whole, without time spent queueing. cueline measures it."""
    first_token: float | None = None
    """Seconds until the first piece of a streamed reply."""
    ending: Literal["refused", "filtered", "cut_off"] | None = None
    """Why the reply is not an ordinary, whole one."""
    activities: Sequence[dict[str, Any]] | None = None
    carried: Sequence[int] | None = None
    """The positions in `activities` of those that came late, in answer to an earlier input."""
    response: dict[str, Any] | None = None
    """The `status` and `body` with which an Activity agent answered the input."""
    thinking: str | None = None
    """A leading `<think>` block, with its tags, that cueline took off the front of `text`."""
    calls_assumed: str | None = field(default=None, compare=False)
    """An HTTP target's `tool_calls` expression, if it found no call and a misspelt key could be the cause."""
    warnings: Sequence[str] | None = None
    """What the target noticed that may make a pass on this reply misleading. They become the scenario's warnings."""
    incomplete_trace: str | None = None
    """Why the turn's trace may lack spans. The calls in `tool_calls` were made, but there may have been others."""


class Image(Struct, frozen=True):
    """An image in a message."""

    url: str
    """A web address, or a `data:` URL that holds a local file."""
    alt: str = ""


class Message(Struct, frozen=True, omit_defaults=True, tag="message", tag_field="kind"):
    """One chat message: text, or parts that are texts and images."""

    role: Role
    content: str | tuple[str | Image, ...]
    tool_calls: tuple[ToolCall, ...] = ()
    """On an assistant message: the calls that it made before it said `content`."""

    @property
    def text(self) -> str:
        """The text, without any images."""
        if isinstance(self.content, str):
            return self.content
        return "\n".join(part for part in self.content if isinstance(part, str))


class Arguments(Struct, frozen=True, tag="arguments", tag_field="kind"):
    """The input of the invocation form: named parameters, or one unnamed text."""

    named: Mapping[str, Any] = {}
    only: str | None = None

    @property
    def text(self) -> str:
        return self.only or "\n".join(f"{name}: {value}" for name, value in self.named.items())


class Activity(Struct, frozen=True, tag="activity", tag_field="kind"):
    """An input in the Activity protocol, under its camelCase wire names."""

    fields: Mapping[str, Any]

    @property
    def text(self) -> str:
        return str(self.fields.get("text") or f"({self.fields.get('type', 'message')} activity)")


Input = Message | Arguments | Activity


def as_message(sent: Input) -> Message:
    """An input for a target that takes chat messages. Raises `TargetError` if that would lose its point."""
    if isinstance(sent, Activity):
        lost = [f"'{name}'" for name in ("value", "attachments") if sent.fields.get(name) not in (None, [])]
        if sent.fields.get("type", "message") != "message":
            lost = [f"an activity of type '{sent.fields['type']}'"]
        if lost or not sent.fields.get("text"):
            raise TargetError(
                f"this target takes only text, so it cannot be given {' or '.join(lost) or 'an empty message'}. "
                "Send a message with 'text', or test an 'activity:URL' target."
            )
    return in_history(sent)


def in_history(sent: Input) -> Message:
    """An input as later turns see it."""
    return sent if isinstance(sent, Message) else Message("user", sent.text)


def as_history(reply: Reply | None) -> tuple[Message, ...]:
    """A reply as later turns see it: one message, or none if the agent said and did nothing."""
    if reply is None:
        return ()
    calls = tuple(call for call in reply.tool_calls or () if not str(call.id).startswith((NESTED, TRACED)))
    if reply.text is None and reply.thinking is None and not calls:
        return ()
    # The agent gets back what it sent, and a recording is matched by that.
    return (Message("assistant", (reply.thinking or "") + (reply.text or ""), calls),)
