"""One run's conversation with an Activity agent."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from cueline.model.messages import Input, Message, Reply
from cueline.support.errors import TargetError
from cueline.support.limits import limits
from cueline.targets.activity.endpoint import AgentEndpoint
from cueline.targets.activity.inbox import Inbox, too_many
from cueline.targets.activity.isolation import Isolation, conversation_of
from cueline.targets.activity.outgoing import completed, fields_of
from cueline.targets.activity.replies import IN_RESPONSE, expected_replies, final_text, require_no_crash
from cueline.targets.activity.turn_end import TurnEnd


@dataclass(slots=True)
class _Turn:
    input_id: str = ""
    conversation: str = ""
    activities: list[dict[str, Any]] = field(default_factory=list)
    """All that arrived, so that nothing is lost."""
    answers: list[dict[str, Any]] = field(default_factory=list)
    """Those that can be an answer to this turn's input. Only they make its text."""
    carried: list[int] = field(default_factory=list)
    response: dict[str, Any] | None = None

    def reply(self) -> Reply:
        text, carried = final_text(self.answers), list(self.carried) or None
        return Reply(text, activities=list(self.activities), carried=carried, response=self.response)


class ActivitySession:
    def __init__(
        self,
        endpoint: AgentEndpoint,
        inbox: Inbox,
        isolation: Isolation,
        turn_end: TurnEnd,
        channel: str,
        delivery_mode: str,
    ) -> None:
        self._endpoint = endpoint
        self._inbox = inbox
        self._isolation = isolation
        self._turn_end = turn_end
        self._channel = channel
        self._delivery_mode = delivery_mode
        self._input_ids: set[str] = set()
        self._turn = _Turn()

    async def send(self, input: Input, history: Sequence[Message]) -> Reply:
        activity = completed(fields_of(input), service_url=self._inbox.url, channel_id=self._channel)
        if self._delivery_mode in IN_RESPONSE and not activity.get("deliveryMode"):
            activity["deliveryMode"] = self._delivery_mode
        self._turn = _Turn(activity["id"], activity["conversation"]["id"])
        self._input_ids.add(activity["id"])
        self._isolation.mark(activity)
        self._inbox.members[activity["from"]["id"]] = activity["from"]
        self._collect(self._inbox.take(), before_input=True)
        self._inbox.start_turn()
        response = await self._deliver(activity)
        inline: list[dict[str, Any]] = []
        if activity.get("deliveryMode") in IN_RESPONSE:
            inline, response = expected_replies(response, invoke=activity["type"] == "invoke")
        self._turn.response = self._isolation.unmarked(response)
        self._collect([*self._inbox.take(), *inline])
        return self._turn.reply()

    async def listen(self, seconds: float, *, until_more: bool) -> Reply | None:
        known = len(self._turn.activities)
        self._collect(self._inbox.take())
        if seconds > 0:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    while not (until_more and len(self._turn.activities) > known):
                        await self._inbox.wait()
                        self._collect(self._inbox.take())
            self._collect(self._inbox.take())
        return self._turn.reply() if len(self._turn.activities) > known else None

    async def _deliver(self, activity: dict[str, Any]) -> dict[str, Any]:
        """An agent that is stuck in a loop never answers the POST, so a full inbox ends the wait too."""
        posted = asyncio.create_task(self._turn_end.deliver(self._endpoint, self._inbox, activity))
        broken = asyncio.create_task(self._inbox.broken.wait())
        try:
            await asyncio.wait((posted, broken), return_when=asyncio.FIRST_COMPLETED)
        finally:
            posted.cancel()
            broken.cancel()
            await asyncio.gather(posted, broken, return_exceptions=True)
        self._inbox.require_whole()
        return posted.result()

    def _collect(self, arrived: list[dict[str, Any]], *, before_input: bool = False) -> None:
        turn = self._turn
        own = [self._isolation.unmarked(each) for each in arrived if not self._isolation.is_foreign(each)]
        positions = enumerate(own, len(turn.activities))
        turn.carried += [position for position, each in positions if before_input or self._answers_earlier(each)]
        turn.activities += own
        if not before_input:
            turn.answers += filter(self._can_answer, own)
        if len(turn.activities) > limits().activities:
            self._inbox.fail(too_many())
            raise TargetError(too_many())
        require_no_crash(own)

    def _can_answer(self, activity: dict[str, Any]) -> bool:
        if activity.get("type") == "messageDelete":
            return True  # Its conversation id is read from a URL, where the SDK may have cut it short.
        return not self._answers_earlier(activity) and conversation_of(activity) in (None, self._turn.conversation)

    def _answers_earlier(self, activity: dict[str, Any]) -> bool:
        answered = str(activity.get("replyToId"))
        return answered != self._turn.input_id and answered in self._input_ids
