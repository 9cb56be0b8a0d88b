"""Finds the value in a row that a placeholder names: a column, or with dots a value inside one."""

from collections.abc import Container
from typing import Any

from cueline.checks.placeholders import Cell
from cueline.formats.tables import Row, column_name
from cueline.support.errors import suggestion
from cueline.support.plain import json_text


def column_of(name: str, columns: Container[str]) -> tuple[str, list[str]] | None:
    """Returns the column that `name` starts with, and the keys after it. The longest column wins."""
    parts = name.split(".")
    for count in range(len(parts), 0, -1):
        if (column := column_name(".".join(parts[:count]))) in columns:
            return column, parts[count:]
    return None


def cell_of(row: Row, name: str) -> Cell:
    """Returns what the placeholder `name` stands for in this row. Raises `ValueError`."""
    if not (found := column_of(name, row.cells)):
        raise ValueError(f"the cell '{column_name(name)}' is missing. Add it; for empty text, write \"\".")
    path, keys = found
    value, written = row.cells[path], (row.written or {}).get(path)
    while keys:
        key, keys = _step(value, keys, path)
        value, written, path = value[key], getattr(value, "written", {}).get(key), f"{path}.{key}"
    return _cell(value, written)


def _step(value: Any, keys: list[str], path: str) -> tuple[str | int, list[str]]:
    """Returns the key or index in `value` that `keys` start with, and the rest of them."""
    wanted = keys[0].strip()
    if isinstance(value, list):
        if wanted.isdecimal() and int(wanted) < len(value):
            return int(wanted), keys[1:]
        raise ValueError(f"'{path}' is a list of {len(value)}, and has no item '{wanted}'. Items count from 0.")
    if not isinstance(value, dict):
        raise ValueError(f"'{path}' is no object, so it has no '{wanted}'. Make it one, or add '{path}.{wanted}'.")
    if not (found := column_of(".".join(keys), {column_name(key) for key in value})):
        raise ValueError(f"'{path}' has no key '{wanted}'. {suggestion(wanted, value)}")
    name, rest = found
    if (exact := ".".join(keys[: len(keys) - len(rest)]).strip()) in value:
        return exact, rest
    first, *others = (key for key in value if column_name(key) == name)
    if others:
        raise ValueError(f"'{path}' has both '{first}' and '{others[0]}'. Spell the placeholder like one of them.")
    return first, rest


def _cell(value: Any, written: str | None) -> Cell:
    """`written` is how a number was spelt, so that `1.10` stays that text."""
    value = "" if value is None else value
    cell = Cell(value if isinstance(value, str) else written or json_text(value))
    cell.value = value
    if isinstance(value, list):
        cell.members = [_cell(item, getattr(value, "written", {}).get(at)) for at, item in enumerate(value)]
    return cell
