"""Reads a protocol's JSON events, and refuses those that break the protocol."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any, TypeVar

from cueline.support.errors import TargetError
from cueline.support.limits import require_shallow
from cueline.support.plain import json_text
from cueline.support.secrets import clipped
from cueline.targets.http.events import DONE
from cueline.targets.http.responses import ResponseReader, decoded, excerpt

T = TypeVar("T")
Json = dict[str, Any]


def json_events(response: ResponseReader) -> aclosing[AsyncGenerator[Json]]:
    """Yields each event's JSON object, until `[DONE]` or the end of the stream."""
    return aclosing(_json_events(response))


async def _json_events(response: ResponseReader) -> AsyncGenerator[Json]:
    if not response.is_stream:
        sent = excerpt(await response.read())
        raise TargetError(f"the agent did not answer with an event stream. Check the URL and protocol. It sent {sent}")
    async with response.events() as events:
        async for event in events:
            if event.data == DONE or not event.data.strip():
                continue
            if not isinstance(value := decoded(event.data), dict):
                raise TargetError(f"an event is not a JSON object, so the reply may lack a part: {clipped(event.data)}")
            require_shallow(value, "an event")
            yield value


def required(event: Json, key: str, kind: type[T]) -> T:
    """The value of a field that the protocol requires."""
    if not isinstance(value := event.get(key), kind):
        raise broken(event, f"'{key}' is missing or has the wrong type")
    return value


def optional(event: Json, key: str, kind: type[T]) -> T:
    """The value of a field, or an empty value if it is missing or null."""
    return kind() if event.get(key) is None else required(event, key, kind)


def objects(event: Json, key: str) -> list[Json]:
    """The objects in a list that may be missing."""
    items: list[Any] = optional(event, key, list)
    if not all(isinstance(item, dict) for item in items):
        raise broken(event, f"'{key}' is not a list of objects")
    return items


def broken(event: Json, problem: str) -> TargetError:
    """The error for an event that cannot be understood."""
    return TargetError(f"the agent broke its protocol, so the reply may lack a part: {problem} in {quoted(event)}")


def quoted(value: Any) -> str:
    """A value as short JSON text, with secrets masked."""
    return clipped(json_text(value), 400)
