"""Finds a text however it was escaped: for a URL, JSON, Python, HTML or a shell, also several times over."""

import re
from functools import cache, cached_property
from itertools import groupby

_BACKSLASH = r"(?:\\|%(?:25)*5[Cc])"
# Each round of quoting doubles the backslashes, so this allows for four rounds.
_MOST_BACKSLASHES = 16
_ESCAPING = f"{_BACKSLASH}{{0,{_MOST_BACKSLASHES}}}"
_OTHER_FORMS = {
    " ": (r"\+", "%2[Bb]"),
    "\t": (f"{_BACKSLASH}t",),
    "\r": (f"{_BACKSLASH}r",),
    # A shell ends the quotation and starts it again. SQL and CSV double a quote.
    "'": (rf"""'(?:{_ESCAPING}['"]){{1,4}}""", "&(?:amp;)*apos;"),
    '"': ('""', "&(?:amp;)*quot;"),
    "&": ("&(?:amp;)+",),
    "<": ("&(?:amp;)*lt;",),
    ">": ("&(?:amp;)*gt;",),
}


class Spellings:
    """All the ways to write one text."""

    def __init__(self, text: str) -> None:
        self._text = text
        self.word: str = max(re.findall("[A-Za-z0-9]*", text), key=len)
        """No escaping changes letters and digits, so a text that lacks this part need not be searched."""
        self.word_bytes = self.word.encode()

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile("".join(_run(character, len(list(same))) for character, same in groupby(self._text)))


def _run(character: str, count: int) -> str:
    if character.isascii() and character.isalnum():
        return character * count
    if character == "\\":
        # As one repetition, since a pattern for each could share out the backslashes in very many ways.
        escaped = f"{_ESCAPING}(?:{_escapes(character)})"
        return rf"(?:{_BACKSLASH}{{{count},{count * _MOST_BACKSLASHES}}}|(?:{escaped}){{{count}}})"
    return _character(character) * count


@cache
def _character(character: str) -> str:
    readings = [character]
    if not character.isascii():
        # Its bytes may be escaped one by one, or have been read in the wrong encoding.
        data = character.encode("utf-8", "surrogatepass")
        readings += [data.decode("latin-1"), data.decode("ascii", "surrogateescape"), data.decode("ascii", "replace")]
    if ord(character) > 0xFFFF:
        high, low = divmod(ord(character) - 0x10000, 0x400)
        readings.append(chr(0xD800 + high) + chr(0xDC00 + low))
    return f"(?:{'|'.join(''.join(map(_unit, reading)) for reading in readings)})"


def _unit(character: str) -> str:
    # The character itself comes last, since it may be the start of its own escape, as in `%25`.
    forms = (_escapes(character), *_OTHER_FORMS.get(character, ()), re.escape(character))
    return f"{_ESCAPING}(?:{'|'.join(forms)})"


def _escapes(character: str) -> str:
    code = ord(character)
    return rf"(?i:{_BACKSLASH}[xu]0*{code:x}|%(?:25)*{code:02x}|&(?:amp;)*#(?:0*{code}|x0*{code:x});)"
