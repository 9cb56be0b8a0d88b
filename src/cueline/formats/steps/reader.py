"""Reads a whole YAML or JSON file, which holds one scenario or only what others inherit."""

from itertools import takewhile

from cueline.active_project import has_end_checks
from cueline.formats.source import Source
from cueline.formats.steps.documents import Document, Layer, read_document, read_layers
from cueline.formats.steps.steps import read_steps
from cueline.formats.yaml_data import YamlList
from cueline.model.scenario import Ask, Scenario, Simulate, Skip, Step, is_check


def read(text: str, source: Source, format: str) -> list[Scenario]:
    """Returns the scenarios of a YAML or JSON text, and records its problems in `source`."""
    if not (layers := read_layers(text, format, source)):
        return []
    for layer, its_source in layers:
        for line, message in layer.cut_values:
            its_source.warn(line, message)
    data = layers[0][0]
    if "examples" in data and isinstance(data.get("test"), YamlList) and data["test"]:
        return _with_examples(layers)
    document = read_document(layers)
    if "test" not in data:
        if not (source.problems or "defaults" in data or source.stem.startswith("_")):
            source.error(data.line, "this file has no 'test'. Add one; or, if it is a parent, start its name with '_'.")
        return []
    line = data.lines["test"]
    if not (isinstance(data["test"], YamlList) and data["test"]):
        source.error(line, "'test' is a list of steps. Write an input and an assertion, each starting with '- type:'.")
        return []
    steps = read_steps(data["test"], document.defaults, source)
    return [] if source.problems else [_scenario(document, steps, source, line)]


def _with_examples(layers: list[Layer]) -> list[Scenario]:
    # Imported here, so that a file without examples does not pay for them.
    from cueline.formats.examples.expansion import expand
    from cueline.formats.examples.rows import read_examples
    from cueline.formats.examples.templates import Cells
    from cueline.formats.steps.template import DocumentTemplate

    data, source = layers[0]
    table, template = read_examples(data, source), DocumentTemplate(layers)
    if table is None or source.problems:
        return []
    for_all_rows = len(source.warnings)

    def build(cells: Cells, row: str) -> Scenario | None:
        document, steps = template.for_row(cells)
        scenario = None if source.problems else _scenario(document, steps, source, data.lines["test"], row)
        # Each row reports its own, and they must not pile up.
        del source.warnings[for_all_rows:]
        return scenario

    return expand(table, template.uses, source, data.lines["examples"], build)


def _scenario(document: Document, steps: list[Step], source: Source, line: int, row: str = "") -> Scenario:
    shared = document.shared
    opening = takewhile(lambda step: not isinstance(step, Ask | Simulate), steps)
    name = document.name or source.stem
    skip = shared.skip or next((step.reason for step in opening if isinstance(step, Skip)), None)
    if skip is None and not any(isinstance(step, Ask | Simulate) for step in steps):
        source.error(line, "this test sends nothing to the agent. Add a step of type 'input'.")
    elif skip is None and not shared.smoke and not any(map(is_check, steps)) and not has_end_checks():
        source.warn(line, "this test has no assertion, so it cannot pass. Add one, or set 'smoke: true'.")
    return Scenario(
        source.new_id(name, row),
        name,
        tuple(steps),
        source.at(line),
        description=document.description,
        settings=shared.settings,
        tools=shared.tools,
        tags=shared.tags,
        smoke=shared.smoke,
        skip=skip,
        xfail=shared.xfail,
        warnings=tuple(source.warnings),
    )
