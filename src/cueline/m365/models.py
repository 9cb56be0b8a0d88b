"""Converts between the SDK's objects and the plain data that the rest of cueline works on."""

import sys
from collections.abc import Mapping
from enum import Enum
from importlib import import_module
from typing import Any

from cueline.checks.activity.fields import with_wire_names
from cueline.support.errors import TargetError, missing_extra
from cueline.support.plain import plain
from cueline.support.secrets import clipped

_SDK = "microsoft_agents.activity"


def is_sdk_activity(value: Any) -> bool:
    return _SDK in sys.modules and isinstance(value, sys.modules[_SDK].Activity)


def as_data(value: Any, *, pattern: bool = False) -> Any:
    """Converts to JSON data with camelCase names. A `pattern` keeps its rules, and only the fields that were set."""
    if callable(getattr(value, "model_dump", None)):
        return value.model_dump(mode="json", by_alias=True, exclude_none=True, exclude_unset=pattern)
    if isinstance(value, Mapping):
        return {str(plain(key)): as_data(item, pattern=pattern) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_data(item, pattern=pattern) for item in value]
    if pattern and callable(value):
        return value
    if hasattr(value, "__dict__") and not isinstance(value, Enum | str) and (fields := _public(vars(value))):
        return as_data(fields, pattern=pattern)
    return plain(value)


def _public(attributes: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in attributes.items() if not name.startswith("_")}


def wire_fields(activity: Any) -> dict[str, Any]:
    """Returns the camelCase fields of a text, an `Activity`, or a dict with camelCase or snake_case keys."""
    if isinstance(activity, str):
        return {"type": "message", "text": activity}
    if not isinstance(fields := as_data(activity), dict):
        raise TypeError(f"expected a text, an Activity or a dict, not {type(activity).__name__}.")
    return _without_nulls(fields if is_sdk_activity(activity) else with_wire_names(fields))


def _without_nulls(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def sdk_activity(fields: Mapping[str, Any]) -> Any:
    model = require(_SDK, "Reading replies as Activity objects").Activity
    try:
        return model.model_validate(_without_nulls(fields))
    except ValueError as error:
        raise TargetError(f"the SDK does not accept this as an activity: {clipped(str(error), 400)}") from None


def populate_activity(original: Any, defaults: Any) -> Any:
    """A copy of an `Activity` or a dict, in which each field that is unset comes from `defaults`."""
    fields = wire_fields(defaults) | wire_fields(original)
    return type(original).model_validate(fields) if is_sdk_activity(original) else fields


def require(module: str, feature: str) -> Any:
    """Imports a module of the `m365` extra, or raises an error that says how to install it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise missing_extra(feature, "m365") from error
