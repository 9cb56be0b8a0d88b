"""Asks any target for an answer in JSON, as a model judge and a simulated user do."""

from collections.abc import Mapping, Sequence
from typing import Any

from cueline.model.messages import Message, Reply
from cueline.model.plain_reply import plain_reply
from cueline.model.target import Run, Target, is_stateful
from cueline.support.calling.calls import abandonable, call_limits, metered
from cueline.support.errors import TargetError
from cueline.targets.lifetime import Wrapper


class JsonAsker(Wrapper):
    """Each question has a session of its own. It counts toward `jobs`, and has the usual timeout."""

    def __init__(self, target: Target, who: str, schema: Mapping[str, Any]) -> None:
        """`who` names the target in messages. A model that can is held to `schema`."""
        super().__init__(target)
        self._target = target
        self._who = who
        self._structured: dict[str, Any] = getattr(target, "options_for_schema", lambda _: {})(schema)

    async def ask(self, instructions: str, messages: Sequence[Message]) -> Reply:
        """A stateful target takes no history, so it gets everything in one message."""
        if is_stateful(self._target):
            sent = [Message("user", "\n\n".join([instructions, *(message.text for message in messages)]))]
        else:
            sent = [Message("system", instructions), *messages]
        async with metered(self._who):
            if options := self._structured:
                try:
                    return await self._send(sent, options)
                except TargetError as error:
                    # Only the endpoint's answer can tell whether it has structured output.
                    if getattr(error, "status", None) not in (400, 404, 422, 500, 501):
                        raise
            answer = await self._send(sent, {})
            self._structured = {}
            return answer

    async def _send(self, sent: list[Message], options: dict[str, Any]) -> Reply:
        async with self._target.session(Run(options=dict(options), retries=call_limits.get().retries)) as session:
            return plain_reply(await abandonable(session.send(sent[-1], sent[:-1])), None)
