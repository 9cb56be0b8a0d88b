"""Decodes JSON data as a Python type, strictly: `"5"` is not an int."""

import dataclasses
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, get_args, get_origin, get_type_hints

import msgspec

from cueline.support.plain import json_text

Problem = tuple[Sequence[str | int], str]
"""The steps to a field, and what is wrong there."""

_PLACE = re.compile(r"(.*) - at `\$(.*)`", re.S)
_STEP = re.compile(r"\[(\d+)\]|\.([^.\[]+)|\[\.\.\.\]")


class Misfit(Exception):
    """The data does not fit the type or the schema."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        self.problems = problems


def type_name(kind: Any) -> str:
    return kind.__name__ if isinstance(kind, type) else re.sub(r"(?:[\w<>]+\.)+(?=[A-Za-z_])", "", repr(kind))


def decoder_for(kind: Any, *, allow_any: bool) -> Callable[[Any], Any]:
    """Raises `TypeError` for a type that cannot be used. The decoder raises `Misfit`."""
    try:
        if kind is None or isinstance(kind, str):
            raise TypeError("it is not a type")
        if kind in (Any, object) and not allow_any:
            raise TypeError("any JSON fits it")
        return _with_pydantic(kind) if _needs_pydantic(kind, set()) else _with_msgspec(kind)
    except (TypeError, NameError, ValueError, RuntimeError, ImportError) as error:
        raise TypeError(
            f"JSON cannot be checked against {type_name(kind)}: {str(error).rstrip('.')}. "
            "Pass a dataclass, a TypedDict, a msgspec or pydantic type, or a JSON Schema."
        ) from None


def _needs_pydantic(part: Any, seen: set[type]) -> bool:
    """Also for a constraint deep inside a plain dataclass, which msgspec would ignore."""
    owner = part if isinstance(part, type) else type(part)
    if any(base.__module__.startswith("pydantic.v1") for base in owner.__mro__):
        raise TypeError("pydantic 1 models are not supported")
    if hasattr(owner, "__get_pydantic_core_schema__") or hasattr(owner, "__pydantic_validator__"):
        return True
    if owner.__module__.partition(".")[0] in ("pydantic", "pydantic_core", "annotated_types"):
        return True
    inner = [*get_args(part), *filter(None, [get_origin(part), getattr(part, "__value__", None)])]
    if isinstance(part, type) and part not in seen:
        seen.add(part)
        inner += get_type_hints(part, include_extras=True).values()
        if dataclasses.is_dataclass(part):
            inner += [field.default for field in dataclasses.fields(part)]
    elif hasattr(part, "__value__"):  # A type alias, which may be recursive.
        if part in seen:
            return False
        seen.add(part)
    return any(_needs_pydantic(each, seen) for each in inner)


def _with_pydantic(kind: Any) -> Callable[[Any], Any]:
    import pydantic

    adapter = pydantic.TypeAdapter(kind)
    # pydantic puts off an undefined forward reference until first use.
    if not getattr(adapter, "pydantic_complete", True):
        adapter.rebuild(raise_errors=True)

    def decode(data: Any) -> Any:
        try:
            # From text, since only there does strict mode take a string for a date or an enum.
            return adapter.validate_json(json_text(data), strict=True)
        except pydantic.ValidationError as error:
            raise Misfit([(each["loc"], each["msg"]) for each in error.errors()]) from None

    return decode


def _with_msgspec(kind: Any) -> Callable[[Any], Any]:
    decoder = msgspec.json.Decoder(kind, strict=True)
    for custom in _custom_types(msgspec.inspect.type_info(kind), set()):
        raise TypeError(f"{type_name(custom)} has no JSON form")

    def decode(data: Any) -> Any:
        try:
            return decoder.decode(json_text(data))
        except msgspec.ValidationError as error:
            if (placed := _PLACE.fullmatch(str(error))) is None:
                raise Misfit([((), str(error))]) from None
            path = [int(index) if index else key or "*" for index, key in _STEP.findall(placed[2])]
            raise Misfit([(path, placed[1])]) from None

    return decode


def _custom_types(info: Any, seen: set[int]) -> Iterator[Any]:
    """msgspec accepts any class as a type, and complains only when data reaches it."""
    if isinstance(info, msgspec.inspect.CustomType):
        yield info.cls
    elif isinstance(info, tuple):
        for each in info:
            yield from _custom_types(each, seen)
    elif isinstance(info, msgspec.inspect.Type | msgspec.inspect.Field) and id(info) not in seen:
        seen.add(id(info))
        yield from _custom_types(msgspec.structs.astuple(info), seen)
