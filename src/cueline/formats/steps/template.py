"""A YAML or JSON scenario that has examples. Only the parts that hold a placeholder are built again for a row."""

from typing import Any

from cueline.checks.placeholders import fill_text
from cueline.formats.examples import templates
from cueline.formats.examples.templates import Cells, SettingsTemplate, Use, filled, has_braces, uses_in
from cueline.formats.source import Source
from cueline.formats.steps.documents import OWN_KEYS, Document, Layer, combined, own_defaults, text_of_key
from cueline.formats.steps.steps import StepReader
from cueline.formats.yaml_data import YamlMapping
from cueline.model.scenario import Step

_STRUCTURE = ("type", "quantifier", "scope")


class DocumentTemplate:
    """A file with placeholders. `uses` lists the placeholders, and `for_row` fills them."""

    def __init__(self, layers: list[Layer]) -> None:
        self._layers = layers
        data, self._source = layers[0]
        self._settings = [SettingsTemplate(each, source, OWN_KEYS) for each, source in layers]
        self._defaults = [None if has_braces(each.get("defaults")) else own_defaults(each, at) for each, at in layers]
        self._name, self._description = (text_of_key(data, key, self._source) for key in ("name", "description"))
        self._entries = data["test"]
        self._varies = [None in self._defaults or has_braces(entry) for entry in self._entries]
        self._shared_steps: dict[int, list[Step]] = {}
        self.uses: list[Use] = [use for each in self._settings for use in each.uses]
        for key in ("name", "description", "test"):
            self.uses += uses_in(data.get(key), self._source, data.lines.get(key, 1))
        for entry in self._entries:
            _refuse_in_structure(entry, self._source)
        for each, source in layers:
            if isinstance(defaults := each.get("defaults"), YamlMapping):
                self.uses += uses_in(defaults, source, defaults.line)
                for entry in defaults.values():
                    _refuse_in_structure(entry, source)

    def for_row(self, cells: Cells) -> tuple[Document, list[Step]]:
        defaults = [
            own_defaults(data, source, filled(data["defaults"], cells)) if fixed is None else fixed
            for fixed, (data, source) in zip(self._defaults, self._layers, strict=True)
        ]
        document = combined([each.for_row(cells) for each in self._settings], defaults)
        document.name = " ".join(fill_text(self._name, cells).split())
        document.description = fill_text(self._description, cells)
        reader = StepReader(document.defaults, self._source)
        for index, (entry, line) in enumerate(zip(self._entries, self._entries.lines, strict=True)):
            if index in self._shared_steps:
                reader.reuse(self._shared_steps[index])
                continue
            start = len(reader.steps)
            with self._source.reporting(line):
                reader.read(filled(entry, cells), line)
            if not self._varies[index] and len(reader.steps) > start:
                self._shared_steps[index] = reader.steps[start:]
        return document, reader.steps


def _refuse_in_structure(step: Any, source: Source) -> None:
    if isinstance(step, YamlMapping):
        for key in _STRUCTURE:
            if key in step:
                templates.refuse_placeholder(step[key], f"a step's '{key}'", source, step.lines[key])
        if str(step.get("type", "input")).lower() == "input":
            _refuse_in_structure(step.get("assertion"), source)
