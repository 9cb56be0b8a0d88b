"""Reads what a file says apart from its steps, together with what it inherits from its parents."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from cueline.checks.values import shown
from cueline.formats.paths import boundary, name_in_project
from cueline.formats.settings import FileSettings, read_file_settings
from cueline.formats.source import Source, file_text
from cueline.formats.steps.json_data import read_json
from cueline.formats.steps.keys import Keys, read_keys
from cueline.formats.steps.values import merged, text_at
from cueline.formats.yaml_data import YamlError, YamlMapping, read_shared_yaml, read_yaml
from cueline.model.settings import added_settings, inherited_settings
from cueline.support.disk import real_path
from cueline.support.errors import ScenarioError, suggestion

OWN_KEYS = ("test", "name", "description", "parent", "defaults", "examples")
_DEFAULT_KINDS = ("input", "assertion", "sleep")
_FORMATS = {".yaml": "yaml", ".yml": "yaml", ".json": "json"}
_MOST_PARENTS = 100
Layer = tuple[YamlMapping, Source]


@dataclass(slots=True)
class Document:
    """Everything in a file except its steps, including what it inherits."""

    shared: FileSettings
    name: str = ""
    description: str = ""
    defaults: dict[str, Keys] = field(default_factory=dict)
    """By the type of step."""


def read_layers(text: str, format: str, source: Source, children: tuple[Path, ...] = ()) -> list[Layer]:
    """Returns the file, then its parents. If the text is not a mapping, reports a problem and returns nothing."""
    try:
        data = read_json(text) if format == "json" else read_shared_yaml(text) if children else read_yaml(text)
    except YamlError as error:
        source.error(error.line, str(error))
        return []
    if not isinstance(data, YamlMapping):
        what = "is empty" if data is None else "is not a mapping"
        source.error(1, f"this file {what}. Write 'test', and under it a list of steps.")
        return []
    for key in ("smoke", "skip", "xfail", "examples"):
        if key in data and "test" not in data:
            source.error(data.lines[key], f"'{key}' is not inherited. Set it in the file that has the 'test'.")
    layers = [(data, source)]
    if "parent" in data:
        with source.reporting(data.lines["parent"]):
            layers += _parent(data["parent"], source, children)
    return layers


def read_document(layers: list[Layer]) -> Document:
    """Reads the name, settings and defaults of a file, and merges in those of its parents."""
    settings = [read_file_settings(data, source, other_keys=OWN_KEYS) for data, source in layers]
    document = combined(settings, [own_defaults(data, source) for data, source in layers])
    texts = [[text_of_key(data, key, source) for key in ("name", "description")] for data, source in layers]
    document.name, document.description = texts[0]
    return document


def combined(settings: list[FileSettings], defaults: list[dict[str, Keys]]) -> Document:
    """Merges settings and defaults. Each list has the file's own first, then those of its parents."""
    document = Document(settings[-1], defaults=defaults[-1])
    for own, own_keys in zip(settings[-2::-1], defaults[-2::-1], strict=True):
        document = Document(_inherit(own, document.shared), defaults=merged(document.defaults, own_keys))
    return document


def own_defaults(data: YamlMapping, source: Source, filled: Any = None) -> dict[str, Keys]:
    """Reads the `defaults` of one file. `filled` replaces them when they have placeholders."""
    value, defaults = data.get("defaults") if filled is None else filled, {}
    if isinstance(value, YamlMapping):
        for kind, line in value.lines.items():
            with source.reporting(line):
                if kind not in _DEFAULT_KINDS:
                    raise ValueError(f"unknown key '{kind}' in 'defaults'. {suggestion(kind, _DEFAULT_KINDS)}")
                defaults[kind] = read_keys(kind, value[kind], source)
    elif "defaults" in data:
        message = f"'defaults' has the keys 'input', 'assertion' and 'sleep', not {shown(value)}."
        source.error(data.lines["defaults"], message)
    return defaults


def text_of_key(data: YamlMapping, key: str, source: Source) -> str:
    value = text_at(data, key) if key in data else None
    if isinstance(value, list | dict):
        source.error(data.lines[key], f"'{key}' is text, not {shown(value)}. Put it in quotes.")
    return value.strip() if isinstance(value, str) else ""


def _parent(name: Any, child: Source, children: tuple[Path, ...]) -> list[Layer]:
    if not isinstance(name, str) or Path(name).suffix.lower() not in _FORMATS:
        raise ValueError(f"'parent' is the path of a YAML or JSON file, such as _parent.yaml, not {shown(name)}.")
    path = real_path(child.folder / name.replace("\\", "/"))
    children = (*children, real_path(child.root / child.file))
    if not path.is_relative_to(boundary(children[0].parent, child.root)):
        raise ValueError(
            f"the parent '{name}' lies outside the project. Move it in, or mark a folder above both files "
            "as the project's root with a cueline.toml."
        )
    if path.suffix.lower() not in _FORMATS:
        raise ValueError(f"the parent '{name}' is a link to a file that is not YAML or JSON. Name one that is.")
    if path in children:
        chain = " -> ".join(name_in_project(each, child.root) for each in (*children, path))
        raise ValueError(f"the parents form a cycle: {chain}. Remove one 'parent'.")
    if len(children) > _MOST_PARENTS:
        raise ValueError(f"there are more than {_MOST_PARENTS} parents in a row. Merge some.")
    try:
        path.stat()
    except OSError as error:
        raise ValueError(
            f"the parent '{name}' cannot be read: {error.strerror}. Give its path from this file's folder."
        ) from None
    # The copy shares the lists of problems and warnings.
    source = replace(child, file=name_in_project(path, child.root), folder=path.parent)
    try:
        text = file_text(path, source.file)
    except ScenarioError as error:
        source.problems += error.problems
        return []
    return read_layers(text, _FORMATS[Path(name).suffix.lower()], source, children)


def _inherit(own: FileSettings, parent: FileSettings) -> FileSettings:
    inherited = inherited_settings(parent.settings, own.settings)
    return replace(
        own,
        settings=merged(inherited, own.settings) | added_settings(inherited, own.settings),
        tools=tuple({tool.name: tool for tool in (*parent.tools, *own.tools)}.values()),
        tags=tuple(dict.fromkeys((*parent.tags, *own.tags))),
    )
