"""Text into which an example's cells were put. It remembers which parts those are, so that they stay values."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from cueline.checks.values import Quoted, Untyped
from cueline.support.plain import plain

PLACEHOLDER = re.compile(r"\{\{(?P<literal>\{\{[^{}\n]*\}\})\}\}|\{\{(?P<name>[^{}\n]*)\}\}")


class Filled(str):
    """A text in which cells have replaced the placeholders."""

    template: str
    cells: Mapping[str, "Cell"]
    """By the name as the template spells it."""

    def as_pattern(self) -> str:
        """Within a regular expression a cell is literal text, and a quantifier after it applies to all of it."""

        def literal(cell: str, found: re.Match[str]) -> str:
            repeated = re.match(r"[?*+]|\{[\d,]", self.template[found.end() :])
            return f"(?:{re.escape(cell)})" if repeated else re.escape(cell)

        return _replaced(self.template, self.cells, literal)

    def pieces(self, split: Callable[[str], Any]) -> list[str]:
        """Splits the author's text, and never a cell."""
        hidden, restore = masked(self.template)
        return [fill(restore(piece), self.cells) for piece in split(hidden)]

    @property
    def has_blank(self) -> bool:
        return any(not self.cells[name].strip() for name in names_in(self.template))


class Cell(Filled, Untyped):
    """What a placeholder that stands alone becomes."""

    value: Any
    """With the type that it has in JSON Lines or YAML."""
    members: "list[Cell] | None" = None
    """If the value is a list, a cell for each of its items."""

    def as_pattern(self) -> str:
        return str(self)

    def pieces(self, split: Callable[[str], Any]) -> list[str]:
        return [self]

    @property
    def has_blank(self) -> bool:
        return not self.strip()


def names_in(template: str) -> list[str]:
    return [found["name"] for found in PLACEHOLDER.finditer(template) if found["name"] is not None]


def fill(template: str, cells: Mapping[str, Cell]) -> str:
    """Replaces the placeholders, and remembers which parts were cells."""
    if not (first := PLACEHOLDER.search(template)):
        return template
    if first["name"] is not None and first[0] == template.rstrip("\n"):
        # A YAML block ends in a line break that its author does not mean as text.
        return cells[first["name"]]
    filled = Filled(fill_text(template, cells))
    filled.template, filled.cells = template, cells
    return filled


def fill_text(template: str, cells: Mapping[str, Cell]) -> str:
    """Replaces the placeholders, and gives an ordinary text."""
    return _replaced(template, cells, lambda cell, _: str(cell))


def _replaced(template: str, cells: Mapping[str, Cell], written: Callable[[str, re.Match[str]], str]) -> str:
    return PLACEHOLDER.sub(lambda found: found["literal"] or written(cells[found["name"]], found), template)


MASK = re.compile("\ufdd0[0-9]+\ufdd0")


def masked(template: str) -> tuple[str, Callable[[str], str]]:
    """The text with no braces or commas of placeholders for a parser to trip on, and a way to put them back."""
    hidden: dict[str, str] = {}

    def hide(found: re.Match[str]) -> str:
        # Unicode keeps this code point for a program's own use.
        hidden[mask := f"\ufdd0{len(hidden)}\ufdd0"] = found[0]
        return mask

    return PLACEHOLDER.sub(hide, template), lambda text: MASK.sub(lambda found: hidden.get(found[0], found[0]), text)


def plain_operand(value: Any) -> Any:
    """Like `plain`, but text keeps what it knows of its origin."""
    if isinstance(value, Mapping):
        return {str(plain(key)): plain_operand(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain_operand(item) for item in value]
    return value if isinstance(value, Filled | Untyped | Quoted) else plain(value)


def plain_data(value: Any) -> Any:
    """Like `plain`, but a cell that stands alone has its own type."""
    if isinstance(value, Mapping):
        return {str(plain(key)): plain_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain_data(item) for item in value]
    return plain(value.value if isinstance(value, Cell) else value)
