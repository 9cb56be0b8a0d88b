"""The two readings of a text: as it was sent, and as a reader sees it."""

import json
import re
import unicodedata
from functools import lru_cache

from cueline.checks.text.markup import without_escapes, without_markup

_PLAIN_WORDS = re.compile(r"(?![-+] )(?:[A-Za-z0-9.,:;!?'\"()$%/@=+-]++ ?)*+")
_ZERO_WIDTH_SPACE = re.compile("[\u200b\u2060\ufeff]")
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*+m")
_JSON_START = re.compile(r'[{\[]\s*+\\*+"|\A\s*+"')
_JSON_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*+"?')
_SPACES = re.compile(r"\s{2,}|[^\S ]")
_SPACES_IN_LINE = re.compile(r"[^\S\n]+")
_PART_OF_MARKUP = re.compile(r"<[A-Za-z/!?]|[A-Za-z\"'/]>|\*\*|~~|`|\]\(|^#{1,6} ")
# Not superscripts, fractions or circled digits: 10² is not 102.
_FOLDED_FORMS = re.compile("<(?:wide|narrow|font|compat|noBreak|small|isolated|initial|medial|final)>")
_INVISIBLE = re.compile("[\u034f\u115f\u1160\u180b-\u180d\u3164\uffa0\ufe00-\ufe0f\U000e0100-\U000e01ef]")


class _PlainForms(dict[int, str]):
    """A table for `str.translate` that works out each character when it first meets it."""

    def __missing__(self, code: int) -> str:
        form = character = chr(code)
        category = unicodedata.category(character)
        if character.isspace():
            form = "\n" if character in "\n\x85\u2028\u2029" else " "
        elif category in ("Cf", "Cc") or _INVISIBLE.match(character):
            form = ""
        elif _FOLDED_FORMS.match(unicodedata.decomposition(character)):
            form = unicodedata.normalize("NFKC", character)
        self[code] = form
        return form


_PLAIN_FORMS = _PlainForms(
    {
        **dict.fromkeys(map(ord, "‘’‚‛ʼ′´"), "'"),
        **dict.fromkeys(map(ord, "“”„‟″«»"), '"'),
        **dict.fromkeys(map(ord, "‐‑‒–—―−﹘"), "-"),
    }
)


def folded(text: str) -> str:
    """With plain quotes, hyphens, spaces and letters for typographic ones, and with no invisible character."""
    if text.isascii() and text.isprintable():
        return text
    return unicodedata.normalize("NFC", _COLOUR_CODE.sub("", text).replace("\r\n", "\n").translate(_PLAIN_FORMS))


def collapsed(text: str, *, keep_lines: bool = False) -> str:
    """With one space for each stretch of white space."""
    if "  " not in text and text.isprintable():
        return text
    return (_SPACES_IN_LINE if keep_lines else _SPACES).sub(" ", text)


@lru_cache(maxsize=16)
def as_read(text: str, keep_lines: bool = False) -> tuple[str, ...]:
    """The text as a reader sees it. There are several forms, since readers differ.

    One reader sees the markup rendered and another does not, and a zero-width space may or may not part two words.
    """
    if _PLAIN_WORDS.fullmatch(text):
        return (text,)
    decoded = _with_json_decoded(text)
    sources = [decoded] if decoded.isascii() else [decoded, _ZERO_WIDTH_SPACE.sub(" ", decoded)]
    forms = [form for source in map(folded, dict.fromkeys(sources)) for form in _rendered_and_not(source)]
    return tuple(dict.fromkeys(collapsed(form, keep_lines=keep_lines) for form in forms))


def rendered(text: str) -> str:
    """Without markup and escapes, but with its typography."""
    return without_markup(_with_json_decoded(text))


def is_markup(operand: str) -> bool:
    """Whether the operand is about signs and not words, such as `<script>` or `—`. It is looked for only as sent."""
    if not any(map(str.isalnum, operand)):
        return True
    return _PART_OF_MARKUP.search(operand) is not None or without_markup(operand) != operand


def _rendered_and_not(text: str) -> tuple[str, ...]:
    shown = without_markup(text)
    # An entity may stand for a typographic sign.
    return (text,) if shown == text else (folded(shown), folded(without_escapes(text)), text)


def _with_json_decoded(text: str, levels: int = 3) -> str:
    """Decodes each JSON string in its place, so that two strings are never joined. A string may hold JSON again."""
    if not levels or "\\" not in text or not _JSON_START.search(text):
        return text

    def decoded(string: re.Match[str]) -> str:
        try:
            return f'"{_with_json_decoded(json.loads(string[0]), levels - 1)}"'
        except ValueError:
            return string[0]

    return _JSON_STRING.sub(decoded, text)
