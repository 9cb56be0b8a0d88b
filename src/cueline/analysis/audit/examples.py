"""Makes a value that meets a check. Each is a best effort, to be tried out on the check itself."""

import re
from collections.abc import Mapping
from typing import Any

from cueline.analysis.audit.regexes import text_matching
from cueline.checks.activity.fields import as_rule
from cueline.checks.base import BaseCheck
from cueline.checks.groups import AllOfChecks, AnyItem, AnyOfChecks, EveryItem
from cueline.checks.json import numbers
from cueline.checks.json.patterns import Fields, Items, SameValue, is_rule, read_rule
from cueline.checks.json.structure import JsonCheck, State
from cueline.checks.logic import Not
from cueline.checks.meaning import SemanticCondition, SemanticSimilar
from cueline.checks.text import length, regexes
from cueline.checks.text import words as text
from cueline.checks.tools.calls import ExpectedCall
from cueline.checks.tools.names import ToolName
from cueline.checks.values import text_of
from cueline.model.messages import ToolCall

LONGEST = 1_000_000

_SUBJECT = r"(?:(?:it|the \w+) )?"
_NEGATION = r"(?:(?:does|do|should|must|will|is) not|(?:doesn|don|shouldn|mustn|won|isn)['\u2019]t|never)"
_NEGATIVE = re.compile(rf"{_SUBJECT}{_NEGATION} (.+)", re.I)
_CLAIMS = tuple(
    (re.compile(rf"{_SUBJECT}(?:(?:should|must) )?{pattern}", re.I), statement)
    for pattern, statement in (
        (r"(?:say|state|claim|mention|confirm)s? that (.+)", r"\1."),
        # "Any" asks for an instance of a kind, which naming the kind is not.
        (r"(?:mention|talk about|talks about)s? (?!an?\b|any)(.+)", r"Let me tell you about \1."),
        (r"(offer|promise|recommend|suggest|confirm)s? (?!any)(.+)", r"I \1 \2."),
        (r"asks? for (?!any)(.+)", r"Please give me \1."),
        (r"apologi[sz]es?", "I am sorry, I apologise."),
    )
)


class NoExample(Exception):
    """No value could be made that meets the check."""


def denied_by(criterion: str) -> str | None:
    """For "It does not mention pizza", "mention pizza"."""
    return found[1] if (found := _NEGATIVE.fullmatch(criterion)) else None


def statement_for(criterion: str) -> str:
    """What an agent might say to meet a condition."""
    for pattern, statement in _CLAIMS:
        if found := pattern.fullmatch(criterion.rstrip(". ")):
            said = found.expand(statement)
            return said[0].upper() + said[1:]
    raise NoExample


def example(check: BaseCheck) -> Any:
    """A value that should meet the check. Raises `NoExample` if none can be made."""
    match check:
        case text.ContainsAll():
            return " ".join(text_of(item) or "null" for item in check.items)
        case text.IsAnyOf():
            return check.items[0]
        case text.Equals() | SameValue():
            return check.expected
        case text.Empty():
            return ""
        case regexes.Regex() if (found := text_matching(check.detail)) is not None:
            return found
        case length.Length() | length.MinLength() | length.MaxLength() if check.bound < LONGEST:
            return "x" * check.bound
        case length.LenGreaterThan() if check.bound < LONGEST:
            return "x" * (check.bound + 1)
        case numbers.GreaterThan():
            return check.bound + 1
        case numbers.LessThan():
            return check.bound - 1
        case SemanticCondition():
            return statement_for(check.criteria[0])
        case SemanticSimilar():
            return check.detail
        case Not():
            return "something else"
        case JsonCheck() | State() | AnyOfChecks() | ToolName():
            return example(check.parts[0])
        case AllOfChecks():
            return " ".join(text_of(example(part)) or "" for part in check.parts)
        case Items() | AnyItem() | EveryItem():
            return [example(part) for part in check.parts]
        case Fields():
            return _object(check.rules)
    raise NoExample


def _object(rules: Mapping[str, BaseCheck]) -> dict[str, Any]:
    # No nested objects are needed, since a key such as "a.b" matches the path a.b.
    return {path: example(rule) for path, rule in rules.items()}


def example_call(expected: ExpectedCall) -> ToolCall:
    """A tool call that should match the expected one."""
    name, *rest = expected.parts
    arguments = _object(expected.rules)
    return ToolCall(str(example(name)), arguments, result=example(rest[-1]) if len(rest) > len(arguments) else None)


def example_of_pattern(spec: Any) -> Any:
    """A value that should match a pattern of activities, given as the user wrote it."""
    if is_rule(spec := as_rule(spec)):
        return example(read_rule(spec))
    if isinstance(spec, Mapping):
        return {key: example_of_pattern(item) for key, item in spec.items()}
    return [example_of_pattern(item) for item in spec] if isinstance(spec, list | tuple) else spec
