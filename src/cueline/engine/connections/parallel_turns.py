"""The setting `parallel_turns`: sends all turns at once, where no input depends on a real reply."""

import asyncio
from collections import deque
from collections.abc import Sequence
from contextlib import AsyncExitStack

from cueline.engine.connections.connection import LiveConnection
from cueline.engine.plan import Plan
from cueline.engine.script import script_of
from cueline.model.conversation import Conversation
from cueline.model.messages import Input, Message, Reply
from cueline.model.scenario import Ask, Expect, Say


def can_overlap(plan: Plan) -> bool:
    """Whether every input and its history are known before any reply."""
    settings, scenario = plan.settings, plan.scenario
    asks = [step for step in scenario.steps if isinstance(step, Ask)]
    return (
        settings.history == "written"
        and settings.jobs > 1
        and settings.around is None
        and not scenario.tools
        and all(ask.written is not None for ask in asks[:-1])
        and all(isinstance(step, Say | Ask | Expect) for step in scenario.steps)
    )


class ParallelTurns(LiveConnection):
    """Replies are still taken and checked in order, so the results are those of a serial run."""

    def __init__(self, plan: Plan, number: int) -> None:
        super().__init__(plan, number)
        self._pending: deque[asyncio.Task[Reply]] = deque()

    async def open(self, stack: AsyncExitStack, scripted: Sequence[Message]) -> None:
        await super().open(stack, scripted)
        if self.capabilities.stateful or self.capabilities.replies_late:
            return
        stack.push_async_callback(self._give_up_the_rest)
        written = Conversation()
        for turn in script_of(self._plan.scenario, self._plan.settings):
            written.add_messages(turn.before)
            self._pending.append(asyncio.create_task(super().ask(turn.ask.input, written.history_for_target())))
            written.add_turn(turn.ask.input, None, turn.ask.written)

    async def ask(self, input: Input, history: Sequence[Message]) -> Reply:
        return await (self._pending.popleft() if self._pending else super().ask(input, history))

    async def _give_up_the_rest(self) -> None:
        for task in self._pending:
            task.cancel()
        await asyncio.gather(*self._pending, return_exceptions=True)
