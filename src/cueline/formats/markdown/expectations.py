"""Builds a check from the name in a heading and the body below it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NoReturn

from cueline.checks.base import detail_of, name_of
from cueline.checks.json.patterns import splitting_operands
from cueline.checks.placeholders import MASK, PLACEHOLDER, masked
from cueline.checks.registry import CheckType, find_check, is_check_name
from cueline.formats.lookalikes import refuse_lookalike_body
from cueline.formats.markdown.items import split_items
from cueline.formats.markdown.lines import text_of
from cueline.formats.markdown.statements import AS_TEXT, Draft, Statement, drop_trailing_decoration
from cueline.formats.source import Source
from cueline.model.check import Check
from cueline.model.messages import Message
from cueline.model.scenario import Expect, Location
from cueline.support.errors import UsageError
from cueline.support.loose_json import NotJson, find_json

_FENCED = re.compile(r"(`{3,}+|~{3,}+)[^\n]*\n((?:(?! {0,3}\1)[^\n]*\n)*+) {0,3}\1[`~]*")
_CODE_SPAN = re.compile(r"(`++)((?:(?!\1).)+)\1")
_LIST_NUMBER = re.compile(r"^ *\d+[.)] ", re.M)
_STRING_OR_MASK = re.compile(rf'"(?:[^"\\]|\\.)*+"|({MASK.pattern})')
_LONGEST_NAME_IN_WORDS = 8
_NOTHING_TO_COMPARE = "this check has nothing to compare with. Write the expected reply, or a text below it."


@dataclass(frozen=True, slots=True)
class CheckTemplate:
    """A check whose operands have placeholders. It is built for each row of the examples."""

    kind: CheckType
    operands: list[Any]

    async def __call__(self, value: object, context: object) -> NoReturn:
        raise TypeError(f"the placeholders of {self.kind.name} were not filled")


def read_expect(statement: Statement, written: Message | None, source: Source, draft: Draft) -> Expect | None:
    """Returns the step for a check. If the check cannot be built, reports a problem and returns `None`."""
    body = text_of(drop_trailing_decoration(statement.body)).strip()
    try:
        kind = _check_type(statement.argument or "SemanticSimilar")
        if not body and "SemanticSimilar" in kind.name.split():
            if written is None:
                raise ValueError(_NOTHING_TO_COMPARE)
            body = written.text
        location = source.at(statement.line)
        if not (draft.is_template and PLACEHOLDER.search(body)):
            # A user's check may keep state, so it is never shared. Nor is JSON, which may contain one as a rule.
            if kind.is_built_in and kind.body in ("items", "text", "number", "none"):
                return Expect(*_shared_check(kind, body), location)
            return build_expect(kind, _operands(kind, body), location)
        hidden, restore = masked(body)
        return Expect(CheckTemplate(kind, _restored(_operands(kind, hidden), restore)), kind.name, body, location)
    except (ValueError, TypeError) as error:
        source.error(statement.line, str(error))
    except RecursionError:
        source.error(statement.line, "this check is nested too deeply. Flatten it.")
    return None


def build_expect(kind: CheckType, operands: list[Any], location: Location) -> Expect:
    """Builds a check and returns its step. Raises `ValueError` or `TypeError` for bad operands."""
    with splitting_operands(split_items):
        check = kind.build(*operands)
    return Expect(check, name_of(check), detail_of(check), location)


@lru_cache(maxsize=1024)
def _shared_check(kind: CheckType, body: str) -> tuple[Check, str, str]:
    """Returns a check with its name and detail. It is cached, because suites repeat their checks."""
    check = kind.build(*_operands(kind, body))
    return check, check.name, check.detail


def _restored(value: Any, restore: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {restore(key): _restored(item, restore) for key, item in value.items()}
    if isinstance(value, list):
        return [_restored(item, restore) for item in value]
    return restore(value) if isinstance(value, str) else value


def _check_type(heading: str) -> CheckType:
    try:
        return find_check(heading)
    except UsageError as error:
        words = heading.split()
        for count in range(min(len(words) - 1, _LONGEST_NAME_IN_WORDS), 0, -1):
            if is_check_name(name := " ".join(words[:count]).removesuffix(":")):
                extra = " ".join(words[count:])
                raise ValueError(
                    f"only the check's name goes in the heading. End it after '{name}', and put '{extra}' below it."
                ) from None
        raise ValueError(f"{error} {AS_TEXT}" if len(words) > 1 else str(error)) from None


def _operands(kind: CheckType, body: str) -> list[Any]:
    if kind.body == "none" and body:
        raise ValueError(f"{kind.name} takes no text. Remove what stands below the heading.")
    if not body:
        if kind.body == "none" or kind.may_be_bare:
            return []
        raise ValueError(f"{kind.name} has nothing to check. Write what it should look for below the heading.")
    text = fenced[2].removesuffix("\n") if (fenced := _FENCED.fullmatch(body)) else body
    if not fenced and not kind.literal:
        refuse_lookalike_body(kind, text)
    if kind.body == "items":
        return split_items(text)
    if kind.body == "tools":
        # JSON amid other text is not looked for, since names beside it would be dropped as prose.
        text = _without_code_span(text.strip())
        if not (text.startswith(("{", "[")) and text.endswith(("}", "]"))):
            return split_items(_LIST_NUMBER.sub("", text))
    elif kind.body == "tool":
        if "{" not in text and "[" not in text:
            return [_without_code_span(text.strip())]
    elif kind.body != "json":
        return [_without_code_span(text) if "Regex" in kind.name.split() and not fenced else text]
    try:
        # A placeholder may stand for a whole value without quotes around it.
        if MASK.search(body):
            body = _STRING_OR_MASK.sub(lambda found: f'"{found[1]}"' if found[1] else found[0], body)
        return [find_json(body)]
    except NotJson as error:
        raise ValueError(f"{kind.name} needs JSON below its heading, but {error}. Write one JSON object.") from None


def _without_code_span(text: str) -> str:
    return span[2] if (span := _CODE_SPAN.fullmatch(text)) else text
