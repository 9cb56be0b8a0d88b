"""Puts one reply together from the steps of a turn: the texts, token counts and tool results of its requests."""

from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from operator import add
from typing import Any

from cueline.model.messages import NESTED, ToolCall, Usage


def joined(texts: Iterable[str | None]) -> str | None:
    """Joins texts with line breaks. Returns `None` if every text is `None`."""
    said = [text for text in texts if text is not None]
    return "\n".join(filter(None, said)) if said else None


def counted(input_tokens: int, output_tokens: int) -> Usage | None:
    """Returns `None` for 0 and 0. Servers report that when they did not count, and it would pass any budget."""
    return Usage(input_tokens, output_tokens) if input_tokens or output_tokens else None


def total_usage(requests: Iterable[Usage | None]) -> Usage | None:
    """Adds up token counts. If one is unknown, so is the total: a partial sum could wrongly pass a budget."""
    usages = list(requests)
    return None if not usages or None in usages else reduce(add, filter(None, usages))


def give_result(calls: list[ToolCall], id: str | None, result: Any) -> bool:
    """Sets the result of the first call with this id that has none yet. Returns whether there was such a call."""
    for position, call in enumerate(calls):
        if call.id == id and not call.has_result:
            calls[position] = replace(call, result=result)
            return True
    return False


def as_nested(call: ToolCall) -> ToolCall:
    """Marks a sub-agent's call. Checks see it, but the history of later turns leaves it out."""
    return replace(call, id=f"{NESTED}{call.id or ''}")


def with_nested(
    shown: Iterable[ToolCall], nested_calls: Iterable[tuple[str | None, Iterable[ToolCall]]]
) -> list[ToolCall]:
    """Puts each group of nested calls after the shown call with its id. Groups that match no call come last."""
    left = list(nested_calls)
    calls: list[ToolCall] = []
    for call in shown:
        at = next((at for at, (id, _) in enumerate(left) if id == call.id), None)
        calls += [call] if at is None else [call, *map(as_nested, left.pop(at)[1])]
    return [*calls, *(as_nested(call) for _, nested in left for call in nested)]
