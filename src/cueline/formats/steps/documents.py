"""Reads what a file says apart from its steps, together with what it inherits from its parents."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from cueline.checks.values import shown
from cueline.core.errors import ScenarioError, suggestion
from cueline.formats.project import name_in_project, project_root, real_path
from cueline.formats.settings import FileSettings, read_file_settings
from cueline.formats.source import Source, file_text
from cueline.formats.steps.json_data import read_json
from cueline.formats.steps.keys import Keys, read_keys
from cueline.formats.steps.values import merged, text_at
from cueline.formats.yaml_data import YamlError, YamlMapping, read_yaml

_OWN_KEYS = ("test", "name", "description", "parent", "defaults")
_DEFAULT_KINDS = ("input", "assertion", "sleep")
_FORMATS = {".yaml": "yaml", ".yml": "yaml", ".json": "json"}
_MOST_PARENTS = 100


@dataclass(slots=True)
class Document:
    data: YamlMapping
    shared: FileSettings
    name: str = ""
    description: str = ""
    defaults: dict[str, Keys] = field(default_factory=dict)
    """By the type of step."""


def read_document(text: str, format: str, source: Source, children: tuple[Path, ...] = ()) -> Document | None:
    """Reports a problem and gives `None` if the text is not a mapping."""
    try:
        data = read_json(text) if format == "json" else read_yaml(text)
    except YamlError as error:
        source.error(error.line, str(error))
        return None
    if not isinstance(data, YamlMapping):
        what = "is empty" if data is None else "is not a mapping"
        source.error(1, f"this file {what}. Write 'test', and under it a list of steps.")
        return None
    document = Document(data, read_file_settings(data, source, other_keys=_OWN_KEYS))
    document.name, document.description = _text(data, "name", source), _text(data, "description", source)
    if "test" not in data:
        for key in ("smoke", "skip", "xfail"):
            if key in data:
                source.error(data.lines[key], f"'{key}' is not inherited. Set it in the file that has the 'test'.")
    if "defaults" in data:
        with source.reporting(data.lines["defaults"]):
            document.defaults = _defaults(data["defaults"], source)
    if "parent" in data:
        with source.reporting(data.lines["parent"]):
            if parent := _parent(data["parent"], source, children):
                document.defaults = merged(parent.defaults, document.defaults)
                _inherit(document.shared, parent.shared)
    return document


def _text(data: YamlMapping, key: str, source: Source) -> str:
    value = text_at(data, key) if key in data else None
    if isinstance(value, list | dict):
        source.error(data.lines[key], f"'{key}' is text, not {shown(value)}. Put it in quotes.")
    return value.strip() if isinstance(value, str) else ""


def _defaults(value: Any, source: Source) -> dict[str, Keys]:
    if not isinstance(value, YamlMapping):
        raise ValueError(f"'defaults' has the keys 'input', 'assertion' and 'sleep', not {shown(value)}.")
    defaults = {}
    for kind, line in value.lines.items():
        with source.reporting(line):
            if kind not in _DEFAULT_KINDS:
                raise ValueError(f"unknown key '{kind}' in 'defaults'. {suggestion(kind, _DEFAULT_KINDS)}")
            defaults[kind] = read_keys(kind, value[kind], source)
    return defaults


def _parent(name: Any, child: Source, children: tuple[Path, ...]) -> Document | None:
    if not isinstance(name, str) or Path(name).suffix.lower() not in _FORMATS:
        raise ValueError(f"'parent' is the path of a YAML or JSON file, such as _parent.yaml, not {shown(name)}.")
    path = real_path(child.folder / name.replace("\\", "/"))
    children = (*children, real_path(child.root / child.file))
    if not path.is_relative_to(_boundary(children[0].parent, child.root)):
        raise ValueError(
            f"the parent '{name}' lies outside the project. Move it in, or mark a folder above both files "
            "as the project's root with a cueline.toml."
        )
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
        return None
    return read_document(text, _FORMATS[Path(name).suffix.lower()], source, children)


def _boundary(folder: Path, root: Path) -> Path:
    """A scenario from outside this project is confined to its own project, or else to its folder."""
    return next(each for each in (root, project_root(folder), folder) if folder.is_relative_to(each))


def _inherit(own: FileSettings, parent: FileSettings) -> None:
    inherited = dict(parent.settings)
    thresholds = {"pass_rate", "required"}
    if thresholds & own.settings.keys():
        inherited = {key: value for key, value in inherited.items() if key not in thresholds}
    always = (*inherited.get("always", ()), *own.settings.get("always", ()))
    own.settings = merged(inherited, own.settings) | ({"always": always} if always else {})
    own.tools = tuple({tool.name: tool for tool in (*parent.tools, *own.tools)}.values())
    own.tags = tuple(dict.fromkeys((*parent.tags, *own.tags)))
