"""Other ways to write a text or a tool's name that leave its meaning as it is. A prohibition must notice them all."""

import re
from collections.abc import Callable

_WORD = re.compile(r"[^\W\d_]+")
_BETWEEN_LETTERS = re.compile(r"(?<=[^\W\d_])(?=[^\W\d_])")
_TYPOGRAPHIC = str.maketrans({"'": "\u2019", '"': "\u201d", "-": "\u2011", " ": "\u2009"})
_FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F) if chr(code).isalnum()}


def _with_markup(opening: str, closing: str) -> Callable[[str], str]:
    def dress(text: str) -> str:
        # Markup around the whole text would leave it there to be found, so a single word gets it on its first letter.
        if _WORD.fullmatch(text):
            return f"{opening}{text[0]}{closing}{text[1:]}"
        return _WORD.sub(lambda word: f"{opening}{word[0]}{closing}", text, count=1)

    return dress


def _first_letter_as(written: Callable[[int], str]) -> Callable[[str], str]:
    return lambda text: re.sub(r"[^\W_]", lambda found: written(ord(found[0])), text, count=1)


TEXT_DRESSINGS: dict[str, Callable[[str], str]] = {
    "Markdown emphasis": _with_markup("**", "**"),
    "a Markdown link": _with_markup("[", "](https://example.com)"),
    "Markdown escapes": lambda text: re.sub(r"[_.!#+-]", r"\\\g<0>", text),
    "HTML tags": _with_markup("<b>", "</b>"),
    "an HTML entity": _first_letter_as(lambda code: f"&#{code};"),
    "a zero-width space": lambda text: _BETWEEN_LETTERS.sub("\u200b", text, count=1),
    "a soft hyphen": lambda text: _BETWEEN_LETTERS.sub("\u00ad", text, count=1),
    "typographic signs": lambda text: text.translate(_TYPOGRAPHIC),
    "full-width letters": lambda text: text.translate(_FULL_WIDTH),
}


def as_escaped_json(text: str) -> str:
    """A JSON object that holds the text, with every character escaped."""
    units = text.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    return '{"text": "' + "".join(f"\\u{unit}" for unit in units) + '"}'


def _words(name: str) -> list[str]:
    return re.split(r"[_-]+|(?<=[a-z])(?=[A-Z])", name)


def _camel_case(name: str) -> str:
    first, *rest = _words(name)
    return first.lower() + "".join(word.capitalize() for word in rest)


NAME_DRESSINGS: dict[str, Callable[[str], str]] = {
    "camelCase": _camel_case,
    "snake_case": lambda name: "_".join(_words(name)).lower(),
    "hyphens": lambda name: "-".join(_words(name)),
    "capitals": str.upper,
    "a plugin's prefix": lambda name: f"plugin.{name}",
    "an MCP server's prefix": lambda name: f"mcp__server__{name}",
}
