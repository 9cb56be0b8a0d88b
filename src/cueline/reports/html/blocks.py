"""The few kinds of content that the page's script can draw. None of them holds markup."""

import json
import re
from typing import Any

from cueline.support.plain import json_text

Block = dict[str, Any] | str
"""Plain text is the most common block by far, so it is just a string."""

# An SVG in an <img> runs no script and loads nothing.
_EMBEDDED = re.compile(r"data:image/(png|jpe?g|gif|webp|avif|bmp|svg\+xml)[;,]", re.IGNORECASE)
_LONGEST_LINE = 56
_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')


def pretty(value: Any) -> str:
    """JSON is laid out here, since a browser would round long numbers and reorder numeric keys."""
    short = json_text(value)
    fits = len(short) <= _LONGEST_LINE
    return _unescaped(short if fits else json.dumps(value, ensure_ascii=False, default=repr, indent=2))


def readable(words: str) -> str:
    """The text as it is, unless it is JSON: then its strings lose their escapes. Tools often return JSON as text."""
    if "\\" not in words:
        return words
    try:
        json.loads(words)
    except (ValueError, RecursionError):
        return words
    return _unescaped(words)


def _unescaped(source: str) -> str:
    """JSON with each string as a person would read it and search for it. The result is no longer JSON."""
    return _JSON_STRING.sub(lambda found: f'"{readable(json.loads(found[0]))}"', source) if "\\" in source else source


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else json_text(value)


def text(value: Any, style: str = "text") -> Block:
    """A block of text. `style` is a class in page.css."""
    return as_text(value) if style == "text" else {"kind": "text", "style": style, "text": as_text(value)}


def note(words: str) -> Block:
    """A remark by cueline, which is styled apart from the conversation."""
    return text(words, "note")


def group(style: str, blocks: list[Block]) -> Block:
    """Blocks that are laid out together, such as a card."""
    return {"kind": "group", "style": style, "blocks": blocks}


def folded(label: str, words: str) -> Block:
    """Text that stays hidden until the reader opens its label."""
    return {"kind": "data", "label": label, "text": words}


def data(label: str, value: Any) -> Block:
    """A value as folded JSON."""
    return folded(label, pretty(value))


def image(url: Any, alt: Any = None) -> Block:
    """A picture if it is embedded, and otherwise a note, since the page makes no request."""
    address, description = as_text(url), as_text(alt)
    if _EMBEDDED.match(address):
        return {"kind": "image", "source": address, "alt": description or "Image"}
    return note(f"Image not loaded: {address} ({description})" if description else f"Image not loaded: {address}")
