"""How large, deep or slow an input may be. `[tool.cueline.limits]` in the config changes these."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import msgspec

from cueline.support.errors import TargetError, UsageError, suggestion


@dataclass(frozen=True, slots=True, kw_only=True)
class Limits:
    file_bytes: int = 10_000_000
    nesting: int = 100
    yaml_values: int = 1_000_000
    reply_bytes: int = 10_000_000
    activities: int = 10_000
    regex_seconds: float = 1.0


# Readers and checks recurse, and Python's stack ends at 1,000 calls. `regex` overflows on a far longer timeout.
_HIGHEST = {"nesting": 200, "regex_seconds": 86_400}
_in_force = Limits()


class OverLimit(TargetError, ValueError):
    """In a file it is a problem on a line, and in a reply or a check the outcome `error`."""


def limits() -> Limits:
    return _in_force


def use_limits(chosen: Limits) -> None:
    """They hold for the process, since readers, checks, servers and threads that share no caller all need them."""
    global _in_force
    _in_force = chosen


def valid_limits(table: Any) -> Limits:
    if not isinstance(table, Mapping):
        raise UsageError("'limits' must be a table. Write [tool.cueline.limits], then reply_bytes = 50_000_000.")
    kinds = {each.name: each.type for each in fields(Limits)}
    chosen = {}
    for name, value in table.items():
        if name not in kinds:
            raise UsageError(f"unknown limit '{name}'. {suggestion(name, kinds)}")
        try:
            # Not strict, since a value that comes from ${ENV} is always text.
            number = chosen[name] = msgspec.convert(value, kinds[name], strict=False)
        except msgspec.ValidationError:
            number = 0
        if not 0 < number <= _HIGHEST.get(name, number):
            kind = "a whole number" if kinds[name] is int else "a number"
            most = f" and at most {_HIGHEST[name]:,}" if name in _HIGHEST else ""
            raise UsageError(f"the limit '{name}' must be {kind} above 0{most}, not {value!r}.")
    return Limits(**chosen)


def or_raise(name: str) -> str:
    """The end of a refusal, after its first remedy."""
    return f"or raise '{name}' in [tool.cueline.limits]."


def too_deep(what: str) -> OverLimit:
    return OverLimit(f"{what} is nested more than {_in_force.nesting} deep. Flatten it, {or_raise('nesting')}")


def too_long(what: str) -> OverLimit:
    return OverLimit(f"{what} is over {_in_force.reply_bytes:,} bytes. Look for a loop, {or_raise('reply_bytes')}")


def too_slow(what: str) -> str:
    return f"{what} ran for over {_in_force.regex_seconds:g} s. Simplify it, {or_raise('regex_seconds')}"


def require_shallow(data: Any, what: str) -> None:
    """`data` is a tree of dicts and lists. It is walked level by level, so that no depth can exhaust the stack."""
    level = [data]
    for _ in range(_in_force.nesting + 1):
        if not (nests := [each for each in level if isinstance(each, (dict, list))]):
            return
        level = [item for each in nests for item in (each.values() if isinstance(each, dict) else each)]
    raise too_deep(what)
