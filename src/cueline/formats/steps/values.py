"""Reads the activities and patterns of a file, keeping text as it was written."""

from collections.abc import Mapping
from typing import Any

from cueline.checks.activity.assertions import activity_pattern
from cueline.checks.activity.fields import FREE_FORM, TEXT_FIELDS, Operator, as_rule, wire_name, with_wire_names
from cueline.checks.json.patterns import is_rule
from cueline.checks.placeholders import plain_data
from cueline.checks.registry import find_check
from cueline.checks.text.words import ContainsAll, ContainsAny
from cueline.checks.values import Untyped, is_number, shown
from cueline.formats.settings import text_operand
from cueline.formats.source import Source
from cueline.formats.yaml_data import YamlList, YamlMapping


def read_activity(value: Any, source: Source, *, is_pattern: bool) -> dict[str, Any]:
    """Returns the fields under their protocol names, and reports each bad one. Raises if there is no mapping."""
    if not isinstance(value, YamlMapping):
        raise ValueError(f"expected the fields of an activity, such as 'text: hello', not {shown(value)}.")
    fields: dict[str, Any] = {}
    for key, line in value.lines.items():
        with source.reporting(line):
            field = with_wire_names({key: _field(value, key, is_pattern=is_pattern, free_form=False)})
            [(name, item)] = field.items()
            if name in fields:
                raise ValueError(f"'{name}' is given twice, in two spellings. Keep one.")
            if is_pattern:
                activity_pattern(field)
            elif name in TEXT_FIELDS and isinstance(item, list | dict):
                raise ValueError(f"an input's '{key}' is text, not {shown(item)}. Put it in quotes.")
            fields[name] = item
    return fields


def read_payload_pattern(value: Any) -> Any:
    return _data(value, is_pattern=True, free_form=True)


def as_sent(value: Any, name: str = "") -> Any:
    """Converts an input's fields to plain data. An example's cell keeps its type, except in a text field."""
    if name in TEXT_FIELDS and isinstance(value, str):
        return str(value)
    if isinstance(value, dict) and name not in FREE_FORM:
        return {key: as_sent(item, key) for key, item in value.items()}
    if isinstance(value, list) and name not in FREE_FORM:
        return [as_sent(item) for item in value]
    return plain_data(value)


def text_at(container: YamlMapping | YamlList, key: Any) -> Any:
    """Returns a scalar as it was written, so that `1.10` stays "1.10" and does not become 1.1."""
    value = container[key]
    return value if value is None else container.written.get(key, value)


def _field(mapping: YamlMapping, key: str, *, is_pattern: bool, free_form: bool) -> Any:
    name = wire_name(key)
    is_text = not free_form and name in TEXT_FIELDS
    value = text_at(mapping, key) if is_text else mapping[key]
    return _data(value, is_pattern=is_pattern, free_form=free_form or is_text or name in FREE_FORM, is_text=is_text)


def _data(value: Any, *, is_pattern: bool, free_form: bool, is_text: bool = False) -> Any:
    if is_pattern and (isinstance(rule := as_rule(value), Operator) or is_rule(rule)):
        return _rule(rule, value, free_form=free_form, is_text=is_text)
    if isinstance(value, YamlMapping):
        return {key: _field(value, key, is_pattern=is_pattern, free_form=free_form) for key in value}
    if isinstance(value, list):
        return [_data(item, is_pattern=is_pattern, free_form=free_form) for item in value]
    return value


def _rule(rule: list[Any], written: YamlMapping | YamlList, *, free_form: bool, is_text: bool) -> Operator:
    kind = find_check(rule[0])
    searches = kind.factory in (ContainsAll, ContainsAny)

    def operand(container: Any, key: str | int) -> Any:
        value = container[key]
        if kind.body not in ("items", "text"):
            return _data(value, is_pattern=False, free_form=free_form)
        if isinstance(value, list):
            return [operand(value, index) for index in range(len(value))]
        if isinstance(value, str):
            return text_operand(container, key)
        if value is None and searches:
            return Untyped("null")
        if is_text:
            return text_at(container, key)
        # The field may hold a text or a list of numbers, and `1.10` must not be found in "1.15".
        return Untyped(text_at(container, key)) if searches and is_number(value) else value

    keys = ["assertion"] if isinstance(written, Mapping) else range(1, len(written))
    return Operator([rule[0], *(operand(written, key) for key in keys)])


def merged(base: Any, over: Any) -> Any:
    """Returns `base` overridden by `over`. Mappings merge at every depth; lists and scalars are replaced."""
    if not (isinstance(base, Mapping) and isinstance(over, Mapping)):
        return over
    return {**base, **{key: merged(base[key], item) if key in base else item for key, item in over.items()}}
