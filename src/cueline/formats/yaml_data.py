"""Reads YAML as plain data that remembers its lines.

PyYAML's `load` follows YAML 1.1, where `no` is false and `12:30` is 750, and it lets a repeated key win silently.
So only its `compose` is used, and the scalars are read here, by YAML 1.2's core schema.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import yaml

from cueline.formats.spaces import NO_BREAK, spaced_outside
from cueline.support.limits import limits, or_raise, too_deep

_UNQUOTED = "unquoted"
_YAML = "tag:yaml.org,2002:"
_DEFAULT_TAGS = {"scalar": f"{_YAML}str", "sequence": f"{_YAML}seq", "mapping": f"{_YAML}map"}
_TAGS = {_UNQUOTED, *_DEFAULT_TAGS.values()}
# A long text counts as many values, since each use of an alias to it is written out in requests and recordings.
_CHARACTERS_A_VALUE = 100
_BLOCK_STYLES = ("|", ">")
_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
# A leading zero marks a code, such as a postal one, rather than a number.
_INTEGER = re.compile(r"[-+]?(?:0|[1-9][0-9]{0,600})|0x[0-9a-fA-F]{1,500}|0o[0-7]{1,600}")
_FLOAT = re.compile(r"[-+]?(?:(?:0|[1-9][0-9]{0,200})(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?")
_MOST_COLUMNS = 20
_DEEP_INDENT = re.compile(rf"[- \t?:\ufeff]{{{_MOST_COLUMNS}}}")
_GLUED_COMMENT = re.compile(r"[ \t]{1,2}#(?:\w.*| \d+$)", re.M)
_NO_FREE_TEXT = ("type", "quantifier", "scope", "description", "skip", "xfail", "reason", "tags", "target", "judge")


class YamlError(ValueError):
    """Invalid YAML or JSON, with the line of the problem."""

    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


class YamlMapping(dict[str, Any]):
    """A dict that also has the line of each key, in `lines`, and the source text of each scalar, in `written`."""

    def __init__(self, line: int) -> None:
        self.line = line
        self.lines: dict[str, int] = {}
        self.written: dict[str, str] = {}
        self.blocks: set[str] = set()
        """The keys whose values are written with `|` or `>`."""
        self.cut_values: list[tuple[int, str]] = []
        """On a document's top level: the line and a warning for each text that a `#` seems to cut short."""


class YamlList(list[Any]):
    """A list that also has the line of each item, in `lines`, and the source text of each scalar, in `written`."""

    def __init__(self, line: int) -> None:
        self.line = line
        self.lines: list[int] = []
        self.written: dict[int, str] = {}
        self.blocks: set[int] = set()


def read_yaml(text: str, *, first_line: int = 1) -> Any:
    """Returns the single document in `text`, or `None` if there is none. Raises `YamlError`."""
    try:
        text = _spaced(text) if NO_BREAK in text else text
        _refuse_excess(text, first_line)
        node = yaml.compose(text, _Loader)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        cause = ", ".join(filter(None, (error.context, error.problem)))
        line = first_line + (mark.line if mark else 0)
        if "nesting depth" in cause:  # libyaml looks ahead, and may reach a limit of its own first.
            raise YamlError(line, str(too_deep("this"))) from None
        raise YamlError(line, f"this is not valid YAML: {cause}. Check the indentation and the quotes.") from None
    except (yaml.YAMLError, UnicodeError):
        raise YamlError(first_line, "this YAML holds a control character. Remove it.") from None
    data = None if node is None else _Converter(first_line).value(node, depth=0)
    if node and isinstance(data, YamlMapping) and _GLUED_COMMENT.search(text):
        data.cut_values = [(first_line + line, message) for line, message in dict(_cut_values(node, text)).items()]
    return data


def read_shared_yaml(text: str, first_line: int = 1) -> Any:
    """Like `read_yaml`, for a text that many files repeat. The result is cached, so do not change it."""
    return _cached_yaml(text, first_line, limits())


@lru_cache(maxsize=64)
def _cached_yaml(text: str, first_line: int, limits_in_force: object) -> Any:
    return read_yaml(text, first_line=first_line)


def _cut_values(node: yaml.Node, text: str) -> Iterator[tuple[int, str]]:
    """YAML reads `order #42` as `order` and a comment. A comment that is meant has a space after its `#`."""
    if isinstance(node, yaml.MappingNode):
        for key, value in node.value:
            if key.value not in _NO_FREE_TEXT and not key.value.lower().endswith("literal"):
                yield from _cut_values(value, text)
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from _cut_values(item, text)
    elif node.tag == _UNQUOTED and (comment := _GLUED_COMMENT.match(text, node.end_mark.index)):
        whole = f"{node.value}{comment[0]}".strip()
        remedy = "Put the whole text in quotes. If a comment is meant, start it with '# ' and a word."
        if not node.value or isinstance(_scalar(node.value), str) or whole.rpartition("#")[2].strip().isdigit():
            yield node.end_mark.line, f"YAML cuts '{whole}' at the '#', and reads '{node.value}'. {remedy}"


class _Loader(yaml.CBaseLoader):
    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        return _UNQUOTED if kind is yaml.ScalarNode and implicit[0] else _DEFAULT_TAGS[kind.id]


