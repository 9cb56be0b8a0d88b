"""Joins several turns into one, for the checks on a simulation or on a whole conversation."""

from collections.abc import Sequence
from functools import reduce
from operator import add
from typing import Any

from cueline.model.check import Turn
from cueline.model.messages import Reply


def long_turn(turns: Sequence[Turn]) -> Turn:
    """Several turns as one: all texts and calls, the tokens summed, the slowest times, and the last state.

    What one turn hides is hidden for the whole.
    """
    if len(turns) == 1:
        return turns[0]
    replies = [turn.reply for turn in turns]

    def known(name: str) -> list[Any] | None:
        values = [getattr(reply, name) for reply in replies]
        return None if any(value is None for value in values) else values

    texts = [reply.text for reply in replies if reply.text is not None]
    calls, usages, latencies, first_tokens = map(known, ("tool_calls", "usage", "latency", "first_token"))
    endings = {reply.ending for reply in replies}
    has_activities = any(reply.activities is not None for reply in replies)
    whole = Reply(
        "\n".join(filter(None, texts)) if texts else None,
        tool_calls=None if calls is None else [call for each in calls for call in each],
        usage=None if usages is None else reduce(add, usages),
        state=replies[-1].state,
        latency=None if latencies is None else max(latencies),
        first_token=None if first_tokens is None else max(first_tokens),
        ending="cut_off" if "cut_off" in endings else replies[-1].ending,
        activities=[each for reply in replies for each in reply.activities or ()] if has_activities else None,
        carried=replies[0].carried,
        response=replies[-1].response,
        thinking="".join(reply.thinking or "" for reply in replies) or None,
        incomplete_trace=next((reply.incomplete_trace for reply in replies if reply.incomplete_trace), None),
    )
    return Turn(turns[0].input, whole)
