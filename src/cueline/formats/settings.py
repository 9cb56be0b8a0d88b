"""Reads what a scenario file says about its scenarios, and the `always` setting wherever it is written."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, cast

from cueline.checks.base import detail_of, name_of
from cueline.checks.json.patterns import read_rule
from cueline.checks.logic import Not
from cueline.checks.placeholders import Cell, Filled, fill, plain_data, plain_operand
from cueline.checks.registry import find_check
from cueline.checks.values import Untyped
from cueline.formats.canned import read_tools
from cueline.formats.lookalikes import refuse_lookalike_check
from cueline.formats.source import Source
from cueline.model.scenario import Expect, Location
from cueline.model.settings import refuse_conflicts, valid_setting
from cueline.model.tools import CannedTool
from cueline.setting_fields import SETTINGS, Setting
from cueline.support.errors import UsageError, suggestion
from cueline.support.plain import plain

if TYPE_CHECKING:
    from cueline.formats.yaml_data import YamlList, YamlMapping

KEYS = (*(name for name, each in SETTINGS.items() if each.in_files != "no"), "tools", "tags", "smoke", "skip", "xfail")
_CAMEL_CASE = {re.sub(r"_(.)", lambda found: found[1].upper(), key): key for key in KEYS}
_NAME = re.compile(r"(?:local(?::small)?\+)?[\w.-]+|local:small")


@dataclass(slots=True)
class FileSettings:
    """The settings, tools and tags that apply to every scenario of one file."""

    settings: dict[str, Any] = field(default_factory=dict)
    tools: tuple[CannedTool, ...] = ()
    tags: tuple[str, ...] = ()
    smoke: bool = False
    skip: str | None = None
    xfail: str | None = None


def read_file_settings(mapping: "YamlMapping", source: Source, other_keys: Sequence[str] = ()) -> FileSettings:
    """Read the top-level keys of a file, except `other_keys`. Problems are added to `source`."""
    found = FileSettings()
    for key, line in mapping.lines.items():
        try:
            if key not in (known := (*other_keys, *KEYS)) and key not in (*SETTINGS, *_CAMEL_CASE):
                raise UsageError(f"unknown key '{key}'. {suggestion(key, known)}")
            if key not in other_keys:
                _read_entry(mapping, key, found, source)
        except UsageError as error:
            source.error(line, str(error))
    try:
        refuse_conflicts(found.settings)
    except UsageError as error:
        source.error(mapping.lines.get("required", mapping.line), str(error))
    return found


def read_always(value: Any, location: Location, key: str = "always") -> tuple[Expect, ...]:
    """The checks of `always`, or of another setting that lists checks. Raises `UsageError`."""
    if not isinstance(value, list | tuple):
        raise UsageError(f"""'{key}' must be a list of checks, such as [["Not Contains", "secret"]], not {value!r}.""")
    return tuple(read_entry_check(key, entry, location) for entry in value)


def read_entry_check(key: str, entry: Any, location: Location) -> Expect:
    """One check as `always` writes it, under the key `key`. Raises `UsageError`."""
    try:
        check = read_rule(_as_rule(entry))
        if isinstance(check, Not) and not check.literal:
            refuse_lookalike_check(check.inner)
    except (ValueError, TypeError) as error:
        raise UsageError(f"in '{key}': {error}") from None
    return Expect(check, name_of(check), detail_of(check), location)


def _as_rule(entry: Any) -> Any:
    if isinstance(entry, str):
        return [entry]
    if not isinstance(entry, Mapping):
        return entry
    if len(entry) != 1:
        raise ValueError("a check written as a mapping has one key, such as {Not Contains: secret}.")
    [(name, operand)] = entry.items()
    body = find_check(str(name)).body
    if operand is None:
        return [name]
    return [name, *operand] if body == "items" and isinstance(operand, list | tuple) else [name, operand]


def _read_entry(mapping: "YamlMapping", key: str, found: FileSettings, source: Source) -> None:
    written, value = key, mapping[key]
    if (spelt := _CAMEL_CASE.get(key, key)) != key and spelt in mapping:
        raise UsageError(f"'{key}' and '{spelt}' are one setting. Keep one.")
    match key := spelt:
        case "tools":
            found.tools = read_tools(value)
        case "tags":
            found.tags = _tags(mapping)
        case "smoke":
            if not isinstance(value, bool):
                raise UsageError(f"'smoke' must be true or false, not {value!r}.")
            found.smoke = value
        case "skip":
            found.skip = _reason(key, value)
        case "xfail":
            found.xfail = _reason(key, value)
        case _:
            found.settings[key] = _read_setting(SETTINGS[key], value, source, mapping.lines[written])


def _read_setting(setting: Setting, value: Any, source: Source, line: int) -> Any:
    key = setting.name
    match setting.in_files:
        case "no" if setting.kind == "spec":
            raise UsageError(f"a scenario file cannot name code to run. Set '{key}' in the config.")
        case "no":
            remedy = "Pass it as a flag or a keyword." if setting.flag else "Set it in the config."
            raise UsageError(f"a scenario file cannot set '{key}'. {remedy}")
        case "on_only" if not valid_setting(key, value):
            raise UsageError(f"a scenario file cannot turn '{key}' off. Settle its warnings, or pass --no-{key}.")
        case "name_only":
            if not (isinstance(value, str) and _NAME.fullmatch(value)):
                raise UsageError(
                    f"a scenario file can only name a configured {key}, not {value!r}. "
                    f"Define it in the config and write its name here, or pass --{key}."
                )
            return value
    if setting.kind == "checks":
        if isinstance(value, list):
            return read_checks(key, cast("YamlList", value), source)
        return read_always(value, source.at(line), key)
    return valid_setting(key, plain_data(value) if key == "context" and isinstance(value, dict) else plain(value))


def read_checks(key: str, entries: "YamlList", source: Source) -> tuple[Expect, ...]:
    """Read a YAML list of checks. Problems are added to `source`, each with its line."""
    checks: list[Expect] = []
    for entry, line in zip(entries, entries.lines, strict=True):
        try:
            checks.append(read_entry_check(key, as_written(entry), source.at(line)))
        except UsageError as error:
            source.error(line, str(error))
    return tuple(checks)


def as_written(entry: Any) -> Any:
    """A reply is text, so 'Contains: 1.10' must look for '1.10' and not for '1.1'."""
    if not isinstance(entry, list | dict):
        return entry
    container: Any = entry
    rule = plain_operand(entry)
    for key in range(len(entry)) if isinstance(entry, list) else entry:
        if isinstance(rule[key], int | float):
            rule[key] = container.written[key]
        elif rule[key] is None and isinstance(entry, list) and container.written[key]:
            rule[key] = Untyped("null")
        elif isinstance(rule[key], str):
            rule[key] = text_operand(container, key)
        elif isinstance(entry, dict) and isinstance(rule[key], list):
            rule[key] = as_written(entry[key])
    return rule


def text_operand(container: "YamlMapping | YamlList", key: Any) -> str:
    """The text at `key`. A YAML block loses its final line break, which the author does not mean to check."""
    text: str = container[key]
    if key not in container.blocks or isinstance(text, Cell):
        return text
    return fill(text.template.rstrip("\n"), text.cells) if isinstance(text, Filled) else text.rstrip("\n")


def _tags(mapping: "YamlMapping") -> tuple[str, ...]:
    value = mapping["tags"]
    if isinstance(value, list):
        tags = [mapping["tags"].written.get(index, "") for index in range(len(value))]
    else:
        tags = [tag.strip() for tag in mapping.written.get("tags", "").split(",")]
    if not all(tag.strip() for tag in tags):
        raise UsageError(f"'tags' must be a list of names, such as [orders, slow], not {value!r}.")
    return tuple(dict.fromkeys(tags))


def _reason(key: str, value: Any) -> str | None:
    if value is False:
        return None
    # YAML 1.2 reads these as text, and 'skip: no' must not skip.
    if not isinstance(value, str) or value.strip().lower() in ("", "no", "off", "yes", "on", "false"):
        raise UsageError(f"'{key}' takes a reason, such as '{key}: refunds are not built yet'. Give one, or remove it.")
    return value
