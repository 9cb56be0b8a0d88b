from copy import deepcopy

import pytest

from cueline.model.messages import Image, Message, ToolCall
from cueline.model.target import Run
from cueline.targets import FunctionTarget
from cueline.targets.history import History
from cueline.targets.models.openai_messages import to_dicts

CONVERSATION = [
    message
    for turn in range(6)
    for message in (
        Message("user", (f"Order {turn}", Image("https://example.com/lamp.png"))),
        Message("assistant", "Refunded", (ToolCall("refund", {"order": turn}, result={"ok": True}),)),
    )
]


def test_converting_turn_by_turn_gives_the_same_as_converting_all_at_once():
    history = History()
    for end in range(len(CONVERSATION) + 1):
        assert history.update(CONVERSATION[:end]).converted(to_dicts) == to_dicts(CONVERSATION[:end])


@pytest.mark.parametrize(
    "changed", [[], CONVERSATION[:3], CONVERSATION[2:], [Message("user", "Hi"), *CONVERSATION[1:]]]
)
def test_a_changed_history_is_converted_again(changed):
    history = History()
    history.update(CONVERSATION).converted(to_dicts)
    assert history.update(changed).converted(to_dicts) == to_dicts(changed)


def test_each_message_is_converted_once():
    history, seen = History(), []

    def convert(messages, spare_ids):
        seen.extend(messages)
        return messages

    for end in range(len(CONVERSATION) + 1):
        history.update(CONVERSATION[:end]).converted(convert)
    assert seen == CONVERSATION


async def test_a_function_that_changes_its_messages_does_not_change_later_turns():
    received = []

    def agent(messages):
        received.append(deepcopy(messages))
        messages[0]["content"][1]["image_url"].clear()
        messages[-1]["role"] = "system"
        messages.clear()
        return "Refunded"

    async with FunctionTarget(agent).session(Run()) as session:
        for at in (0, 2, 4):
            await session.send(CONVERSATION[at], CONVERSATION[:at])
    assert received == [to_dicts(CONVERSATION[: at + 1]) for at in (0, 2, 4)]
