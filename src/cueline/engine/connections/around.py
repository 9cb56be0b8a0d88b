"""What surrounds one run: the setting `around`, its observers, and the canned tools."""

import asyncio
import inspect
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    AsyncExitStack,
    asynccontextmanager,
    contextmanager,
)
from dataclasses import replace
from functools import partial
from typing import Any

from cueline.model.messages import Reply, ToolCall
from cueline.model.plain_reply import plain_reply
from cueline.model.target import Hooks, Run, Target
from cueline.support.calling.calls import abandonable, timed
from cueline.support.calling.threads import call, in_thread
from cueline.support.errors import TargetError
from cueline.support.plain import plain_part
from cueline.targets.adapt import as_target

SECONDS_TO_TEAR_DOWN = 10.0
"""How long a teardown is waited for after Ctrl-C."""


async def enter_around(around: Callable[[Run], Any], run: Run, stack: AsyncExitStack) -> object:
    """Gives what `around` yields."""
    if inspect.isgeneratorfunction(around):
        around = contextmanager(around)
    elif inspect.isasyncgenfunction(around):
        around = asynccontextmanager(around)
    async with timed("'around'"):
        manager = await call(around, run)
        if isinstance(manager, AbstractAsyncContextManager):
            manager = _abandonable(manager)
        elif isinstance(manager, AbstractContextManager):
            manager = _on_the_runs_thread(manager)
        else:
            raise TargetError("'around' must give a context manager. Put a yield between set-up and teardown.")
        yielded = await manager.__aenter__()
        stack.push_async_callback(_tear_down, manager)
    return yielded


async def open_target(yielded: object, stack: AsyncExitStack) -> Target:
    """What `around` yielded, as a target that is open for this run."""
    target = as_target(yielded)
    if isinstance(target, AbstractAsyncContextManager):
        async with timed("the target"):
            await abandonable(stack.enter_async_context(target))
    return target


async def _tear_down(manager: AbstractAsyncContextManager[Any]) -> None:
    # It is told of no exception, so that it can neither swallow one nor skip the lines after its yield.
    async with timed("the teardown of 'around'"):
        await manager.__aexit__(None, None, None)


@asynccontextmanager
async def _abandonable(manager: AbstractAsyncContextManager[Any]) -> AsyncIterator[Any]:
    yield await abandonable(manager.__aenter__())
    await abandonable(manager.__aexit__(None, None, None))


@asynccontextmanager
async def _on_the_runs_thread(manager: AbstractContextManager[Any]) -> AsyncIterator[Any]:
    entered = []

    def enter() -> None:
        entered.append(manager.__enter__())

    try:
        await _to_its_end(in_thread(enter))
        yield entered[0]
    finally:
        if entered:
            await _to_its_end(in_thread(partial(manager.__exit__, None, None, None)))


async def _to_its_end(work: Coroutine[Any, Any, Any]) -> None:
    """A thread cannot be cancelled, and half a set-up or teardown would leave things behind."""
    task = asyncio.create_task(work)
    try:
        await asyncio.shield(task)
    except asyncio.CancelledError:
        await asyncio.wait([task], timeout=SECONDS_TO_TEAR_DOWN)
        task.cancel()
        raise


def require_tools_taken(hooks: Hooks) -> None:
    """Raises `TargetError` if nothing took the scenario's canned tools."""
    if hooks.canned and not hooks.took_tools:
        raise TargetError(
            "this scenario has canned tools, but nothing took them, so the real tools might run. "
            "Test a bare model, give your function a 'tools' parameter, or use run.tools in 'around'."
        )


class Observers:
    """Adds the state and the tool calls that `run.observe` reports to each reply."""

    def __init__(self, hooks: Hooks) -> None:
        self._hooks = hooks
        self._earlier: list[ToolCall] = []
        self._seen: list[ToolCall] = []

    def start_turn(self) -> None:
        self._earlier = self._seen

    async def state(self) -> Any:
        """A copy of the state as it is now, or `None` if nothing observes it."""
        if self._hooks.observe_state is None:
            return None
        async with timed("the observer"):
            return plain_part(await call(self._hooks.observe_state), "the state")

    async def completed(self, reply: Reply) -> Reply:
        """`reply` with what the observers see now."""
        if self._hooks.canned.faults:
            raise TargetError(self._hooks.canned.faults[0])
        if self._hooks.observe_state:
            reply = plain_reply(replace(reply, state=await self.state()), reply.latency)
        if self._hooks.observe_calls:
            async with timed("the observer"):
                calls = await call(self._hooks.observe_calls)
            self._seen = list(plain_reply(Reply(None, tool_calls=list(calls)), None).tool_calls or ())
            if _requests(self._seen[: len(self._earlier)]) != _requests(self._earlier):
                raise TargetError("the observer dropped earlier tool calls. Return every call of the run so far.")
            reply = replace(
                reply, tool_calls=self._seen[len(self._earlier) :], calls_assumed=None, incomplete_trace=None
            )
        return reply


def _requests(calls: list[ToolCall]) -> list[tuple[str, Any]]:
    return [(each.name, each.arguments) for each in calls]
