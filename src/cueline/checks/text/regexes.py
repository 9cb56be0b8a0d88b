"""Checks with a regular expression."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any, ClassVar

from cueline.checks.base import BaseCheck
from cueline.checks.placeholders import Filled
from cueline.checks.text.list_operands import item_found
from cueline.checks.text.near_misses import OR_LITERAL, nearly, one_item
from cueline.checks.text.reading import as_read, folded, is_markup, rendered
from cueline.checks.text.regex_size import refuse_huge_repeats
from cueline.checks.text.words import text_to_search
from cueline.checks.values import comparable, described, no_text, shown, subject
from cueline.model.check import Context
from cueline.model.messages import Reply
from cueline.model.verdict import Outcome, Verdict
from cueline.support.limits import limits, too_slow
from cueline.support.secrets import redacted_part

# A pattern such as [A-Z]{5} is about letter case, so other case is no near miss for it.
_ABOUT_CASE = re.compile(r"[a-z]-[a-z]|[A-Z]-[A-Z]|\\[pP]|\[:")
_SYNTAX = re.compile(r"[\\^$.|?*+()\[\]{}]")
_CLASS_OR_OTHER_SCRIPT = re.compile(r"\\.|\[(?:\\.|[^\]\\])*+\]|([^\0-\x7f])", re.S)


def refuse_backspace(pattern: str) -> None:
    """Raises `ValueError` for a word boundary that lost its backslash."""
    if "\b" in pattern:
        raise ValueError(
            r"this pattern holds a backspace, which is what \b becomes in double quotes. Write \\b, or use single "
            r"quotes in YAML and TOML and r'...' in Python. For a backspace, write \x08 in the same way."
        )


class Regex(BaseCheck):
    """The regular expression is found somewhere in the text.

    A backspace in it is an error: in the double quotes of JSON, YAML, TOML or Python, write `\\\\b` for `\\b`.
    """

    names: ClassVar[tuple[str, ...]] = ("Regex", "MatchesRegex")
    example: ClassVar[str] = "`A-\\d+`"
    _at_start: ClassVar[bool] = False

    def __init__(self, pattern: str, *, ignore_case: bool = False, literal: bool = False) -> None:
        import regex

        if not isinstance(pattern, str):
            raise TypeError(f"{self.names[0]} takes the pattern as text, not {pattern!r}.")
        self.items = [pattern]
        has_blank = isinstance(pattern, Filled) and pattern.has_blank
        pattern = pattern.as_pattern() if isinstance(pattern, Filled) else pattern
        if not pattern.strip():
            raise ValueError(f"{self.names[0]} has no pattern, so any text would match. Write one.")
        refuse_backspace(pattern)
        refuse_huge_repeats(pattern)
        try:
            self._compiled = regex.compile(comparable(pattern), regex.IGNORECASE if ignore_case else 0)
        except (regex.error, OverflowError, RecursionError) as error:
            raise ValueError(f"the regular expression is not valid: {error}. Put \\ before a literal sign.") from None
        # Text that no author would look for stands in for any text.
        if has_blank and self._first(self._compiled, "\ufdd0 \u01bf"):
            raise ValueError(f"with a blank cell, /{pattern}/ matches almost any text. Fill the cell in.")
        self.ignore_case = ignore_case
        self.literal = literal
        self.detail = pattern

    async def __call__(self, value: Any, context: Context) -> Verdict:
        context = context.with_literal(self.literal)
        if (text := text_to_search(value, self.detail, context)) is None:
            return no_text(context)
        # An anchor may mean the start of the answer, or that of the thinking before it.
        texts = [comparable(text)]
        if isinstance(value, Reply) and value.text != text:
            texts.insert(0, comparable(value.text or ""))
        try:
            match = self._first(self._compiled, texts[0]) or (texts[1:] and self._first(self._compiled, text)) or None
            if match is None and context.searches_widely:
                match = next(self._in_words(self._compiled, texts), None)
            warning = self._near_miss(texts, context) if match is None and context.searches_widely else None
        except TimeoutError:
            return Verdict(Outcome.ERROR, too_slow("the regular expression"))
        if match is not None:
            reading = "" if match.string in texts else ", as a reader sees it"
            return Verdict(Outcome.PASSED, f"{subject(context)} matches /{self.detail}/ at {_matched(match)}{reading}")
        reason = f"{described(value, context)} does not match /{self.detail}/{' at its start' * self._at_start}"
        return nearly(Verdict(Outcome.FAILED, reason), warning)

    def _first(self, compiled: Any, text: str) -> Any:
        return (compiled.match if self._at_start else compiled.search)(text, timeout=limits().regex_seconds)

    def _in_words(self, compiled: Any, texts: list[str]) -> Iterator[Any]:
        """The matches in the texts as a reader sees them. Markup, such as `<script`, counts only as sent."""
        for form in dict.fromkeys(form for text in texts for form in (*as_read(text, True), rendered(text))):
            if self._at_start:
                matches = filter(None, [self._first(compiled, form.lstrip())])
            else:
                matches = compiled.finditer(form, timeout=limits().regex_seconds)
            yield from (match for match in matches if not is_markup(match[0]))

    @cached_property
    def _loose(self) -> Any:
        """The pattern in any letter case and with plain typography, or `None` if that changes nothing."""
        import regex

        pattern = _CLASS_OR_OTHER_SCRIPT.sub(
            lambda part: re.escape(folded(part[1])) if part[1] else part[0], self.detail
        )
        any_case = self.ignore_case or not _ABOUT_CASE.search(pattern)
        if pattern == self.detail and any_case == self.ignore_case:
            return None
        try:
            return regex.compile(pattern, regex.IGNORECASE if any_case else 0)
        except regex.error:  # An invisible character was removed from before a quantifier.
            return None

    def _near_miss(self, texts: list[str], context: Context) -> str | None:
        if self._loose is not None and (match := next(self._in_words(self._loose, texts), None)):
            return (
                f"{subject(context)} has {_matched(match)}, which /{self.detail}/ misses only by letter case or "
                f"typography. Use IgnoreCase and plain quotes and hyphens to forbid both, {OR_LITERAL}"
            )
        item = None if _SYNTAX.search(self.detail) else item_found(self.detail, texts[-1])
        return one_item(item, self.detail, context) if item else None


def _matched(match: Any) -> str:
    return shown(redacted_part(match.string, *match.span()))


class ReMatch(Regex):
    """The regular expression matches at the start of the text. In an object or a list, it may match anywhere."""

    names = ("ReMatch",)
    example: ClassVar[str] = "Order A-\\d+"
    _at_start = True

    async def __call__(self, value: Any, context: Context) -> Verdict:
        if isinstance(value, dict | list):
            return await Regex(self.detail, ignore_case=self.ignore_case, literal=self.literal)(value, context)
        return await super().__call__(value, context)
