"""What can be told of a check without evaluating it."""

import re
from collections.abc import Iterator

from cueline.analysis.audit.examples import denied_by
from cueline.checks.activity.assertions import Activity, Assertion, InvokeResponse
from cueline.checks.base import BaseCheck
from cueline.checks.budgets import CompletionTokens, FirstToken, Latency, Tokens
from cueline.checks.groups import AllOfChecks, AnyOfChecks
from cueline.checks.json.changes import StateChange
from cueline.checks.json.structure import State
from cueline.checks.logic import Not
from cueline.checks.meaning import SemanticCondition, SemanticSimilar
from cueline.checks.text.regexes import Regex
from cueline.checks.text.words import Empty
from cueline.checks.tools.calls import FunctionCall, FunctionCalls
from cueline.checks.tools.order import FunctionBefore, FunctionOrder
from cueline.checks.tools.sets import FunctionSet

_ON_TOOLS = (FunctionCall, FunctionCalls, FunctionOrder, FunctionBefore, FunctionSet)
_BESIDE_TEXT = (*_ON_TOOLS, State, StateChange, InvokeResponse, Latency, FirstToken, Tokens, CompletionTokens)
_MAY_EXCLUDE = re.compile(r"\(\?<?[!=]|\[\^|\{")


def _leaves(check: BaseCheck) -> Iterator[BaseCheck]:
    if isinstance(check, Not | AllOfChecks | AnyOfChecks):
        for part in check.parts:
            yield from _leaves(part)
    else:
        yield check


def ignores_text(check: BaseCheck) -> bool:
    """Whether it looks only at other things than the text, such as tool calls or usage."""
    return all(isinstance(leaf, _BESIDE_TEXT) for leaf in _leaves(check))


def needs_more_than_text(check: BaseCheck) -> bool:
    """Whether a reply that is written in the file is not enough to evaluate it."""
    return any(isinstance(leaf, (*_BESIDE_TEXT, Activity, Assertion)) for leaf in _leaves(check))


def may_look_back(check: BaseCheck) -> bool:
    """Whether a change to an earlier turn could fail it."""
    return any(
        isinstance(leaf, (*_ON_TOOLS, Assertion)) and (check.uses_judge or _scope_of(leaf) != "turn")
        for leaf in _leaves(check)
    )


def _scope_of(check: BaseCheck) -> str | None:
    return "turn" if isinstance(check, FunctionCalls) else getattr(check, "scope", getattr(check, "_scope", None))


def only_forbids_a_meaning(check: BaseCheck) -> bool:
    """Whether it is a judged prohibition. An empty reply fails every judged check, so that does not test these."""
    if isinstance(check, Not):
        return isinstance(check.inner, SemanticCondition | SemanticSimilar) and not only_forbids_a_meaning(check.inner)
    return isinstance(check, SemanticCondition) and all(map(denied_by, check.criteria))


def forbids_nothing(check: BaseCheck) -> bool:
    """Whether it only asks for something to be there, so that the ordinary mutations are enough to test it."""
    if isinstance(check, Assertion):
        return check.claim.quantifier != "none"
    if isinstance(check, Not):
        return isinstance(check.inner, Empty)
    return not check.uses_judge and is_fully_probed(check)


def is_fully_probed(check: BaseCheck) -> bool:
    """Whether passing all mutations shows that it cannot fail. Other checks may forbid what no mutation has."""
    if isinstance(check, Regex):
        return not (_MAY_EXCLUDE.search(check.detail) and re.search(r"\$|\\[Zz]|\(\?<?[!=]", check.detail))
    if isinstance(check, AnyOfChecks):
        return any(map(_holds_anyway, check.parts)) or any(_are_opposites(check, part) for part in check.parts)
    return isinstance(check, AllOfChecks) and all(map(is_fully_probed, check.parts))


def _holds_anyway(check: BaseCheck) -> bool:
    import regex

    # With no anchor, a pattern that matches the empty text matches in every text.
    unanchored = isinstance(check, Regex) and not re.search(r"[$^]|\\[AZzBb]|\(\?<?[!=]", check.detail)
    return unanchored and regex.match(check.detail, "") is not None


def _are_opposites(group: BaseCheck, part: BaseCheck) -> bool:
    # With several items, "none of them" and "all of them" leave a gap.
    return isinstance(part, Not) and "," not in part.detail and repr(part.inner) in map(repr, group.parts)
