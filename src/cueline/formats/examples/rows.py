"""Reads the value of `examples`: the path of a table, or a list of rows."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cueline.checks.values import shown
from cueline.formats.paths import boundary, name_in_project
from cueline.formats.source import TABLE_SUFFIXES, Source
from cueline.formats.tables import Row, mapping_row, read_table, split_sheet
from cueline.formats.yaml_data import YamlList, YamlMapping
from cueline.support.disk import is_file, real_path
from cueline.support.errors import ScenarioError


@dataclass(frozen=True, slots=True)
class Table:
    """The rows of examples, and the file that they are in."""

    file: str
    rows: list[Row]


def read_examples(mapping: YamlMapping, source: Source) -> Table | None:
    """Returns the table that `examples` gives. If it is not usable, reports a problem and returns `None`."""
    value, known_problems = mapping["examples"], len(source.problems)
    with source.reporting(mapping.lines["examples"]):
        table = _from_file(value, source) if isinstance(value, str) else _inline(value, source)
        return table if len(source.problems) == known_problems else None
    return None


def _from_file(written: str, source: Source) -> Table:
    name, sheet = split_sheet(written)
    path = real_path(source.folder / name.replace("\\", "/"))
    if not path.is_relative_to(boundary(source.folder, source.root)):
        raise ValueError(f"the examples '{name}' lie outside the project. Move the file in.")
    # Only these suffixes are allowed, so that a file such as .env cannot be sent to a model.
    if not {Path(name).suffix.lower(), path.suffix.lower()} <= set(TABLE_SUFFIXES):
        raise ValueError(f"'{name}' is not a table of examples. Save it as one of: {', '.join(TABLE_SUFFIXES)}.")
    if not is_file(path):
        raise ValueError(f"there is no file of examples '{name}'. Give its path from this file's folder.")
    in_sheet = "" if sheet is None else f"#{sheet}"
    file = name_in_project(path, source.root) + in_sheet
    try:
        return Table(file, read_table(path.with_name(path.name + in_sheet), file))
    except ScenarioError as error:
        first, *rest = error.problems
        more = f" {len(rest)} more row(s) have a fault, from line {rest[0].line}." if rest else ""
        raise ValueError(f"in {first}{more}") from None


def _inline(value: Any, source: Source) -> Table:
    if not isinstance(value, YamlList):
        raise ValueError(f"'examples' is a path, or a list of rows such as '- {{item: lamp}}', not {shown(value)}.")
    if not value:
        raise ValueError("'examples' has no rows. Add at least one.")
    rows = []
    for item, line in zip(value, value.lines, strict=True):
        with source.reporting(line):
            if not (isinstance(item, YamlMapping) and item):
                raise ValueError(f"a row names its cells, as in {{item: lamp}}, not {shown(item)}.")
            rows.append(mapping_row(item, line))
    return Table(source.file, rows)
