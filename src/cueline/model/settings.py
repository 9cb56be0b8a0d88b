"""The settings, their defaults, and how the values from flags, files and the config combine."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from math import isfinite
from pathlib import Path
from typing import Any, Literal

import msgspec

from cueline.model.messages import Message, Role
from cueline.model.scenario import Expect
from cueline.support.errors import UsageError, suggestion
from cueline.support.plain import plain

RECORDING_SETTINGS = ("record", "replay", "record_missing")
# A layer sets one of a group at most, and that replaces what weaker layers set of it.
_ALTERNATIVES = (("pass_rate", "required"), RECORDING_SETTINGS)


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    target: Any = None
    judge: Any = "local"
    jobs: int = 8
    runs: int = 1
    pass_rate: float = 1.0
    required: int | None = None
    stop_early: bool = False
    timeout: float = 60.0
    retries: int = 2
    history: Literal["written", "actual"] = "written"
    initial_messages: tuple[Message, ...] = ()
    keep_going: bool = False
    strict: bool = False
    known_tools: tuple[str, ...] = ()
    parallel_turns: bool = False
    unsure: Literal["report", "guess"] = "report"
    unsure_band: tuple[float, float] | None = None
    judge_votes: int = 1
    judge_prompt: str | None = None
    judge_cache: bool = True
    options: Mapping[str, Any] = field(default_factory=dict)
    context: Mapping[str, Any] = field(default_factory=dict)
    around: Any = None
    record: str | None = None
    replay: str | None = None
    record_missing: str | None = None
    always: tuple[Expect, ...] = ()

    @classmethod
    def from_layers(cls, *layers: Mapping[str, Any]) -> "Settings":
        """Combine validated settings, weakest first."""
        merged: dict[str, Any] = {}
        for layer in layers:
            merged = inherited_settings(merged, layer)
            for name, value in layer.items():
                if name == "always":
                    value = (*merged.get(name, ()), *value)
                elif name in ("options", "context"):
                    value = {**merged.get(name, {}), **value}
                merged[name] = value
        settings = cls(**merged)
        if settings.required is not None and settings.required > settings.runs:
            raise UsageError(f"'required' is {settings.required}, but 'runs' is only {settings.runs}. Raise 'runs'.")
        return settings


def inherited_settings(weaker: Mapping[str, Any], stronger: Mapping[str, Any]) -> dict[str, Any]:
    """The weaker settings as they apply under the stronger ones, before the two are merged."""
    replaced = {name for group in _ALTERNATIVES if not stronger.keys().isdisjoint(group) for name in group}
    kept = {name: value for name, value in weaker.items() if name not in replaced}
    # "2 of 3" must not become "2 of 50". A count that was given without enough runs names no share, so it stays.
    runs = kept.get("runs", 0)
    if "required" in kept and kept["required"] <= runs and stronger.get("runs", runs) != runs:
        kept["pass_rate"] = kept.pop("required") / runs
    return kept


SETTING_NAMES = tuple(each.name for each in fields(Settings))
JUDGE_SETTINGS = ("judge", "unsure", "unsure_band", "judge_votes", "judge_prompt", "judge_cache", "timeout", "retries")
"""All that matters where a text is judged and no agent is called."""

_Rule = tuple[Any, Callable[[Any], bool], str]
_COUNT: _Rule = (int, lambda count: count >= 1, "a whole number, 1 or more")
_SWITCH: _Rule = (bool, lambda _: True, "true or false")
_RULES: dict[str, _Rule] = {
    "jobs": _COUNT,
    "runs": _COUNT,
    "required": _COUNT,
    "retries": (int, lambda count: count >= 0, "a whole number, 0 or more"),
    "pass_rate": (float, lambda rate: 0 < rate <= 1, "above 0 and at most 1, such as 0.8"),
    "timeout": (float, lambda seconds: seconds > 0 and isfinite(seconds), "a number of seconds above 0"),
    "stop_early": _SWITCH,
    "keep_going": _SWITCH,
    "strict": _SWITCH,
    "known_tools": (tuple[str, ...], lambda names: all(map(str.strip, names)), "a list of names, such as [refund]"),
    "parallel_turns": _SWITCH,
    "history": (Literal["written", "actual"], lambda _: True, "'written' or 'actual'"),
    "unsure": (Literal["report", "guess"], lambda _: True, "'report' or 'guess'"),
    "unsure_band": (
        tuple[float, float],
        lambda band: 0 <= band[0] < band[1] <= 1,
        "two probabilities, the lower one first, such as [0.1, 0.9]",
    ),
    "judge_votes": (int, lambda count: 1 <= count <= 99, "a whole number from 1 to 99"),
    "judge_prompt": (str, lambda text: bool(text.strip()), "some text"),
    "judge_cache": _SWITCH,
    "options": (dict[str, Any], lambda _: True, "a mapping, such as {temperature: 0}"),
    "context": (dict[str, Any], lambda _: True, "a mapping, such as {user: ada}"),
}


class _WrittenMessage(msgspec.Struct, forbid_unknown_fields=True):
    role: Role
    content: str


def valid_setting(name: str, value: Any) -> Any:
    """The value in the form that `Settings` holds. `target`, `judge`, `around` and `always` are left to the caller."""
    if name not in SETTING_NAMES:
        raise UsageError(f"unknown setting '{name}'. {suggestion(name, SETTING_NAMES)}")
    if name == "initial_messages":
        return _messages(value)
    if name in RECORDING_SETTINGS:
        if not isinstance(value, str | os.PathLike) or not str(value).strip():
            raise UsageError(f"'{name}' must be the path of a folder, not {value!r}.")
        # Absolute, since an agent may change the working folder.
        return str(Path(value).absolute())
    if name not in _RULES:
        return value
    kind, in_range, wanted = _RULES[name]
    try:
        # Not strict, since a value that comes from ${ENV} or an example row is always text.
        converted = msgspec.convert(plain(value), kind, strict=False)
        if in_range(converted):
            return converted
    except msgspec.ValidationError:
        pass
    raise UsageError(f"'{name}' must be {wanted}, not {value!r}.")


def refuse_conflicts(layer: Mapping[str, Any]) -> None:
    for group in _ALTERNATIVES:
        if len(given := [name for name in group if name in layer]) > 1:
            raise UsageError(f"'{given[0]}' and '{given[1]}' cannot both be set. Keep one.")


def _messages(value: Any) -> tuple[Message, ...]:
    try:
        written = msgspec.convert(value, list[_WrittenMessage], from_attributes=True)
    except msgspec.ValidationError as error:
        raise UsageError(f"'initial_messages' must be a list of messages with a role and content: {error}.") from None
    return tuple(Message(each.role, each.content) for each in written)
