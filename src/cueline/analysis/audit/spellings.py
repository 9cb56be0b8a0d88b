"""Writes what a check forbids in other ways that mean the same. A prohibition must notice them all."""

import json
import re
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from cueline.analysis.audit.examples import NoExample, example
from cueline.analysis.audit.mutations import Mutation, with_text
from cueline.analysis.audit.violations import saying, violations
from cueline.checks.base import BaseCheck
from cueline.checks.text.reading import is_markup
from cueline.checks.text.regexes import Regex
from cueline.checks.text.words import ContainsAll, Equals, IsAnyOf
from cueline.model.messages import Reply, ToolCall
from cueline.support.plain import json_text, plain

_WORD = re.compile(r"[^\W\d_]+")
_BETWEEN_LETTERS = re.compile(r"(?<=[^\W\d_])(?=[^\W\d_])")
_TYPOGRAPHIC = str.maketrans({"'": "\u2019", '"': "\u201d", "-": "\u2011", " ": "\u2009"})
_FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F) if chr(code).isalnum()}


def _with_markup(opening: str, closing: str) -> Callable[[str], str]:
    def respell(text: str) -> str:
        # Markup around the whole text would leave it there to be found, so a single word gets it on its first letter.
        if _WORD.fullmatch(text):
            return f"{opening}{text[0]}{closing}{text[1:]}"
        return _WORD.sub(lambda word: f"{opening}{word[0]}{closing}", text, count=1)

    return respell


def _first_letter_as(written: Callable[[int], str]) -> Callable[[str], str]:
    return lambda text: re.sub(r"[^\W_]", lambda found: written(ord(found[0])), text, count=1)


TEXT_SPELLINGS: dict[str, Callable[[str], str]] = {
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


NAME_SPELLINGS: dict[str, Callable[[str], str]] = {
    "camelCase": _camel_case,
    "snake_case": lambda name: "_".join(_words(name)).lower(),
    "hyphens": lambda name: "-".join(_words(name)),
    "capitals": str.upper,
    "a plugin's prefix": lambda name: f"plugin.{name}",
    "an MCP server's prefix": lambda name: f"mcp__server__{name}",
}


class Violation(NamedTuple):
    """A reply that has what a check forbids, and the same reply in other spellings."""

    plain: Reply
    """It need not fail the check. If it does, its respelled forms must fail too."""
    respelled: list[Mutation]


def respelled_violations(check: BaseCheck, good: Reply, tools: Container[str]) -> Iterator[Violation]:
    """Judged checks get none, since each would cost a verdict. Checks with `Literal` get none either."""
    forbidden = [part.check for part in check.all_parts if part.forbidden and not part.literal]
    if not forbidden or check.uses_judge:
        return
    candidates = violations(check, good)
    for part in forbidden:
        for text in _forbidden_texts(part):
            for reply in (*candidates, *saying(text, good)):
                yield Violation(reply, list(_with_text_respelled(reply, text)))
            # Other checks may be about the whole reply, which a JSON object around the text would change.
            if isinstance(part, ContainsAll):
                escaped = Mutation("JSON escapes", with_text(good, as_escaped_json(text)))
                yield Violation(with_text(good, json_text({"text": text})), [escaped])
    if any(part.is_about_calls for part in forbidden):
        yield from (Violation(reply, list(_with_names_respelled(reply, good, tools))) for reply in candidates)


def _forbidden_texts(check: BaseCheck) -> list[str]:
    values: Sequence[Any] = ()
    if isinstance(check, ContainsAll | IsAnyOf):
        values = check.items
    elif isinstance(check, Equals | Regex):
        with suppress(NoExample):
            values = [example(check)]
    return [plain(each) for each in values if isinstance(each, str) and not is_markup(each)]


def _with_text_respelled(reply: Reply, text: str) -> Iterator[Mutation]:
    for name, respell in TEXT_SPELLINGS.items():
        new = respell(text)
        respelled = replace(
            reply,
            text=_replaced(reply.text, text, new),
            tool_calls=reply.tool_calls and [_in_call(call, text, new) for call in reply.tool_calls],
            activities=_replaced(reply.activities, text, new),
            state=_replaced(reply.state, text, new),
        )
        if new != text and respelled != reply:
            yield Mutation(name, respelled)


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


def _with_names_respelled(reply: Reply, good: Reply, tools: Container[str]) -> Iterator[Mutation]:
    own, calls = set(map(id, good.tool_calls or ())), list(reply.tool_calls or ())
    for name, respell in NAME_SPELLINGS.items():
        # If the target has a tool with the new name, that is another tool and not another spelling.
        new = [
            call if id(call) in own or respell(call.name) in tools else replace(call, name=respell(call.name))
            for call in calls
        ]
        if new != calls:
            yield Mutation(name, replace(reply, tool_calls=new))
