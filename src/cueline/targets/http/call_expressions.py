"""Tells whether the expression `tool_calls` can find no call in a response that has some, as with a misspelt key."""

from contextlib import suppress
from typing import Any

_KEEPING_EVERY_ITEM = ("identity", "multi_select_dict", "multi_select_list")


class CallExpression:
    """Looks into a compiled JMESPath expression."""

    def __init__(self, expression: Any) -> None:
        stripped = _without_fallback(expression.parsed)
        self._plain = type(expression)(expression.expression, stripped)
        self._drops_items = _drops_items(stripped)
        self.may_miss = self._drops_items or stripped != expression.parsed
        """Whether a wrong key gives an empty list, and not an error."""

    def is_confirmed_by(self, document: Any) -> bool:
        """Whether this response shows that the keys are right, even if it has no call."""
        # A function such as map() refuses the null that stands for a missing key.
        with suppress(ValueError, TypeError):
            found = self._plain.search(document)
            return bool(found) if self._drops_items else found is not None and found is not False
        return False


def _without_fallback(node: Any) -> Any:
    """Removes each ``|| `[]` ``."""
    if not isinstance(node, dict):  # The children of a slice are numbers.
        return node
    children = list(map(_without_fallback, node["children"]))
    match node["type"], node.get("value"), children:
        case "or_expression", _, [found, {"type": "literal", "value": []}]:
            return found
        case "function_expression", "not_null", [_, *_, {"type": "literal", "value": []}]:
            children.pop()
    return node | {"children": children}


def _drops_items(node: Any) -> bool:
    """A filter does, and so does a projection such as `steps[].call`, for items without that key."""
    match node:
        case {"type": "filter_projection"}:
            return True
        case {"type": "projection" | "value_projection", "children": [source, each]}:
            return each["type"] not in _KEEPING_EVERY_ITEM or _drops_items(source)
        case {"type": kind, "children": children} if kind != "multi_select_dict":
            return any(map(_drops_items, children))
    return False
