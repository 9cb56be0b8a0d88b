"""Replies aimed at one check: they have what it forbids, or exceed what it allows."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from cueline.analysis.audit import examples
from cueline.analysis.audit.mutations import field_changes, with_text
from cueline.checks.activity.assertions import Activity, Assertion, InvokeResponse, activities_of
from cueline.checks.activity.selection import Quantified
from cueline.checks.base import BaseCheck
from cueline.checks.budgets import CompletionTokens, FirstToken, Latency, Tokens
from cueline.checks.groups import AllOfChecks, AnyOfChecks
from cueline.checks.json.changes import StateChange
from cueline.checks.json.structure import State
from cueline.checks.logic import Not
from cueline.checks.meaning import SemanticCondition
from cueline.checks.text.length import MaxLength
from cueline.checks.text.regexes import Regex
from cueline.checks.tools.calls import ExpectedCall, FunctionCall, FunctionCalls
from cueline.checks.tools.names import ANY_TOOL
from cueline.checks.tools.order import FunctionBefore, FunctionOrder
from cueline.checks.tools.sets import FunctionSet
from cueline.checks.values import text_of
from cueline.model.messages import Reply, ToolCall, Usage

_NOISE = "Aa 09 \u00e9\u4e2d\U0001f600 \t\n!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~\n" * 200


def violations(check: BaseCheck, good: Reply) -> list[Reply]:
    """Replies that should fail the check, the most likely first. The caller must try them."""
    found: list[Reply] = []
    with suppress(examples.NoExample):
        found.extend(_against(check, good))
    return [reply for reply in found if reply != good]


def _against(check: BaseCheck, good: Reply) -> Iterator[Reply]:
    match check:
        case Not():
            yield from _meeting(check.inner, good)
        case Latency():
            yield replace(good, latency=2 * check.limit)
        case FirstToken():
            yield replace(good, first_token=2 * check.limit)
        case Tokens() | CompletionTokens():
            yield replace(good, usage=Usage(0, 2 * int(check.limit)))
        case MaxLength() if check.bound < examples.LONGEST:
            yield with_text(good, lambda text: text.ljust(check.bound + 1, "x"))
        case Regex():
            # It may forbid by its form, as `^[^!]*$` and `^(?!.*password)` do.
            yield from saying(_NOISE, good)
            yield from saying(re.sub(r"\\.|\W", " ", check.detail), good)
        case SemanticCondition():
            for denied in filter(None, map(examples.denied_by, check.criteria)):
                yield from saying(examples.statement_for(denied), good)
        case FunctionBefore():
            yield replace(good, tool_calls=[examples.example_call(check.later)])
        case FunctionSet():
            names = (str(examples.example(each.rule)) for each in check.among if each.rule is not ANY_TOOL)
            yield replace(good, tool_calls=[*(good.tool_calls or ()), ToolCall(next(names, "another_tool"))])
        case State() | StateChange():
            yield from (replace(good, state=changed) for *_, changed in field_changes(good.state))
            yield from (replace(good, state=each) for each in ({}, {"another": 1}))
        case InvokeResponse():
            yield replace(good, response={"status": 500, "body": None})
        case Assertion() if check.claim.quantifier == "none":
            yield from _sending(check.claim, good)
        case Assertion():
            # An empty text still counts as one message.
            yield replace(good, text=None, activities=[], carried=None)
        case AllOfChecks() | AnyOfChecks():
            yield from (reply for part in check.parts for reply in violations(part, good))


def _meeting(check: BaseCheck, good: Reply) -> Iterator[Reply]:
    match check:
        case Not():
            yield from _against(check.inner, good)
        case FunctionCall():
            yield _calling([check.expected], good)
        case FunctionCalls():
            yield _calling(check.expected, good)
        case FunctionOrder() | FunctionSet():
            yield _calling(check.steps, replace(good, tool_calls=()))
        case State():
            yield replace(good, state=examples.example(check))
        case Activity():
            yield from _sending(check.claim, good)
        case AnyOfChecks():
            yield from (reply for part in check.parts for reply in violations(Not(part), good))
        case _:
            yield from saying(text_of(examples.example(check)) or "", good)


def saying(said: str, good: Reply) -> Iterator[Reply]:
    """The good reply with this text at its end, and with this text alone."""
    yield with_text(good, lambda text: f"{text} {said}".strip())
    yield with_text(good, said)


def _calling(expected: Sequence[ExpectedCall], good: Reply) -> Reply:
    return replace(good, tool_calls=[*(good.tool_calls or ()), *map(examples.example_call, expected)])


def _sending(claim: Quantified, good: Reply) -> Iterator[Reply]:
    activity: dict[str, Any] = {"type": "message"}
    for pattern in filter(None, (claim.selector.pattern, claim.pattern)):
        activity |= examples.example_of_pattern(pattern.operand)
    yield replace(good, activities=[*activities_of(good), activity])
    yield replace(good, activities=[activity], carried=None)
