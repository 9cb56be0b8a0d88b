"""Validates settings, and combines the layers that flags, files and the config give. `setting_fields` declares them."""

import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Self, get_args

import msgspec

from cueline.model.messages import Message, Role
from cueline.model.scenario import Expect
from cueline.setting_fields import SETTINGS, SettingFields
from cueline.support.errors import UsageError, suggestion
from cueline.support.plain import plain
from cueline.support.secrets import redact
from cueline.support.validation import converted

SETTING_NAMES = tuple(SETTINGS)
RECORDING_SETTINGS = tuple(name for name, each in SETTINGS.items() if each.one_of == "recording")
JUDGE_SETTINGS = tuple(name for name, each in SETTINGS.items() if each.for_judge)


class Settings(SettingFields):
    """The value of every setting for one scenario."""

    __slots__ = ()

    @property
    def shared_checks(self) -> tuple[Expect, ...]:
        """The checks that every scenario gets: those of `always` and of `at_end`."""
        return (*self.always, *self.at_end)

    @classmethod
    def from_layers(cls, *layers: Mapping[str, Any]) -> Self:
        """Combine validated layers of settings, weakest first."""
        settings = cls(**merged_layers(*layers))
        if settings.required is not None and settings.required > settings.runs:
            raise UsageError(f"'required' is {settings.required}, but 'runs' is only {settings.runs}. Raise 'runs'.")
        return settings


def merged_layers(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """One layer that stands for these validated ones, weakest first."""
    merged: dict[str, Any] = {}
    for layer in filter(None, layers):
        by_key = {name: {**merged[name], **layer[name]} for name in _in_both(merged, layer, "by_key")}
        merged = {**inherited_settings(merged, layer), **layer, **by_key, **added_settings(merged, layer)}
    return merged


def _in_both(weaker: Mapping[str, Any], stronger: Mapping[str, Any], merge: str) -> list[str]:
    return [name for name in stronger if name in weaker and SETTINGS[name].merge == merge]


def added_settings(weaker: Mapping[str, Any], stronger: Mapping[str, Any]) -> dict[str, Any]:
    """The joined lists of the settings that add up, where both layers have them."""
    return {name: (*weaker[name], *stronger[name]) for name in _in_both(weaker, stronger, "add")}


def inherited_settings(weaker: Mapping[str, Any], stronger: Mapping[str, Any]) -> dict[str, Any]:
    """The weaker layer, without the settings that the stronger layer replaces with an alternative."""
    replaced = {SETTINGS[name].one_of for name in stronger} - {None}
    kept = {name: value for name, value in weaker.items() if SETTINGS[name].one_of not in replaced}
    # If `runs` changes, "2 of 3" must not become "2 of 50", so the count becomes a share.
    runs = kept.get("runs", 0)
    if "required" in kept and kept["required"] <= runs and stronger.get("runs", runs) != runs:
        kept["pass_rate"] = kept.pop("required") / runs
    return kept


def refuse_conflicts(layer: Mapping[str, Any]) -> None:
    """Raise `UsageError` if one layer sets two settings that are alternatives."""
    first: dict[str, str] = {}
    for name, setting in SETTINGS.items():
        if name in layer and setting.one_of and first.setdefault(setting.one_of, name) != name:
            raise UsageError(f"'{first[setting.one_of]}' and '{name}' cannot both be set. Keep one.")


@cache
def bounded_type(name: str) -> Any:
    """The type of a data setting together with its bounds, for msgspec."""
    setting = SETTINGS[name]
    meta = msgspec.Meta(**setting.bounds)
    if not setting.is_list:
        return Annotated[setting.type, meta]
    items = tuple(item if item is ... else Annotated[item, meta] for item in get_args(setting.type))
    return tuple[items]  # type: ignore[valid-type]


class _WrittenMessage(msgspec.Struct, forbid_unknown_fields=True):
    role: Role
    content: str


def valid_setting(name: str, value: Any) -> Any:
    """The value in the form that `Settings` holds. Specs and checks are returned unchanged, for the caller to read."""
    if (setting := SETTINGS.get(name)) is None:
        raise UsageError(f"unknown setting '{name}'. {suggestion(name, SETTINGS)}")
    match setting.kind:
        case "data":
            problem = f"'{name}' must be {setting.expects}, not {value!r}."
            value = converted(plain(value), bounded_type(name), problem)
            if setting.is_valid and not setting.is_valid(value):
                raise UsageError(problem)
        case "folder" | "file":
            if not isinstance(value, str | os.PathLike) or not str(value).strip():
                raise UsageError(f"'{name}' must be the path of a {setting.kind}, not {value!r}.")
            # Absolute, since an agent may change the working folder.
            return str(Path(value).absolute())
        case "specs":
            if not isinstance(value, list | tuple) or not value or any(each is None for each in value):
                raise UsageError(f"""'{name}' must be a list of one or more targets, such as ["small", "large"].""")
            specs = [each for each in value if isinstance(each, str)]
            if twice := [each for each in specs if specs.count(each) > 1]:
                raise UsageError(f"'{name}' has '{redact(twice[0])}' twice. To repeat a scenario, set 'runs'.")
            return tuple(value)
        case "messages":
            try:
                written = msgspec.convert(value, list[_WrittenMessage], from_attributes=True)
            except msgspec.ValidationError as error:
                raise UsageError(f"'{name}' must be a list of messages with a role and content: {error}.") from None
            return tuple(Message(each.role, each.content) for each in written)
    return value
