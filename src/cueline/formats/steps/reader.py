"""Reads a whole YAML or JSON file, which holds one scenario or only what others inherit."""

from dataclasses import replace
from itertools import takewhile

from cueline.core.scenario import Ask, Expect, Scenario, Skip
from cueline.formats.source import Source
from cueline.formats.steps.documents import read_document
from cueline.formats.steps.steps import read_steps
from cueline.formats.yaml_data import YamlList


def read(text: str, source: Source, format: str) -> list[Scenario]:
    if (document := read_document(text, format, source)) is None:
        return []
    data, shared = document.data, document.shared
    if "test" not in data:
        if not (source.problems or "defaults" in data or source.stem.startswith("_")):
            source.error(data.line, "this file has no 'test'. Add one; or, if it is a parent, start its name with '_'.")
        return []
    line = data.lines["test"]
    if not (isinstance(data["test"], YamlList) and data["test"]):
        source.error(line, "'test' is a list of steps. Write an input and an assertion, each starting with '- type:'.")
        return []
    steps = read_steps(data["test"], document.defaults, source)
    if source.problems:
        return []
    opening = takewhile(lambda step: not isinstance(step, Ask), steps)
    name = document.name or source.stem
    scenario = Scenario(
        source.new_id(name),
        name,
        tuple(steps),
        source.at(line),
        description=document.description,
        settings=shared.settings,
        tools=shared.tools,
        tags=shared.tags,
        smoke=shared.smoke,
        skip=shared.skip or next((step.reason for step in opening if isinstance(step, Skip)), None),
        xfail=shared.xfail,
    )
    if scenario.skip is None and not any(isinstance(step, Ask) for step in steps):
        source.error(line, "this test sends nothing to the agent. Add a step of type 'input'.")
    elif scenario.skip is None and not scenario.smoke and not any(isinstance(step, Expect) for step in steps):
        source.warn(line, "this test has no assertion, so it cannot pass. Add one, or set 'smoke: true'.")
    return [replace(scenario, warnings=tuple(source.warnings))]
