"""What a target is."""

from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol
from uuid import uuid4

from msgspec import Struct, structs

from cueline.model.messages import Input, Message, Reply
from cueline.model.tools import CannedFunctions

if TYPE_CHECKING:
    from cueline.model.tracing import Tracer


@dataclass(slots=True)
class Hooks:
    """The engine's side of a `Run`: what it offers there, and what the user's code did with it."""

    canned: CannedFunctions = field(default_factory=CannedFunctions)
    took_tools: bool = False
    observe_state: Callable[[], Any] | None = None
    observe_calls: Callable[[], Any] | None = None
    conversation_id: Any = None
    tracer: "Tracer | None" = None


@dataclass(slots=True, kw_only=True)
class Run:
    """One play of a scenario. Its mappings are its own to change."""

    id: str = field(default_factory=lambda: str(uuid4()))
    """Unique to this run, so it serves as a conversation id."""
    scenario: str = ""
    number: int = 1
    """Which repeat this is."""
    context: dict[str, Any] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)
    """Request parameters for a model, such as `temperature`. They beat the target's own."""
    retries: int = 0
    _hooks: Hooks = field(default_factory=Hooks)

    @property
    def tools(self) -> CannedFunctions:
        """The scenario's canned tools. Whoever reads this must put them in place of the real ones."""
        self._hooks.took_tools = True
        return self._hooks.canned

    @property
    def conversation_id(self) -> Any:
        """The id under which an HTTP target's server knows this conversation, or `None` until there is one."""
        return self._hooks.conversation_id

    def observe(self, state: Callable[[], Any] | None = None, *, tool_calls: Callable[[], Any] | None = None) -> None:
        """After each turn, `state()` becomes `Reply.state`, and `tool_calls()` lists every call of the run so far."""
        given = [each for each in (state, tool_calls) if each is not None]
        if not given or not all(map(callable, given)):
            raise TypeError("observe takes a function, as in run.observe(lambda: {...}), to call after each turn.")
        self._hooks.observe_state = state or self._hooks.observe_state
        self._hooks.observe_calls = tool_calls or self._hooks.observe_calls


class Session(Protocol):
    """One conversation with a target."""

    async def send(self, input: Input, history: Sequence[Message]) -> Reply:
        """Answer `input`, which follows `history`. Raise `TargetError` where a traceback would add nothing."""


class Listener(Protocol):
    """A session whose agent can say more after `send` has returned."""

    async def listen(self, seconds: float, *, until_more: bool) -> Reply | None:
        """Wait that long, or with `until_more` only until there is news.

        Gives the latest turn's whole reply as it now stands, or `None` if that is what it gave last.
        """


class Target(Protocol):
    """What is tested. Making one needs no key and does no I/O.

    A target that holds connections or processes is also an async context manager. cueline enters it before the first
    run, where it raises `UsageError` for a missing setting, and leaves it in the same task after the last.

    A target that remembers the conversation itself sets `stateful = True`, and gets an empty history. If it can also
    take system and other scripted messages, it sets `takes_messages = True`, and its history holds the new ones.
    """

    def session(self, run: Run) -> AbstractAsyncContextManager[Session]:
        """Opens one conversation. Several may be open at once."""


class Capabilities(Struct, frozen=True, kw_only=True):
    """What the engine needs to know about a target."""

    stateful: bool = False
    """It remembers the conversation itself."""
    takes_messages: bool = False
    """Though stateful, it can be given scripted messages."""
    replies_late: bool = False
    """Its sessions are `Listener`s."""
    tools: frozenset[str] | None = None
    """The names of all its tools. A list that may be incomplete is `None`."""


class BuiltInTarget:
    """Declares its capabilities. They are made of attributes, since users set those on objects and in subclasses."""

    stateful: bool = False
    takes_messages: bool = False
    _replies_late = False

    def _capabilities(self, run: Run) -> Capabilities:
        """Asked once the target is open, before the session for `run` begins."""
        return Capabilities(
            stateful=bool(self.stateful),
            takes_messages=bool(self.takes_messages),
            replies_late=self._replies_late,
            tools=self._tool_names(run),
        )

    def _tool_names(self, run: Run) -> frozenset[str] | None:
        return None


def capabilities_of(target: object, run: Run) -> Capabilities:
    """Those that a built-in target declares, or that a user's own shows by its attributes."""
    if isinstance(target, BuiltInTarget):
        return target._capabilities(run)
    return Capabilities(stateful=is_stateful(target), takes_messages=takes_messages(target))


def is_stateful(target: object) -> bool:
    """For a wrapper, which takes this over before there is a run."""
    return bool(getattr(target, "stateful", False))


def takes_messages(target: object) -> bool:
    """For a wrapper, which takes this over before there is a run."""
    return bool(getattr(target, "takes_messages", False))


def with_session(capabilities: Capabilities, session: Session) -> Capabilities:
    """A user's own target shows that it replies late only by its session's `listen` method."""
    return structs.replace(capabilities, replies_late=True) if hasattr(session, "listen") else capabilities


def canned_names(run: Run) -> frozenset[str]:
    """Unlike reading `run.tools`, this does not count as taking them."""
    return frozenset(function.__name__ for function in run._hooks.canned)
