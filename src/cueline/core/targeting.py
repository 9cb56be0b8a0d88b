"""What a target is."""

from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Any, Protocol
from uuid import uuid4

from cueline.core.messages import Input, Message, Reply
from cueline.core.tools import CannedFunctions


@dataclass(slots=True)
class Hooks:
    """The engine's side of a `Run`: what it offers there, and what the user's code did with it."""

    canned: CannedFunctions = field(default_factory=CannedFunctions)
    took_tools: bool = False
    observe_state: Callable[[], Any] | None = None
    observe_calls: Callable[[], Any] | None = None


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

    def session(self, run: Run) -> AbstractAsyncContextManager[Session]: ...
