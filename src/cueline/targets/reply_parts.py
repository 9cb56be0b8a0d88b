"""Puts one reply together from the steps of a turn: the texts, token counts and tool results of its requests."""

from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from operator import add
from typing import Any

from cueline.model.messages import NESTED, ToolCall, Usage


def joined(texts: Iterable[str | None]) -> str | None:
    said = [text for text in texts if text is not None]
    return "\n".join(filter(None, said)) if said else None


def counted(input_tokens: int, output_tokens: int) -> Usage | None:
    """Servers and libraries put 0 and 0 for a request that was not counted, which would pass any budget."""
    return Usage(input_tokens, output_tokens) if input_tokens or output_tokens else None


def total_usage(requests: Iterable[Usage | None]) -> Usage | None:
    """Unknown if any part is, since a sum without it would pass too small a budget."""
    usages = list(requests)
    return None if not usages or None in usages else reduce(add, filter(None, usages))


def give_result(calls: list[ToolCall], id: str | None, result: Any) -> bool:
    """Whether a call was waiting for it. Some servers use an id again in each step, so the first such call gets it."""
    for position, call in enumerate(calls):
        if call.id == id and not call.has_result:
            calls[position] = replace(call, result=result)
            return True
    return False


def as_nested(call: ToolCall) -> ToolCall:
    """Marked so that checks see it, but the history of later turns leaves it out."""
    return replace(call, id=f"{NESTED}{call.id or ''}")


def with_nested(shown: Iterable[ToolCall], led_to: Iterable[tuple[str | None, Iterable[ToolCall]]]) -> list[ToolCall]:
    """`shown`, each followed by the calls that `led_to` has for its id. Those that follow none come last."""
    left = list(led_to)
    calls: list[ToolCall] = []
    for call in shown:
        at = next((at for at, (id, _) in enumerate(left) if id == call.id), None)
        calls += [call] if at is None else [call, *map(as_nested, left.pop(at)[1])]
    return [*calls, *(as_nested(call) for _, nested in left for call in nested)]
