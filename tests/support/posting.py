"""Sends a message to a target without the engine."""

from cueline.model.messages import Message
from cueline.support.calling.calls import timed
from cueline.targets import Run


async def ask(target, text="Hi", **run):
    async with target, target.session(Run(**run)) as session, timed("the target"):
        return await session.send(Message("user", text), [])
