"""Reads `[tool.cueline.profiles.NAME]`, a layer that lies over the rest of the config."""

from collections.abc import Mapping
from typing import Any

from cueline.setting_fields import SETTINGS
from cueline.support.errors import UsageError, suggestion
from cueline.support.validation import converted

_TABLES = ("targets", "prices", "limits")


def take_profile(table: dict[str, Any], name: str) -> dict[str, Any]:
    """Removes the profiles from a config's table, and gives the settings of the one with this name, as written.

    Its tables are merged into the config's. An empty name stands for no profile.
    """
    problem = "each profile is a table. Write [tool.cueline.profiles.NAME], then its settings."
    profiles: dict[str, dict[str, Any]] = converted(table.pop("profiles", {}), dict[str, dict[str, Any]], problem)
    # The keys of every profile are checked, so that a typo in the nightly one shows before the night.
    for each, profile in profiles.items():
        for key in profile:
            if key not in (known := (*SETTINGS, *_TABLES)):
                remedy = "Move it out of the profile." if key == "checks" else suggestion(key, known)
                raise UsageError(f"the profile '{each}' cannot set '{key}'. {remedy}")
    if not name:
        return {}
    if name not in profiles:
        raise UsageError(f"there is no profile '{name}'. {suggestion(name, profiles)}")
    for key in profiles[name].keys() & _TABLES:
        table[key] = _merged(table.get(key, {}), profiles[name].pop(key))
    return profiles[name]


def profile_in(table: Mapping[str, Any], name: str) -> Mapping[str, Any]:
    """A profile of a config that is not in force, and so is not validated. It is empty if there is none."""
    profile = profiles.get(name) if isinstance(profiles := table.get("profiles"), dict) else None
    return profile if isinstance(profile, dict) else {}


def _merged(weaker: Any, stronger: Any) -> Any:
    if not (isinstance(weaker, dict) and isinstance(stronger, dict)):
        return stronger
    if isinstance(stronger.get("url"), str):
        # These are two names for one key, and `spec` would win.
        weaker = {key: value for key, value in weaker.items() if key != "spec"}
    return weaker | {key: _merged(weaker.get(key), value) for key, value in stronger.items()}


def still_needed(settings: Mapping[str, Any], profile: Mapping[str, Any]) -> dict[str, Any]:
    """The config's settings without those that the profile replaces, whose variables then need not be set."""
    groups = {SETTINGS[name].one_of for name in profile} - {None}

    def is_replaced(name: str) -> bool:
        if (setting := SETTINGS.get(name)) is None:
            return False
        # `required` is a count of `runs`, so it cannot be read without them.
        is_base = name == "runs" and "required" in settings
        return setting.one_of in groups or (name in profile and setting.merge == "replace" and not is_base)

    return {name: value for name, value in settings.items() if not is_replaced(name)}
