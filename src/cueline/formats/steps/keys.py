"""Validates the keys of a step or of its defaults, and gives them one spelling so that the two can be merged."""

from typing import Any

from cueline.checks.activity.assertions import InvokeResponse
from cueline.checks.activity.selection import Selector, read_quantifier
from cueline.checks.registry import find_check
from cueline.checks.values import is_number, shown
from cueline.formats import simulation
from cueline.formats.settings import read_checks
from cueline.formats.source import Source
from cueline.formats.steps.values import read_activity, read_payload_pattern, text_at
from cueline.formats.yaml_data import YamlList, YamlMapping
from cueline.support.errors import suggestion

Keys = dict[str, Any]

STEP_KEYS = {
    "input": ("activity", "text", "assertion"),
    "assertion": ("activity", "assertion", "selector", "quantifier", "invokeResponse", "check", "within", "scope"),
    "simulate": simulation.KEYS,
    "sleep": ("duration",),
    "skip": ("reason",),
    "breakpoint": (),
}
_SELECTOR_KEYS = ("activity", "model", "selector", "index")
_DELIVERY_MODES = ("normal", "notification", "expectReplies", "ephemeral", "stream")
_LONGEST_WAIT = 86_400


def read_keys(kind: str, step: Any, source: Source) -> Keys:
    """Returns the valid keys of a step of type `kind`, and reports each invalid key on its own line."""
    if not isinstance(step, YamlMapping):
        raise ValueError(f"'{kind}' takes keys, such as '{STEP_KEYS[kind][0]}', not {shown(step)}.")
    keys: Keys = {}
    for written, line in step.lines.items():
        key = "invokeResponse" if written == "invoke_response" else written
        if key == "description" or (key == "type" and str(step[key]).lower() == kind):
            continue
        with source.reporting(line):
            if key not in STEP_KEYS[kind]:
                known = (*STEP_KEYS[kind], "description")
                raise ValueError(f"unknown key '{key}' in a step of type '{kind}'. {suggestion(key, known)}")
            name = "activity" if (kind, key) == ("assertion", "assertion") else key
            if name in keys:
                raise ValueError(f"'{written}' is another name for a key that this step already has. Keep one.")
            keys[name] = _value(kind, name, step, written, source)
    if "text" in keys:
        if "text" in keys.setdefault("activity", {}):
            source.error(step.lines["text"], "this input has 'text' both here and in 'activity'. Keep one.")
        keys["activity"]["text"] = keys.pop("text")
    return keys


def _value(kind: str, name: str, step: YamlMapping, key: str, source: Source) -> Any:
    value = step[key]
    match name:
        case "activity":
            fields = read_activity(value, source, is_pattern=kind == "assertion")
            if (mode := fields.get("deliveryMode")) and kind == "input" and mode not in _DELIVERY_MODES:
                source.warn(step.lines[key], f"unknown deliveryMode '{mode}'. {suggestion(mode, _DELIVERY_MODES)}")
            return fields
        case "text" | "reason":
            if not isinstance(value := text_at(step, key), str):
                raise ValueError(f"'{key}' is text, not {shown(value)}. Put it in quotes.")
        case "assertion":
            return read_keys("assertion", value, source)
        case "selector":
            return _selector(value, source)
        case "quantifier":
            return read_quantifier(value)
        case "invokeResponse":
            InvokeResponse(value := read_payload_pattern(value))
        case "check":
            return read_checks(key, _as_entries(step, key), source)
        case "within" | "duration" if not (is_number(value) and 0 <= value <= _LONGEST_WAIT):
            raise ValueError(f"'{key}' is a number of seconds up to {_LONGEST_WAIT}, such as 0.5, not {shown(value)}.")
        case "scope" if value not in ("turn", "run"):
            raise ValueError(f"'scope' is 'turn' or 'run', not {shown(value)}.")
    return value


def _selector(value: Any, source: Source) -> Keys:
    if not isinstance(value, YamlMapping):
        if type(value) is not int:
            raise ValueError(f"'selector' is an index, or has the keys 'activity' and 'index', not {shown(value)}.")
        return {"index": value}
    keys: Keys = {}
    for key, line in value.lines.items():
        with source.reporting(line):
            if key == "index":
                keys[key] = Selector(index=value[key]).index
            elif key not in _SELECTOR_KEYS:
                raise ValueError(f"unknown key '{key}' in a selector. It has 'index', and a pattern under 'activity'.")
            elif "activity" in keys:
                raise ValueError(f"'{key}' is another name for the pattern that this selector already has. Keep one.")
            else:
                keys["activity"] = read_activity(value[key], source, is_pattern=True)
    return keys


def _as_entries(step: YamlMapping, key: str) -> YamlList:
    """One check may stand without a list around it."""
    value = step[key]
    if not value:
        raise ValueError("'check' is empty. Give it a check, such as {FunctionCall: refund}.")
    if isinstance(value, YamlList):
        first = find_check(value[0]) if isinstance(value[0], str) else None
        if first is None or first.body == "none" or first.may_be_bare:
            return value
    entries = YamlList(step.lines[key])
    entries.append(value)
    entries.lines.append(step.lines[key])
    return entries
