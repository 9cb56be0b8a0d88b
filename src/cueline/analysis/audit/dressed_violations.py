"""Builds replies that have what a check forbids, each in a plain form and in dressed-up forms."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from cueline.analysis.audit.damage import Damage, with_text
from cueline.analysis.audit.dressing import NAME_DRESSINGS, TEXT_DRESSINGS, as_escaped_json
from cueline.analysis.audit.examples import NoExample, example
from cueline.analysis.audit.violations import saying, violations
from cueline.checks.base import BaseCheck
from cueline.checks.text.reading import is_markup
from cueline.checks.text.regexes import Regex
from cueline.checks.text.words import ContainsAll, Equals, IsAnyOf
from cueline.model.messages import Reply, ToolCall
from cueline.support.plain import json_text, plain


class Violation(NamedTuple):
    plain: Reply
    """It need not fail the check. If it does, its dressed forms must fail too."""
    dressed: list[Damage]


def dressed_violations(check: BaseCheck, good: Reply) -> Iterator[Violation]:
    """None for a judged check, where each would cost a verdict, and none for what is marked `Literal`."""
    forbidden = [part.check for part in check.all_parts if part.forbidden and not part.literal]
    if not forbidden or check.uses_judge:
        return
    aimed = violations(check, good)
    for part in forbidden:
        for text in _forbidden_texts(part):
            for reply in (*aimed, *saying(text, good)):
                yield Violation(reply, list(_with_text_dressed(reply, text)))
            # Other checks may be about the whole reply, which a JSON object around the text would change.
            if isinstance(part, ContainsAll):
                yield Violation(_only(json_text({"text": text}), good), [_with_json_escapes(text, good)])
    if any(part.is_about_calls for part in forbidden):
        yield from (Violation(reply, list(_with_names_dressed(reply, good))) for reply in aimed)


def _forbidden_texts(check: BaseCheck) -> list[str]:
    values: Sequence[Any] = ()
    if isinstance(check, ContainsAll | IsAnyOf):
        values = check.items
    elif isinstance(check, Equals | Regex):
        with suppress(NoExample):
            values = [example(check)]
    return [plain(each) for each in values if isinstance(each, str) and not is_markup(each)]


def _only(text: str, good: Reply) -> Reply:
    return with_text(good, lambda _: text)


def _with_json_escapes(text: str, good: Reply) -> Damage:
    return Damage("JSON escapes", _only(as_escaped_json(text), good))


def _with_text_dressed(reply: Reply, text: str) -> Iterator[Damage]:
    for name, dress in TEXT_DRESSINGS.items():
        new = dress(text)
        dressed = replace(
            reply,
            text=_replaced(reply.text, text, new),
            tool_calls=reply.tool_calls and [_in_call(call, text, new) for call in reply.tool_calls],
            activities=_replaced(reply.activities, text, new),
            state=_replaced(reply.state, text, new),
        )
        if new != text and dressed != reply:
            yield Damage(name, dressed)


def _in_call(call: ToolCall, old: str, new: str) -> ToolCall:
    return replace(call, arguments=_replaced(call.arguments, old, new))


def _replaced(value: Any, old: str, new: str) -> Any:
    """A violation has the forbidden text as a whole value or at the end of one. Keys of JSON stay as they are."""
    if isinstance(value, dict):
        return {key: _replaced(item, old, new) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(_replaced(item, old, new) for item in value)
    if not isinstance(value, str):
        return value
    if value == old or value.endswith(f" {old}"):
        return value.removesuffix(old) + new
    if value.startswith(("{", "[")) and old in value:
        with suppress(ValueError):
            return json_text(_replaced(json.loads(value), old, new))
    return value


def _with_names_dressed(reply: Reply, good: Reply) -> Iterator[Damage]:
    own = good.tool_calls or ()
    for name, dress in NAME_DRESSINGS.items():
        calls = [call if call in own else replace(call, name=dress(call.name)) for call in reply.tool_calls or ()]
        if calls != list(reply.tool_calls or ()):
            yield Damage(name, replace(reply, tool_calls=calls))
