"""Conversions that the adapters of frameworks built on pydantic share."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import is_dataclass, replace
from typing import Any, TypeVar, is_typeddict
from uuid import uuid4

from msgspec.structs import replace as replace_fields
from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from cueline.model.messages import Message
from cueline.support.errors import TargetError


def as_declared(context: dict[str, Any], kind: Any) -> Any:
    """The run's `context` as the type that the agent declares for its own."""
    if kind in (None, type(None), object, Any) or isinstance(kind, TypeVar):
        return context or None
    try:
        if kind in (str, int, float, bool):
            if len(context) != 1:
                raise TypeError(f"it needs exactly one value, and has {len(context)}")
            return _validated(next(iter(context.values())), kind)
        if _is_plain_class(kind):
            ready = [value for value in context.values() if type(value) is kind]
            return ready[0] if len(ready) == 1 else kind(**context)
        return _validated(context, kind)
    except ValidationError as error:
        # Its own text quotes the values, which may be secret.
        problem = "; ".join(
            f"{'.'.join(map(str, each['loc'][1:])) or 'value'}: {each['msg']}" for each in error.errors()
        )
    except TypeError as error:
        problem = str(error)
    raise TargetError(
        f"'context' does not fit the agent's {getattr(kind, '__name__', kind)} ({problem}). "
        "Set 'context' in the scenario or the config, or add live objects to run.context in 'around'."
    )


def _is_plain_class(kind: Any) -> bool:
    return inspect.isclass(kind) and not (
        is_dataclass(kind) or is_typeddict(kind) or issubclass(kind, BaseModel | Mapping)
    )


def _validated(value: Any, kind: Any) -> Any:
    if is_typeddict(kind) and type(kind).__module__ == "typing":
        # Before Python 3.12, pydantic rejects these.
        if missing := sorted(kind.__required_keys__ - value.keys()):
            raise TypeError(f"it lacks {', '.join(missing)}")
        return value
    # Inside a tuple, since pydantic takes no config for a bare dataclass, whose fields may be live objects.
    config = ConfigDict(arbitrary_types_allowed=True, coerce_numbers_to_str=True)
    return TypeAdapter(tuple[kind], config=config).validate_python((value,))[0]


def with_complete_calls(messages: Sequence[Message]) -> Iterator[Message]:
    """`messages` with an id and a result on every call, which model APIs require."""
    for message in messages:
        if message.role == "tool":
            raise TargetError(
                "this framework takes a tool's result only with its call, so a [TOOL] message cannot be delivered. "
                "Use a canned tool instead."
            )
        if message.role != "user" and not isinstance(message.content, str):
            if not all(isinstance(part, str) for part in message.content):
                raise TargetError(f"this framework takes no image from the {message.role}. Move it to a user message.")
            message = replace_fields(message, content=message.text)
        calls = tuple(
            replace(call, id=call.id or f"cue{uuid4().hex[:6]}", result=call.result if call.has_result else "")
            for call in message.tool_calls
        )
        yield replace_fields(message, tool_calls=calls) if calls else message
