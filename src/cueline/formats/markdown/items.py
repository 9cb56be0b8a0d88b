"""Splits the body of a check such as `Contains` into its items."""

import re

from cueline.checks.values import Quoted

# A quote mark that touches a letter or digit on its outer side is an apostrophe or an inch sign.
_QUOTED = r"""(?<!\w)(?:"[^"]*"|'[^'\n]*'|`[^`\n]*`)(?!\w)|“[^“”]*”"""
_ITEM = re.compile(rf"^[^\S\n]*[-*+](?!\S)(?P<listed>.*)|(?:{_QUOTED}|(?<=\d)[,،](?=\d)|[^,،\n])+", re.M)
_WHOLLY_QUOTED = re.compile(_QUOTED)


def split_items(text: str) -> list[str]:
    """Splits at commas and line ends, but not between digits, inside quotes or within a list item."""
    items = []
    for found in _ITEM.finditer(text):
        item = (found[0] if found["listed"] is None else found["listed"]).strip()
        if _WHOLLY_QUOTED.fullmatch(item):
            item = Quoted(item[1:-1])
        if item.strip():
            items.append(item)
    return items
