"""Activities and their cards as blocks. An agent may send any shape, so no field is trusted to have its type."""

from collections.abc import Iterator, Mapping
from typing import Any

from cueline.reports.html.blocks import Block, as_text, data, group, image, note, text

_CARD = "application/vnd.microsoft.card."
_SIMPLE_CARDS = {_CARD + name for name in ("hero", "thumbnail", "signin", "oauth")}
_DEEPEST = 12


def extras(activity: Mapping[str, Any]) -> Iterator[Block]:
    """What an activity shows besides its text."""
    yield from map(_attachment, _objects(activity.get("attachments")))
    if isinstance(suggested := activity.get("suggestedActions"), dict):
        yield from _buttons(suggested.get("actions"))


def _attachment(attachment: dict[str, Any]) -> Block:
    kind, content = as_text(attachment.get("contentType")).lower(), attachment.get("content")
    if kind.startswith("image/"):
        return image(attachment.get("contentUrl"), attachment.get("name"))
    if isinstance(content, dict) and kind == _CARD + "adaptive":
        return group("card", [*_elements(content.get("body"), 0), *_buttons(content.get("actions"))])
    if isinstance(content, dict) and kind in _SIMPLE_CARDS:
        return group("card", list(_simple_card(content)))
    return data(f"Attachment: {as_text(attachment.get('name')) or kind}", attachment)


def _simple_card(card: dict[str, Any]) -> Iterator[Block]:
    yield from (image(each.get("url"), each.get("alt")) for each in _objects(card.get("images")))
    for field, style in (("title", "title"), ("subtitle", "subtle"), ("text", "text")):
        if card.get(field):
            yield text(card[field], style)
    yield from _buttons(card.get("buttons"))


def _elements(items: Any, depth: int) -> list[Block]:
    return [_element(item, depth + 1) for item in _objects(items)]


def _element(element: dict[str, Any], depth: int, default: str = "") -> Block:
    kind, get = as_text(element.get("type")) or default, element.get
    if get("isVisible") is False:
        return data(f"Hidden {kind}", element)
    match kind if depth <= _DEEPEST else None:
        case "TextBlock":
            bold = as_text(get("weight")).lower() == "bolder" or get("style") == "heading"
            return text(get("text"), "title" if bold else "subtle" if get("isSubtle") else "text")
        case "RichTextBlock" if isinstance(runs := get("inlines"), list):
            return text("".join(as_text(run.get("text") if isinstance(run, dict) else run) for run in runs))
        case "Image":
            return image(get("url"), get("altText"))
        case "FactSet":
            facts = [[text(fact.get("title"), "subtle"), text(fact.get("value"))] for fact in _objects(get("facts"))]
            return group("facts", [block for fact in facts for block in fact])
        case "Container" | "Column" | "TableCell":
            return group("stack", _elements(get("items"), depth))
        case "ColumnSet" | "ImageSet" | "Table" | "TableRow":
            field, child = _SETS[kind]
            children = [_element(each, depth + 1, child) for each in _objects(get(field))]
            return group("stack" if kind == "Table" else "columns", children)
        case "ActionSet":
            return group("stack", list(_buttons(get("actions"))))
        case str() if kind.startswith("Input."):
            label = get("label") or get("title") or get("id")
            value = next((get(name) for name in ("value", "placeholder") if get(name) is not None), None)
            return group("stack", [text(label, "subtle"), text(value, "field"), *_buttons(get("choices"))])
        case _:
            return data(kind or "Card element", element)


_SETS = {
    "ColumnSet": ("columns", "Column"),
    "ImageSet": ("images", "Image"),
    "Table": ("rows", "TableRow"),
    "TableRow": ("cells", "TableCell"),
}


def _buttons(actions: Any) -> Iterator[Block]:
    labels = [action.get("title") or action.get("value") or action.get("type") for action in _objects(actions)]
    if labels:
        yield group("actions", [text(label, "action") for label in labels])


def _objects(items: Any) -> list[dict[str, Any]]:
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list | tuple) else []


def reply_extras(activities: list[dict[str, Any]], late: set[int]) -> Iterator[Block]:
    """The cards, buttons and notes of a reply. `late` has the positions of activities that came late."""
    for position, activity in enumerate(activities):
        if position in late:
            said = as_text(activity.get("text")) or f"{as_text(activity.get('type'))} activity"
            yield note(f"Came late, in answer to an earlier input: {said}")
        elif activity.get("type") == "messageUpdate" and activity.get("attachments"):
            yield note("Updated to:")
        elif activity.get("type") == "messageDelete":
            yield note("A message was deleted.")
        yield from extras(activity)
