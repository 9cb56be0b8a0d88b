"""Matches the name of a tool. A prohibition also catches other spellings of it."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from cueline.checks.base import BaseCheck
from cueline.checks.json.patterns import is_rule, read_rule
from cueline.checks.logic import Not
from cueline.checks.text.near_misses import OR_LITERAL, is_slip, name_key, nearly
from cueline.checks.text.regexes import Regex
from cueline.checks.text.words import ContainsAll, Equals, IsAnyOf
from cueline.checks.values import shown
from cueline.model.check import Context
from cueline.model.verdict import Outcome, Verdict
from cueline.support.errors import suggestion
from cueline.support.plain import json_text

_NO_NAME = re.compile(r"""[\s,;(`"'“*?|]|[.:!]$""")
_END_OF_PREFIX = re.compile(r"[./:]|__")
_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|-")
# Semantic Kernel's `Plugin-name`, .NET's `NameAsync`, and what a server's parser leaves, as in `name:0`.
_AFFIX = re.compile(r"^(?:[A-Z]\w*|\w+(?=-\w*_))-|(?:_async|Async|:\d+|\s*[<(].*)$")
_MOST_LISTED = 20


class ToolName(BaseCheck):
    """The name in a tool check: one name, or a rule for it."""

    is_about_calls = True

    def __init__(self, name: Any) -> None:
        self.rule = read_rule(name) if is_rule(name) else Equals(_plain_name(name))
        while isinstance(self.rule, Not) and isinstance(self.rule.inner, Not):
            self.rule = self.rule.inner.inner
        if isinstance(self.rule, Not):
            # The names that it leaves out are forbidden, so their other spellings count too.
            self.rule = Not(ToolName(self.rule.inner))
        self.parts = (self.rule,)
        self.literal = self.rule.literal
        self._names = _names_in(self.rule)

    async def __call__(self, value: Any, context: Context) -> Verdict:
        verdict = await self.rule(value, context)
        if verdict.outcome is not Outcome.FAILED or not context.searches_widely or self.literal:
            return verdict
        known = context.tools or ()
        # A tool that the target has under that very name is not meant by another that it has too.
        names = [name for name in self._names if not (name in known and value in known)]
        if any(_is_spelling_of(name, value) for name in names):
            return Verdict(Outcome.PASSED)
        if self._names:
            meant = next((name for name in self._names if name not in known and _is_near(name, value)), None)
            remedy = f"Correct the name. If these are two tools, list both in 'known_tools', {OR_LITERAL}"
            warning = meant and f"{value} was called, which is nearly {shown(meant)}. {remedy}"
            return nearly(Verdict(Outcome.FAILED), warning)
        usual = _WORD_BREAK.sub("_", _END_OF_PREFIX.split(value)[-1]).lower()
        if isinstance(self.rule, Regex | ContainsAll) and await self.rule(usual, context):
            warning = f"{value} was called, and the rule would match it as {usual}. Widen the rule, {OR_LITERAL}"
            return nearly(Verdict(Outcome.FAILED), warning)
        return verdict

    def for_prohibition(self) -> BaseCheck:
        return ToolName(self.rule.for_prohibition())

    def unknown_to(self, tools: frozenset[str]) -> Iterator[str]:
        """A warning for each name that none of the target's tools has, in any spelling."""
        for name in self._names:
            if name not in tools and not any(_is_spelling_of(name, tool) for tool in tools):
                near = sorted(tool for tool in tools if len(tools) <= _MOST_LISTED or is_slip(name, tool))
                advice = f"{suggestion(name, near)} " if near else ""
                yield (
                    f"the target has no tool named {shown(name)}, so this cannot fail. {advice}"
                    "If the tool exists or may come, add it to 'known_tools', or add Literal to the check's name."
                )


class _AnyTool(BaseCheck):
    async def __call__(self, value: Any, context: Context) -> Verdict:
        return Verdict(Outcome.PASSED)


ANY_TOOL = _AnyTool()
"""The rule for a name that was left out."""


def _plain_name(name: Any) -> str:
    if not isinstance(name, str) or not name.strip():
        raise ValueError(f"a tool check needs the name of a tool, or a rule for it, not {json_text(name)}.")
    # No tool has such a name, so under `Not` the check could never fail.
    if _NO_NAME.search(name.strip()):
        raise ValueError(
            f"{json_text(name)} is not the name of one tool. Write the bare name, and one check for each. "
            'For a pattern or an unusual name, write a rule: {"function_name": ["Regex", "^delete_"]}.'
        )
    return name.strip()


def _names_in(rule: BaseCheck) -> Sequence[str]:
    """The names that the rule spells out, if that is all it does."""
    given = [rule.expected] if isinstance(rule, Equals) else rule.items if isinstance(rule, IsAnyOf) else []
    return given if all(isinstance(name, str) and not _NO_NAME.search(name) for name in given) else ()


def _without_prefixes(name: str) -> list[str]:
    return [name, *(name[found.end() :] for found in _END_OF_PREFIX.finditer(name))]


def _is_spelling_of(name: str, called: str) -> bool:
    return name_key(name) in map(name_key, _without_prefixes(called))


def _is_near(name: str, called: str) -> bool:
    """One slip away, or the same but for an affix that a framework or a model may have added."""
    forms = {*_without_prefixes(called), *_without_prefixes(_AFFIX.sub("", called))}
    return any(is_slip(name, each) for each in forms) or _is_spelling_of(called, name)
