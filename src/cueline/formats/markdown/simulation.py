"""Reads the YAML below `## [SIMULATE]`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from cueline.checks.placeholders import masked
from cueline.formats.markdown.statements import Draft, Statement, drop_trailing_decoration
from cueline.formats.source import Source
from cueline.formats.yaml_data import YamlError, YamlList, YamlMapping, read_yaml
from cueline.model.scenario import Location
from cueline.support.errors import Problem


@dataclass(frozen=True, slots=True)
class SimulationTemplate:
    """A simulation whose values have placeholders. It is read for each row of the examples."""

    keys: Any
    location: Location


def read_keys(statement: Statement, source: Source, draft: Draft) -> Any:
    """The data below the heading, which may stand in a code fence. Reports a problem and gives `None` if it is bad."""
    if statement.argument:
        source.error(statement.line, f"the keys go below the heading. Move '{statement.argument}' to the next line.")
    lines = drop_trailing_decoration(statement.body)
    written = [line for line in lines if line.text]
    if written and all(line.fenced for line in written):
        lines = lines[lines.index(written[0]) + 1 : -1]
    # Unquoted, `{{name}}` would be a mapping to YAML.
    text, restore = masked("\n".join(line.text for line in lines))
    try:
        keys = read_yaml(text, first_line=lines[0].number if lines else statement.line)
    except YamlError as error:
        source.error(error.line, restore(str(error)))
        return None
    if keys is None:
        source.error(statement.line, "this simulation is empty. Write 'say', 'answers' and 'until' below the heading.")
    elif isinstance(keys, YamlMapping):
        draft.warnings += [Problem(source.file, line, restore(message)) for line, message in keys.cut_values]
    return _restored(keys, restore)


def _restored(value: Any, restore: Callable[[str], str]) -> Any:
    if isinstance(value, YamlMapping | YamlList):
        container: Any = value
        for key in value if isinstance(value, dict) else range(len(value)):
            container[key] = _restored(container[key], restore)
            if isinstance(container[key], str):
                container.written[key] = container[key]
    return restore(value) if isinstance(value, str) else value
