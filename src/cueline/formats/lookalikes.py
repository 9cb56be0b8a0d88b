"""Refuses an operand of `Not` that is probably a mistake, such as `[a, b]`: such a check could never fail."""

import re
from collections.abc import Mapping

from cueline.checks.base import BaseCheck
from cueline.checks.registry import CheckType
from cueline.checks.text.regexes import Regex
from cueline.checks.text.words import ContainsAll, Equals, IsAnyOf

_BETWEEN_SLASHES = re.compile(r"/(?:[^/\\]|\\.)+/[gimsu]*")
_NOT_A_TEXT = "this check takes text, not a mapping. Write it as in {Not Contains: secret}, and put any JSON in quotes."
_IN_QUOTES = (r"""\Ar?(?:"[^"]*"|'[^']*'|“[^”]*”)\Z""", "a text in quotes. Leave them out")
_END_COMMENT = r"(?m)^(?=.*-->$).*?\S +<!--"
_COMMENTED = (_END_COMMENT, "a text with a comment. Put the comment on a line of its own, below the text")
_SENTENCE = r"""(?m)^(?:["“][^"”\n]+["”]|'[^'\n]+'|`[^`\n]+`),? (?:or|and) ["“'`]"""
_LOOKALIKES = {
    "items": (
        (r"""\A\[(?:\s*["'](?s:.*)["'],?\s*|[^\],]*+,(?!\d)[^\]]*)\]""", "a list in brackets. Leave them out"),
        (_SENTENCE, "a sentence. Put only commas between items"),
        (r"(?m)^ *[•◦▪‣] *\w", "a list with bullets. Start each item with '- '"),
        _COMMENTED,
        (r"(?m)^ *1[.)] ", "a numbered list. Start each item with '- '"),
    ),
    "Regex": (
        (r"\A/.+/[gimsu]*\Z", "a pattern between slashes. Leave them out, and use IgnoreCase for 'i'"),
        (r"\n", "several patterns. Join them with '|'"),
        _IN_QUOTES,
        _COMMENTED,
    ),
    "Equals": (_IN_QUOTES, _COMMENTED, (r"\A`[^`]*`\Z", "a text in backticks. Leave them out")),
}


def refuse_lookalike_body(kind: CheckType, text: str) -> None:
    """Raises `ValueError` if the text below a Markdown `Not` check is probably a mistake."""
    first, *rest = kind.name.split()
    for shape, advice in (_LOOKALIKES.get(kind.body) or _LOOKALIKES.get(rest[0], ())) if first == "Not" else ():
        if re.search(shape, text):
            remedy = "If it is meant as written, put it in a code fence."
            raise ValueError(f"the text of {kind.name} looks like {advice}. {remedy}")


def refuse_lookalike_check(negated: BaseCheck) -> None:
    """Raises `ValueError` if the check inside a `Not` from YAML, JSON or the config is probably a mistake."""
    match negated:
        case Regex(detail=pattern) if _BETWEEN_SLASHES.fullmatch(pattern):
            raise ValueError(
                f"{pattern} looks like a pattern between slashes. Leave them out, and use IgnoreCase for 'i'. "
                "If they are meant, write the first as [/]."
            )
        case ContainsAll(items=items) | IsAnyOf(items=items) if any(isinstance(item, Mapping) for item in items):
            raise ValueError(_NOT_A_TEXT)
        case Equals(expected=Mapping()):
            raise ValueError(_NOT_A_TEXT)