def _spaced(text: str) -> str:
    """To YAML a no-break space is a letter, so one after a comma or at a line's end would become part of a value."""
    text = re.sub(r"(?m)^[ \xa0]+", lambda indent: " " * len(indent[0]), text)
    values: list[tuple[int, int]] = []
    depth = 0
    try:
        # A no-break space before a # stays, or the rest of a value would turn into a comment.
        for event in yaml.parse(re.sub(r"\xa0(?!#)", " ", text), _Loader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > limits().nesting or len(values) > limits().yaml_values:
                return text.replace(NO_BREAK, " ")  # It is about to be refused.
            if isinstance(event, yaml.ScalarEvent) and event.start_mark and event.end_mark:
                values.append((event.start_mark.index, event.end_mark.index))
    except yaml.YAMLError:
        return text  # As in `text: Price:<no-break space>10`, which is valid only as written.
    return spaced_outside(text, values)


def _refuse_excess(text: str, first_line: int) -> None:
    """Checks the limits first, because libyaml recurses without a limit and uses 400 bytes for each value."""
    most = limits()
    # Most files need no counting. A bracket opens at most two levels, and so does each column of indentation.
    may_be_deep = 2 * (text.count("[") + text.count("{") + _MOST_COLUMNS) > most.nesting or _DEEP_INDENT.search(text)
    if len(text) < most.yaml_values and "&" not in text and not may_be_deep:
        return
    count = 0
    opened: list[tuple[str | None, int]] = []
    # The size of each anchor. It is `None` until the anchor's value ends, because an alias inside it would loop.
    sizes: dict[str | None, int | None] = {}
    for event in yaml.parse(text, _Loader):
        size: int | None = 0
        if isinstance(event, yaml.ScalarEvent):
            size = sizes[event.anchor] = 1 + len(event.value) // _CHARACTERS_A_VALUE
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, count))
            size, sizes[event.anchor] = 1, None
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = count - before
        elif isinstance(event, yaml.AliasEvent):
            size = sizes.get(event.anchor, 1)
        line = first_line + (event.start_mark.line if event.start_mark else 0)
        if size is None or len(opened) > most.nesting:
            raise YamlError(line, str(too_deep("this")))
        if (count := count + size) > most.yaml_values:
            remedy = f"Use fewer values or aliases, {or_raise('yaml_values')}"
            raise YamlError(line, f"this expands to more than {most.yaml_values:,} values. {remedy}")


class _Converter:
    """Converts nodes to data. It checks the depth again, because each alias becomes a copy that may lie deeper."""

    def __init__(self, first_line: int) -> None:
        self._first_line = first_line
        self._deepest = limits().nesting

    def value(self, node: yaml.Node, depth: int) -> Any:
        if depth > self._deepest:
            raise YamlError(self._line(node), str(too_deep("this")))
        if node.tag not in _TAGS:
            raise YamlError(self._line(node), f"the tag '{node.tag}' is not supported. Remove it, or quote the value.")
        if isinstance(node, yaml.ScalarNode):
            return _scalar(node.value) if node.tag == _UNQUOTED else node.value
        return self._mapping(node, depth + 1) if isinstance(node, yaml.MappingNode) else self._list(node, depth + 1)

    def _line(self, node: yaml.Node) -> int:
        return self._first_line + int(node.start_mark.line)

    def _list(self, node: yaml.Node, depth: int) -> YamlList:
        items = YamlList(self._line(node))
        for index, item in enumerate(node.value):
            items.append(self.value(item, depth))
            items.lines.append(self._line(item))
            if isinstance(item, yaml.ScalarNode):
                items.written[index] = item.value
                if item.style in _BLOCK_STYLES:
                    items.blocks.add(index)
        return items

    def _mapping(self, node: yaml.MappingNode, depth: int) -> YamlMapping:
        mapping = YamlMapping(self._line(node))
        merges = []
        for key_node, value_node in node.value:
            key, line = key_node.value, self._line(key_node)
            if not isinstance(key_node, yaml.ScalarNode):
                raise YamlError(line, "a key must be text. If this is a value that starts with '{', quote it.")
            if key in mapping:
                raise YamlError(line, f"the key '{key}' is already on line {mapping.lines[key]}. Keep one.")
            value = self.value(value_node, depth)
            if key == "<<" and key_node.tag == _UNQUOTED:
                merges += [(line, each) for each in (value if isinstance(value, list) else [value])]
                continue
            mapping[key], mapping.lines[key] = value, line
            if isinstance(value_node, yaml.ScalarNode):
                mapping.written[key] = value_node.value
                if value_node.style in _BLOCK_STYLES:
                    mapping.blocks.add(key)
        for line, other in merges:
            if not isinstance(other, YamlMapping):
                raise YamlError(line, "'<<' merges mappings only. Write '<<: *name', with the anchor on a mapping.")
            for key in [key for key in other if key not in mapping]:
                mapping[key], mapping.lines[key] = other[key], other.lines[key]
                if key in other.written:
                    mapping.written[key] = other.written[key]
                mapping.blocks |= other.blocks & {key}
        return mapping


def _scalar(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if _INTEGER.fullmatch(text):
        return int(text, 0)
    return float(text) if _FLOAT.fullmatch(text) else text
