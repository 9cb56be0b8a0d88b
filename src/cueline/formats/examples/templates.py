"""Finds the placeholders in data that has been read, and fills them without changing its shape."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cueline.checks.placeholders import PLACEHOLDER, Cell, fill, names_in
from cueline.formats.settings import FileSettings, read_file_settings
from cueline.formats.source import Source
from cueline.formats.yaml_data import YamlList, YamlMapping

Cells = Mapping[str, Cell]
_FILLED_SETTINGS = ("always", "context", "initial_messages", "initialMessages", "tools")


@dataclass(frozen=True, slots=True)
class Use:
    """One occurrence of a placeholder, with its file and line."""

    name: str
    source: Source
    line: int


def uses_in(value: Any, source: Source, line: int) -> Iterator[Use]:
    """Yields each placeholder in a value, at any depth. One in a key is reported as a problem."""
    if isinstance(value, str):
        yield from (Use(name, source, line) for name in names_in(value))
    elif isinstance(value, dict):
        for key, item in value.items():
            at = value.lines[key] if isinstance(value, YamlMapping) else line
            refuse_placeholder(key, "a key", source, at)
            yield from uses_in(item, source, at)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from uses_in(item, source, value.lines[index] if isinstance(value, YamlList) else line)


def refuse_placeholder(value: Any, place: str, source: Source, line: int) -> None:
    """Reports each placeholder in `value` as a problem. `place` names the position in the message."""
    for use in uses_in(value, source, line):
        source.error(use.line, f"'{{{{{use.name}}}}}' cannot stand in {place}: a cell is only a value. Write it out.")


def has_braces(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(has_braces, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str) and PLACEHOLDER.search(value) is not None


def filled(value: Any, cells: Cells) -> Any:
    """Returns a copy of the value with its placeholders filled. Line numbers are kept."""
    if isinstance(value, str):
        return fill(value, cells)
    if isinstance(value, dict):
        values = {key: filled(item, cells) for key, item in value.items()}
        return part_of(value, values) if isinstance(value, YamlMapping) else values
    if not isinstance(value, list):
        return value
    items = [filled(item, cells) for item in value]
    if not isinstance(value, YamlList):
        return items
    copy = YamlList(value.line)
    copy += items
    copy.lines, copy.blocks = value.lines, value.blocks
    copy.written = {at: items[at] if isinstance(items[at], str) else text for at, text in value.written.items()}
    return copy


def part_of(mapping: YamlMapping, values: Mapping[str, Any]) -> YamlMapping:
    """Returns a mapping with the given keys and values, and the line numbers of `mapping`."""
    copy = YamlMapping(mapping.line)
    copy.blocks = mapping.blocks
    for key, item in values.items():
        copy[key], copy.lines[key] = item, mapping.lines[key]
        if key in mapping.written:
            copy.written[key] = item if isinstance(item, str) else mapping.written[key]
    return copy


class SettingsTemplate:
    """A file's settings. Those without a placeholder are read once, and shared by all rows."""

    def __init__(self, mapping: YamlMapping, source: Source, own_keys: Sequence[str]) -> None:
        self._source = source
        varying = {key: mapping[key] for key in _FILLED_SETTINGS if has_braces(mapping.get(key))}
        self._varying = part_of(mapping, varying)
        fixed = {key: item for key, item in mapping.items() if key not in varying}
        self._fixed = read_file_settings(part_of(mapping, fixed), source, own_keys)
        self.uses: list[Use] = []
        for key, line in mapping.lines.items():
            if key in _FILLED_SETTINGS:
                self.uses += uses_in(mapping[key], source, line)
            elif key not in own_keys:
                refuse_placeholder(mapping[key], f"'{key}'", source, line)

    def for_row(self, cells: Cells) -> FileSettings:
        if not self._varying:
            return self._fixed
        own, fixed = read_file_settings(filled(self._varying, cells), self._source), self._fixed
        settings = fixed.settings | own.settings
        return FileSettings(settings, own.tools or fixed.tools, fixed.tags, fixed.smoke, fixed.skip, fixed.xfail)
