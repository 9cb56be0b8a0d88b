"""The field names of the Activity protocol, which may be written in camelCase or snake_case."""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

from cueline.support.errors import suggestion

_TEXT_FIELDS = (
    *("type", "id", "timestamp", "localTimestamp", "localTimezone", "serviceUrl", "channelId", "textFormat"),
    *("attachmentLayout", "topicName", "locale", "text", "speak", "inputHint", "summary", "action", "replyToId"),
    *("label", "valueType", "name", "code", "expiration", "importance", "deliveryMode", "callerId", "requestId"),
)
ACTIVITY_FIELDS = (
    *_TEXT_FIELDS,
    *("from", "conversation", "recipient", "membersAdded", "membersRemoved", "reactionsAdded", "reactionsRemoved"),
    *("historyDisclosed", "suggestedActions", "attachments", "entities", "channelData", "value", "relatesTo"),
    *("listenFor", "textHighlights", "semanticAction"),
)
TEXT_FIELDS = frozenset(
    (*_TEXT_FIELDS, "title", "displayText", "contentType", "contentUrl", "tenantId", "aadObjectId", "activityId")
)
"""At any depth, outside the free-form payloads."""
FREE_FORM = frozenset(("value", "channelData", "content", "properties"))
"""The keys inside these belong to the agent's author, so they are taken as written."""

_CLOSED = {
    None: ACTIVITY_FIELDS,
    "attachments": ("contentType", "contentUrl", "content", "name", "thumbnailUrl"),
    "suggestedActions": ("to", "actions"),
}
_TYPES = (
    *("message", "typing", "event", "invoke", "invokeResponse", "trace", "delay", "handoff", "suggestion", "command"),
    *("commandResult", "endOfConversation", "conversationUpdate", "contactRelationUpdate", "installationUpdate"),
    *("messageUpdate", "messageDelete", "messageReaction", "deleteUserData"),
)
_WORD_BREAK = re.compile(r"(?<=[a-z0-9])_([a-z])")


def wire_name(key: str) -> str:
    """The camelCase name under which the protocol sends a field."""
    name = _WORD_BREAK.sub(lambda found: found[1].upper(), key)
    return "from" if name == "fromProperty" else name


def known_field(key: str, within: str | None = None) -> str:
    """The wire name of a field of an activity, or of the structure `within` it. Raises `ValueError` for a typo."""
    name = wire_name(key)
    if within in _CLOSED and name not in _CLOSED[within]:
        owner = "an activity" if within is None else f"'{within}'"
        raise ValueError(f"{owner} has no field '{key}'. {suggestion(name, _CLOSED[within])}")
    return name


def misspelt_type(kind: str) -> str | None:
    """The standard type that `kind` narrowly misses. Agents may have types of their own."""
    known = {each.lower(): each for each in _TYPES}
    near = [] if kind in _TYPES else get_close_matches(kind.lower(), known, n=1, cutoff=0.85)
    return known[near[0]] if near else None


def as_rule(spec: Any) -> Any:
    """Gives `[OP, value]` for `{assertion_type: OP, assertion: value}`, and anything else as it is."""
    if not isinstance(spec, Mapping) or not (key := next((k for k in spec if _is_operator_key(k)), None)):
        return spec
    if not isinstance(spec[key], str) or set(spec) != {key, "assertion"}:
        raise ValueError(f"an operator has just two keys, as in {{{key}: CONTAINS, assertion: hello}}.")
    return Operator([spec[key], spec["assertion"]])


class Operator(list[Any]):
    """A list that is known to be a rule, even if its name is misspelt."""


def _is_operator_key(key: Any) -> bool:
    return key in ("assertion_type", "assertionType")


def with_wire_names(spec: Any, within: str | None = None) -> Any:
    """A copy of an activity, or of a pattern for one, in camelCase. Raises `ValueError` for a typo."""
    spec = as_rule(spec)
    if within in FREE_FORM or within in TEXT_FIELDS:
        return spec
    if isinstance(spec, list | tuple):
        items = [with_wire_names(item, within) for item in spec]
        return Operator(items) if isinstance(spec, Operator) else items
    if not isinstance(spec, Mapping):
        return spec
    fields = {}
    for key, item in spec.items():
        if (name := known_field(str(key), within)) in fields:
            raise ValueError(f"'{name}' is given twice, in two spellings. Keep one.")
        fields[name] = with_wire_names(item, name)
    return fields
