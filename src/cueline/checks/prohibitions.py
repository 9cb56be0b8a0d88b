"""The warnings for a prohibition that do not depend on what it found."""

import re
from collections.abc import Iterator
from functools import lru_cache

from cueline.checks.activity.assertions import Activity, Assertion
from cueline.checks.base import BaseCheck
from cueline.checks.groups import AllOfChecks, AnyOfChecks
from cueline.checks.json.structure import JsonContent
from cueline.checks.logic import Not
from cueline.checks.placeholders import Filled
from cueline.checks.text.regexes import Regex
from cueline.checks.text.words import Empty, Equals, IsAnyOf
from cueline.checks.tools.names import ToolName
from cueline.checks.values import texts_in
from cueline.model.check import Context
from cueline.model.messages import Reply

_VARIABLE = re.compile(r"\$\{[A-Za-z_]\w*+(?::-[^{}]*+)?\}")
_PLACEHOLDER = re.compile(r"\{\{ *+\w[\w .-]*+\}\}")

CUT_OFF = "the reply was cut off, so what is forbidden may have been yet to come. Raise the model's token limit."


def warnings_for_pass(check: BaseCheck, context: Context) -> tuple[str, ...]:
    """Why a pass of this check may mean nothing, whatever the reply says."""
    if not check.parts and not check.uses_judge:
        return ()
    warnings = operand_warnings(check, context.tools)
    return (*warnings, CUT_OFF) if context.reply.ending == "cut_off" and is_prohibition(check) else warnings


@lru_cache(maxsize=64)
def operand_warnings(check: BaseCheck, tools: frozenset[str] | None) -> tuple[str, ...]:
    """Those that need no reply, so that lint can give them too."""
    warnings: list[str] = []
    for part, forbidden, literal in check.all_parts:
        # A condition for the judge may forbid in its own words.
        if literal or not (forbidden or (part.uses_judge and not part.parts)):
            continue
        warnings += _unfilled(part)
        if tools is not None and isinstance(part, ToolName):
            warnings += part.unknown_to(tools)
    return tuple(warnings)


def is_prohibition(check: BaseCheck) -> bool:
    """Whether any part of it passes by finding nothing. `NotEmpty` asks for something to be there."""
    return any(
        each.forbidden and not each.check.parts and not isinstance(each.check, Empty) for each in check.all_parts
    )


def prohibitions_of_whole_texts(check: BaseCheck, reply: Reply) -> Iterator[BaseCheck]:
    """The check, or those of its group, that forbid what may depend on where the reply's text starts and ends."""
    if isinstance(check, AllOfChecks):
        for part in check.parts:
            yield from prohibitions_of_whole_texts(part, reply)
    elif not check.uses_judge and _forbids_a_whole_text(check, reply, forbidden=False):
        yield check


def _forbids_a_whole_text(check: BaseCheck, reply: Reply, *, forbidden: bool) -> bool:
    if isinstance(check, Not | AllOfChecks | AnyOfChecks):
        forbidden ^= isinstance(check, Not)
        return any(_forbids_a_whole_text(part, reply, forbidden=forbidden) for part in check.parts)
    if isinstance(check, Activity | Assertion):
        # Real activities stay apart in a long turn. Another target's text counts as one.
        return reply.activities is None and (forbidden or check.claim.quantifier == "none" or is_prohibition(check))
    return forbidden and isinstance(check, Regex | Equals | IsAnyOf | JsonContent)


def placeholder_in(text: str) -> str | None:
    """The first `{{name}}`."""
    return found[0] if "{{" in text and (found := _PLACEHOLDER.search(text)) else None


def _unfilled(check: BaseCheck) -> Iterator[str]:
    literal = "" if check.uses_judge else " If this very text is meant, add Literal to the check's name."
    for text in texts_in(check.items):
        if "${" in text and (variable := _VARIABLE.search(text)):
            yield f"{variable[0]} stays as written: variables are filled only in the config. Write the value.{literal}"
        # Braces that came out of a cell, or that were escaped, are meant.
        if not isinstance(text, Filled) and (placeholder := placeholder_in(text)):
            yield f"{placeholder} stays as written: only examples fill it. Add some, or write the value.{literal}"
