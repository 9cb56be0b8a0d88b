"""How large, deep or slow an input may be. `[tool.cueline.limits]` in the config changes these."""

from dataclasses import dataclass, fields
from typing import Annotated, Any, get_args

from msgspec import Meta

from cueline import active_project
from cueline.support.errors import TargetError, UsageError, suggestion
from cueline.support.validation import converted

_Count = Annotated[int, Meta(gt=0, description="a whole number above 0")]


@dataclass(frozen=True, slots=True, kw_only=True)
class Limits:
    """The limits of one project. docs/limits.md says what each applies to."""

    file_bytes: _Count = 10_000_000
    # Readers and checks use recursion, and Python's stack ends at 1,000 calls.
    nesting: Annotated[int, Meta(gt=0, le=200, description="a whole number above 0 and at most 200")] = 100
    yaml_values: _Count = 1_000_000
    reply_bytes: _Count = 10_000_000
    activities: _Count = 10_000
    # The `regex` package overflows on a very long timeout.
    regex_seconds: Annotated[float, Meta(gt=0, le=86_400, description="a number above 0 and at most 86,400")] = 1.0


_DEFAULTS = Limits()


class OverLimit(TargetError, ValueError):
    """An input is over a limit. In a file this is a problem on a line. In a reply or a check the outcome is `error`."""


def limits() -> Limits:
    """The limits of the active project."""
    return project.limits if (project := active_project.current()) else _DEFAULTS


def valid_limits(table: Any) -> Limits:
    """Read the config's `limits` table. Raises `UsageError`."""
    converted(table, dict, "'limits' must be a table. Write [tool.cueline.limits], then reply_bytes = 50_000_000.")
    kinds = {each.name: each.type for each in fields(Limits)}
    chosen = {}
    for name, value in table.items():
        if name not in kinds:
            raise UsageError(f"unknown limit '{name}'. {suggestion(name, kinds)}")
        expects = get_args(kinds[name])[1].description
        chosen[name] = converted(value, kinds[name], f"the limit '{name}' must be {expects}, not {value!r}.")
    return Limits(**chosen)


def or_raise(name: str) -> str:
    """The end of an error message, which says how to raise the limit."""
    return f"or raise '{name}' in [tool.cueline.limits]."


def too_deep(what: str) -> OverLimit:
    """The error for the limit `nesting`."""
    return OverLimit(f"{what} is nested more than {limits().nesting} deep. Flatten it, {or_raise('nesting')}")


def too_long(what: str) -> OverLimit:
    """The error for the limit `reply_bytes`."""
    return OverLimit(f"{what} is over {limits().reply_bytes:,} bytes. Look for a loop, {or_raise('reply_bytes')}")


def too_slow(what: str) -> str:
    """The message for the limit `regex_seconds`."""
    return f"{what} ran for over {limits().regex_seconds:g} s. Simplify it, {or_raise('regex_seconds')}"


def require_shallow(data: Any, what: str) -> None:
    """Raise `OverLimit` if dicts and lists are nested too deeply. It uses no recursion, so any depth is safe."""
    level = [data]
    for _ in range(limits().nesting + 1):
        if not (nests := [each for each in level if isinstance(each, (dict, list))]):
            return
        level = [item for each in nests for item in (each.values() if isinstance(each, dict) else each)]
    raise too_deep(what)
