"""Writes a number or a date as Excel shows it, with English names and separators. Other formats are refused.

openpyxl gives a cell's value and its number format (ECMA-376, part 1, 18.8.31), but does not apply one to the other.
"""

import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal
from functools import lru_cache

_TOKEN = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]|general|am/pm|y+|m+|d+|h+|s+|.', re.I | re.S)
_COLOUR = re.compile(r"\[(?:black|blue|cyan|green|magenta|red|white|yellow|color\s*\d+)\]", re.I)
_CURRENCY_AND_LOCALE = re.compile(r"\[\$([^\]-]*)(?:-([^\]]*))?\]")
_ENGLISH = re.compile(r"[0-9a-f]?09|0[0-9a-f]09|en(-\w+)?", re.I)
_SYSTEM_FORMAT = re.compile(r"\[\$-(?:f[48]00|x-sys\w+)\]", re.I)
_DIGITS = re.compile(r"(?P<whole>[#,]*[0,]*[#0])?(?P<point>\.(?P<fixed>0*)(?P<optional>#*))?")
# openpyxl's names for the built-in formats 14 and 22, which Excel replaces with the computer's own short date.
_SHORT_DATES = ("mm-dd-yy", "m/d/yy h:mm")
# Not from `calendar`, whose names follow the locale of the process.
_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


def number_text(value: float, code: str) -> str:
    """The number in the format `code`. Raises `ValueError` with the rest of a sentence about the cell."""
    if not abs(value) < 1e15:
        raise ValueError("has more than the 15 digits that Excel keeps. Format it as Text, and type it again.")
    number, sections = Decimal(f"{value:.15g}"), _sections(code)
    # The sections are for positive numbers, negative ones and zero. The second one writes its own sign.
    place = 1 if number < 0 and len(sections) > 1 else 2 if number == 0 and len(sections) > 2 else 0
    tokens = sections[place]
    size = abs(number) * 100 ** tokens.count("%")
    digits = [at for at, token in enumerate(tokens) if token in ("0", "#", "?", ".", ",")]
    if not digits:
        text = "".join(f"{size:f}" if each.lower() in ("general", "@") else _literal(each, code) for each in tokens)
    else:
        start, end = digits[0], digits[-1] + 1
        before, after = ("".join(_literal(each, code) for each in part) for part in (tokens[:start], tokens[end:]))
        text = before + _digits(size, tokens[start:end], code) + after
    return ("-" if number < 0 and place == 0 and re.search("[1-9]", text) else "") + text.strip()


def _digits(size: Decimal, tokens: tuple[str, ...], code: str) -> str:
    # `?` is a digit or a space, and spaces around a cell are removed.
    if not (found := _DIGITS.fullmatch("".join(tokens).replace("?", "#"))):
        raise _unsupported(code)
    whole_format, fixed, optional = (found[name] or "" for name in ("whole", "fixed", "optional"))
    # Decimal works with 28 digits.
    if (places := len(fixed + optional)) + size.adjusted() >= 27:
        raise _unsupported(code)
    whole, _, fraction = f"{size.quantize(Decimal(10) ** -places, ROUND_HALF_UP):f}".partition(".")
    whole = whole.lstrip("0").zfill(whole_format.count("0"))
    if "," in whole_format:
        whole = re.sub(r"(?<=\d)(?=(?:\d{3})+$)", ",", whole)
    return whole + ("." if found["point"] else "") + fraction.rstrip("0").ljust(len(fixed), "0")


def date_text(value: date | time | timedelta, code: str) -> str:
    """The date or time in the format `code`. Raises `ValueError` with the rest of a sentence about the cell."""
    if code in _SHORT_DATES or _SYSTEM_FORMAT.search(code):
        raise ValueError(
            "is a date or time that each computer shows in its own way. Give it a custom format, such as yyyy-mm-dd."
        )
    if isinstance(value, timedelta):
        raise _unsupported(code)
    if isinstance(value, time):
        moment = datetime.combine(date.min, value)
    else:
        moment = value if isinstance(value, datetime) else datetime.combine(value, time())
    tokens = _sections(code)[0]
    parts = _date_parts(moment + timedelta(milliseconds=500), twelve_hours="am/pm" in map(str.lower, tokens))
    fields = {at: token.lower() for at, token in enumerate(tokens) if token.lower() in parts}
    order = ["", *fields.values(), ""]
    for at, before, after in zip(fields, order, order[2:], strict=False):
        # `m` is the minute after an hour or before a second, and else the month.
        if fields[at] in ("m", "mm") and (before.startswith("h") or after.startswith("s")):
            fields[at] += " minute"
    has_names = not {"mmm", "mmmm", "ddd", "dddd", "am/pm"}.isdisjoint(fields.values())
    is_foreign = any(locale and not _ENGLISH.fullmatch(locale) for _, locale in _CURRENCY_AND_LOCALE.findall(code))
    lacks_day = isinstance(value, time) and any(re.fullmatch("[ymd]+", each) for each in fields.values())
    if (has_names and is_foreign) or lacks_day:
        raise _unsupported(code)
    return "".join(parts[fields[at]] if at in fields else _literal(each, code) for at, each in enumerate(tokens))


def _date_parts(moment: datetime, *, twelve_hours: bool) -> dict[str, str]:
    hour = (moment.hour % 12 or 12) if twelve_hours else moment.hour
    month, day = _MONTHS[moment.month - 1], _DAYS[moment.weekday()]
    parts = {"yy": f"{moment.year % 100:02}", "yyyy": str(moment.year), "am/pm": "AM" if moment.hour < 12 else "PM"}
    parts |= {"mmm": month[:3], "mmmm": month, "ddd": day[:3], "dddd": day}
    for name, number in {"m": moment.month, "d": moment.day, "h": hour, "s": moment.second}.items():
        parts |= {name: str(number), name * 2: f"{number:02}"}
    return parts | {"m minute": str(moment.minute), "mm minute": f"{moment.minute:02}"}


@lru_cache(maxsize=256)
def _sections(code: str) -> list[tuple[str, ...]]:
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code or "General"):
        if token == ";":
            sections.append([])
        elif token.startswith(("[<", "[>", "[=")):
            raise _unsupported(code)
        else:
            sections[-1].append(token)
    return [tuple(each) for each in sections]


def _literal(token: str, code: str) -> str:
    if token[0] in '"\\':
        return token[1:-1] if token[0] == '"' else token[1:]
    # `_` and `*` only align the value.
    if token[0] in "_*" or _COLOUR.fullmatch(token):
        return ""
    if found := _CURRENCY_AND_LOCALE.fullmatch(token):
        return found[1]
    if token[0] in "[#?@" or (token.isascii() and token[0].isalnum()):
        raise _unsupported(code)
    return token


def _unsupported(code: str) -> ValueError:
    return ValueError(f"has the format '{code}', which cueline cannot apply. Choose a plainer one, or type it as text.")
