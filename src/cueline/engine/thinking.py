"""Prepares what comes over a line for the checks, in the same way whether it is live or replayed."""

from collections.abc import Sequence
from contextlib import AsyncExitStack

from cueline.engine.connection import Connection
from cueline.model.messages import NESTED, Input, Message, Reply
from cueline.model.thinking import split_thinking


class ThinkingSplitter:
    """It goes around a line that records, so that a recording keeps each reply as it arrived."""

    def __init__(self, line: Connection) -> None:
        self._line = line
        self.stateful = False
        self.tools: frozenset[str] | None = None
        self.waited = 0.0

    async def open(self, stack: AsyncExitStack, scripted: Sequence[Message]) -> None:
        await self._line.open(stack, scripted)
        self.stateful, self.tools = self._line.stateful, self._line.tools

    async def ask(self, input: Input, history: Sequence[Message]) -> Reply:
        return self._read(await self._line.ask(input, history))

    async def listen(self, seconds: float, *, until_more: bool) -> Reply | None:
        reply = await self._line.listen(seconds, until_more=until_more)
        self.waited = self._line.waited
        return None if reply is None else self._read(reply)

    def _read(self, reply: Reply) -> Reply:
        self.waited = self._line.waited
        for call in reply.tool_calls or ():
            # This is a sub-agent that the target did not know of, and it may have more tools.
            if self.tools is not None and call.name not in self.tools and str(call.id).startswith(NESTED):
                self.tools = None
        return split_thinking(reply)
