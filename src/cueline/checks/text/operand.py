"""A text to look for, and how it is compared with the texts of a reply."""

import re

from cueline.checks.text.reading import as_read, collapsed, folded, is_markup
from cueline.checks.values import comparable

_NO_BREAK_SPACE = re.compile("[\u00a0\u2007\u202f]")
_SHORTEST_WORD_START = 4


class TextOperand:
    """Compares one operand with a text, in either reading."""

    __slots__ = ("_comparable", "_ignore_case", "_keeps_lines", "_reading", "text")

    def __init__(self, text: str, *, ignore_case: bool = False) -> None:
        self.text = text
        self._comparable = comparable(text, ignore_case)
        self._ignore_case = ignore_case
        self._keeps_lines = "\n" in text
        self._reading: str | None = None

    @property
    def _as_read(self) -> str:
        """Empty for an operand that is markup, which has no second reading. Most operands never need it."""
        if self._reading is None:
            plain = "" if is_markup(self.text) else collapsed(folded(self.text), keep_lines=self._keeps_lines)
            self._reading = comparable(plain, self._ignore_case)
        return self._reading

    def is_in(self, text: str, *, literal: bool) -> bool:
        """Whether it occurs in the text as sent. Only to `Literal` is a no-break space not a space."""
        operand, text = self._comparable, comparable(text, self._ignore_case)
        if literal or (text.isascii() and operand.isascii()):
            return operand in text
        return _NO_BREAK_SPACE.sub(" ", operand) in _NO_BREAK_SPACE.sub(" ", text)

    def is_in_as_read(self, text: str) -> bool:
        """Whether it occurs in the text as a reader sees it."""
        operand = self._as_read
        return bool(operand) and any(operand in form for form in self._forms(text))

    def equals_as_read(self, text: str) -> bool:
        """Whether it is the whole text, as a reader sees it."""
        if not self._as_read:
            return False
        # A reply may be one JSON string.
        return any(self._as_read.strip() in (form.strip(), _unquoted(form)) for form in self._forms(text))

    def in_other_case(self, text: str) -> str | None:
        """The operand as the text spells it, if it is there in other letter case at the start of a word."""
        if self._ignore_case:
            return None
        operand = self._as_read or self.text
        for form in as_read(text, self._keeps_lines) if self._as_read else (text,):
            if operand.casefold() not in form.casefold():
                continue
            # `AI` is not nearly found in `again` or in `aim`, but `password` is in `oldPasswords`.
            start = r"(?:(?<![^\W\d_])|(?<=[a-z])(?=[A-Z])|(?<![\0-\u052f]))" if operand[0].isalpha() else ""
            end = "(?![a-z])" if len(operand) < _SHORTEST_WORD_START and operand[-1].isalpha() else ""
            if found := re.search(f"{start}(?i:{re.escape(operand)}){end}", form):
                return found[0]
        return None

    def _forms(self, text: str) -> tuple[str, ...]:
        forms = as_read(text, self._keeps_lines)
        return tuple(comparable(form, ignore_case=True) for form in forms) if self._ignore_case else forms


def _unquoted(text: str) -> str | None:
    text = text.strip()
    return text[1:-1].strip() if len(text) > 1 and text[0] == text[-1] == '"' else None
