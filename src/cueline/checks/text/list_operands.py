"""Recognises a single operand that its author probably meant as a list, such as `voucher, coupon`."""

import re
from functools import lru_cache

from cueline.checks.text.reading import as_read, folded
from cueline.checks.values import Quoted

# These part items in any text. A comma, a semicolon and "or" also occur in sentences.
_BAR = re.compile(r"\\?\||\n|、")
_COMMA = re.compile(r",?+ or |(?<!\d)[,،]|[,،](?!\d)|;| / ", re.I)
_NUMBERS = re.compile(r"\d++(?:,\d++)++")
_THOUSANDS = re.compile(r"\d{1,3}(?:,\d{2,3})*,\d{3}")
_LONGEST_ITEM_IN_WORDS = 4
_CONJUNCTION = re.compile(r"(?:but|so|because|which|not|then)\b", re.I)
_SUBJECT = re.compile(r"(?:i|we|you|it|he|she|they|that|this|there|here|please|and|how|what|my|your|our)\b", re.I)
_GREETING = re.compile(r"Sorry|Yes|No|Hello|Hi|Hey|Thanks|Thank you|Sure|Well|OK|Okay|Unfortunately|However|Dear \w+")


def item_found(operand: str, text: str) -> str | None:
    """If the operand looks like a list: the first of its items that the text has as a whole word."""
    for item in items_of(operand):
        # Scripts with no spaces between words have no word boundary to ask for.
        start = r"(?<![0-9A-Za-z\xc0-\u052f_])(?<!\d[.,](?=\d))" if item[0].isalnum() else ""
        end = r"(?![0-9A-Za-z\xc0-\u052f_])(?!(?<=\d)[.,]\d)" if item[-1].isalnum() else ""
        start, end = (start if item[0] < "\u0530" else ""), (end if item[-1] < "\u0530" else "")
        if any(re.search(f"{start}{re.escape(item)}{end}", form, re.I) for form in as_read(text)):
            return item
    return None


def items_of(operand: str) -> tuple[str, ...]:
    """The items, or none if the operand looks like one phrase or one number."""
    return () if isinstance(operand, Quoted) else _items_of(str(operand))


@lru_cache(maxsize=256)
def _items_of(operand: str) -> tuple[str, ...]:
    text = folded(operand).strip()
    if _NUMBERS.fullmatch(text):
        items = text.split(",")
        # `404,500` may be two codes, while `1,500` and `100,000` are amounts.
        alike = len(set(map(len, items))) == 1 and not any(item.startswith("0") for item in items)
        return tuple(items) if alike or not _THOUSANDS.fullmatch(text) else ()
    if len(items := _BAR.split(text)) == 1 and _is_sentence(items := _COMMA.split(text)):
        return ()
    items = [bare for item in items if any(map(str.isalnum, bare := item.removeprefix("- ").strip(" \"'`[]")))]
    return tuple(items) if len(items) > 1 else ()


def _is_sentence(parts: list[str]) -> bool:
    first, *rest = [part.strip() for part in parts]
    if not rest or rest[-1].endswith((".", "?", "!")) or any(map(_CONJUNCTION.match, rest)):
        return True
    if any(len(part.split()) > _LONGEST_ITEM_IN_WORDS for part in parts):
        return True
    if len(rest) > 1:
        return False
    return bool(_SUBJECT.match(rest[0]) or (_GREETING.fullmatch(first) and not _GREETING.fullmatch(rest[0].title())))
