"""The connection between a run and its agent. A live one calls the target, and a recording can take its place."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack, nullcontext
from copy import deepcopy
from time import perf_counter
from typing import Any, Protocol, cast

from cueline.engine.connections.around import Observers, enter_around, open_target, require_tools_taken
from cueline.engine.connections.traces import late_span_handlers
from cueline.engine.plan import Plan
from cueline.model.messages import Input, Message, Reply
from cueline.model.plain_reply import plain_reply
from cueline.model.target import Capabilities, Hooks, Listener, Run, Session, capabilities_of, with_session
from cueline.model.tools import CannedFunctions
from cueline.model.tracing import TurnTrace
from cueline.support.calling.calls import abandonable, metered, timed
from cueline.support.errors import TargetError

_NO_TRACE = nullcontext()


class Connection(Protocol):
    """What a run talks to."""

    capabilities: Capabilities
    """Known once it is open."""
    waited: float
    """The seconds spent waiting for more since the latest reply."""

    async def open(self, stack: AsyncExitStack, scripted: Sequence[Message]) -> None:
        """Connects for one run. `stack` disconnects."""

    async def first_state(self) -> Any:
        """The state before the first turn, or `None` if nothing observes it."""

    async def ask(self, input: Input, history: Sequence[Message]) -> Reply:
        """The reply as plain data, with its latency and what the observers saw."""

    async def listen(self, seconds: float, *, until_more: bool) -> Reply | None:
        """The latest reply anew, if more of it came."""


def _copy(mapping: Mapping[str, Any]) -> dict[str, Any]:
    return deepcopy(dict(mapping)) if mapping else {}


class LiveConnection:
    """Calls the target, inside `around` if there is one."""

    capabilities = Capabilities()
    _session: Session

    def __init__(self, plan: Plan, number: int, *, traces_every_turn: bool = False) -> None:
        self._plan = plan
        self._hooks = Hooks(CannedFunctions(plan.scenario.tools))
        self._run = Run(
            scenario=plan.scenario.name,
            number=number,
            context=_copy(plan.settings.context),
            options=_copy(plan.settings.options),
            retries=plan.settings.retries,
            _hooks=self._hooks,
        )
        self._observers = Observers(self._hooks)
        self._latency: float | None = None
        self._last_look = 0.0
        self._traces_every_turn = traces_every_turn
        self._trace: TurnTrace | None = None
        """That of the latest turn, if it was waited for."""
        self.replaced_target = False
        """Whether `around` yielded another target than the one that was named."""
        self.waited = 0.0

    async def open(self, stack: AsyncExitStack, scripted: Sequence[Message]) -> None:
        target, around = await self._plan.connect()
        if around is not None:
            yielded = await enter_around(around, self._run, stack)
            if yielded is not None:
                if self._plan.named and not self._plan.named.is_same(yielded):
                    self.replaced_target = True
                    self._plan.named.note_replaced()
                target = await open_target(yielded, stack)
        if target is None:
            raise TargetError("there is no target to test. Yield one from 'around', or set 'target'.")
        capabilities = capabilities_of(target, self._run)
        if scripted and capabilities.stateful and not capabilities.takes_messages:
            raise TargetError(
                f"this target keeps its own conversation, so a scripted {scripted[0].role} message cannot be "
                "delivered. Remove that message, or test a target that takes a history."
            )
        if type(manager := target.session(self._run)) is nullcontext:
            self._session = manager.enter_result  # Nothing to wait for or to close, so it needs no timer.
        else:
            async with timed("the target"):
                self._session = await abandonable(stack.enter_async_context(manager))
        self.capabilities = with_session(capabilities, self._session)
        require_tools_taken(self._hooks)
        if self._hooks.tracer:
            self._on_late_span = late_span_handlers(self._plan, every_turn=self._traces_every_turn)

    async def first_state(self) -> Any:
        return await self._observers.state()

    async def ask(self, input: Input, history: Sequence[Message]) -> Reply:
        tracer = self._hooks.tracer
        on_late_span = next(self._on_late_span) if tracer else None
        with tracer.turn(on_late_span) if tracer else _NO_TRACE as trace:
            async with metered("the target") as stopwatch:
                reply = await stopwatch.watch(self._session.send(input, history))
                latency = stopwatch.elapsed
        if trace and on_late_span:
            await trace.wait()  # Outside the call, so it takes no slot and is no part of the latency.
        self._trace, self._latency = trace if on_late_span else None, latency
        self.waited, self._last_look = 0.0, perf_counter()
        if not isinstance(reply, Reply):
            raise TargetError(f"the target's session returned {type(reply).__name__}. Return a cueline.Reply.")
        self._observers.start_turn()
        return await self._completed(reply)

    async def listen(self, seconds: float, *, until_more: bool) -> Reply | None:
        reply = None
        if self.capabilities.replies_late:
            # The time that a check took since the last look is part of a deadline, but not of a sleep.
            spent = perf_counter() - self._last_look if until_more else 0
            reply = await cast(Listener, self._session).listen(max(seconds - spent, 0), until_more=until_more)
        elif seconds and not until_more:
            await asyncio.sleep(seconds)
        if reply is not None and until_more:
            seconds = min(seconds, perf_counter() - self._last_look)
        self.waited, self._last_look = round(self.waited + seconds, 6), perf_counter()
        return None if reply is None else await self._completed(reply)

    async def _completed(self, reply: Reply) -> Reply:
        reply = plain_reply(reply, self._latency)
        if self._trace:
            reply = plain_reply(self._trace.added_to(reply), self._latency)
        return await self._observers.completed(reply)
