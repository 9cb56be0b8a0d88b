"""The user who says what the scenario's author wrote."""

from collections.abc import Iterable, Sequence

from cueline.model.conversation import Conversation
from cueline.model.messages import Input, Message


class ScriptedUser:
    """Gives fixed inputs in order, whatever the agent replies."""

    def __init__(self, inputs: Iterable[tuple[Sequence[Message], Input]]) -> None:
        """Each input comes with the scripted messages that stand before it."""
        self._inputs = iter(inputs)

    async def next(self, conversation: Conversation) -> Input | None:
        before, sent = next(self._inputs, ((), None))
        conversation.add_messages(before)
        return sent
