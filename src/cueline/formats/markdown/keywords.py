"""Recognises statements in headings, and misspelt ones too: a typo must not turn a check into text."""

import re
from difflib import get_close_matches
from functools import lru_cache

from cueline.checks.registry import is_check_name
from cueline.model.messages import Role

ROLES: dict[str, Role] = {"SYSTEM": "system", "USER": "user", "TOOL": "tool", "AGENT": "assistant"}
PARTS = ("TEXT", "IMAGE")
STATEMENT_START = r"(?i:check|assert|(?:user|agent|assistant|simulate) ?\])"
"""A pattern for the words that make a line without hashes look like a statement."""

_ALIASES = {"ASSISTANT": "AGENT", "ASSERT": "CHECK"}
_ROLE_WORDS = (*ROLES, "ASSISTANT", "SIMULATE")
_WORDS = ("SCENARIO", "CHECK", "ASSERT", "PARAMETER", "ANSWER")
_OTHER_ROLE_WORDS = {"HUMAN": "USER", "CUSTOMER": "USER", "BOT": "AGENT", "AI": "AGENT", "DEVELOPER": "SYSTEM"}
_OTHER_CHECK_WORDS = {"EXPECT", "VERIFY", "VALIDATE", "ENSURE", "SHOULD", "TEST"}
_ORDINARY_WORDS = {"checks", "asset", "asserts", "scenarios", "parameters", "answers"}

# A bracket followed by '(' is a link.
_ROLE = re.compile(rf"\[ ?({'|'.join(_ROLE_WORDS)}) ?\](?!\():? ?(.*)", re.I | re.A)
_WORD = re.compile(rf"({'|'.join(_WORDS)})(?:$|: ?| )(.*)", re.I | re.A)
_FIRST_WORD = re.compile(r"(\W*)([^\W\d_]+)[\W_]*(.*)")
_ALMOST_ROLE = re.compile(rf"[\W_]*({'|'.join(ROLES)}|ASSISTANT)[\W\d_]*|(user|agent|assistant) ?\d*:.*", re.I)
_CALL = re.compile(r"(call)(?::? ?$|: ?| )`?([\w.-]*)`?", re.I)
_LIST_MARK = re.compile(r"^(?:[-*+•]|\d+[.)]) +")


@lru_cache(maxsize=256)
def statement_in(title: str) -> tuple[str, str] | None:
    """Returns the standard keyword and the text after it, or `None` if the heading is not a statement."""
    if not (found := _ROLE.fullmatch(title) or _WORD.fullmatch(title)):
        return None
    keyword = found[1].upper()
    return _ALIASES.get(keyword, keyword), found[2]


def is_unmistakable(title: str) -> bool:
    """Whether the heading is surely a statement. 'Answer' and 'Check the oil' could be ordinary titles."""
    found = statement_in(title)
    return found is not None and (found[0] in _ROLE_WORDS or title.split()[0].isupper() or _names_check(found[1]))


def meant_by(title: str) -> str | None:
    """Returns the statement that a misspelt heading was meant to be, if any."""
    if not (found := _FIRST_WORD.fullmatch(title.strip("_"))):
        return None
    opening, word, rest = found.groups()
    upper = word.upper()
    bracketed = "[" in opening or title.endswith(f"{word}]")
    is_link = "](" in title
    if bracketed and not is_link and (role := _OTHER_ROLE_WORDS.get(upper) or _nearest(upper, _ROLE_WORDS, 0.72)):
        return f"[{role}]" if not rest or word.isupper() else None
    if word in _ROLE_WORDS and not rest:
        return f"[{word}]"
    if _names_check(rest) and (word in _OTHER_CHECK_WORDS or _nearest(upper, ("CHECK", "ASSERT"), 0.7)):
        return f"{_nearest(upper, _WORDS[1:], 0.7) or 'CHECK'} {rest}"
    for keyword in ("CHECK", "ASSERT"):
        if upper.startswith(keyword) and _names_check(joined := f"{word[len(keyword) :]} {rest}".strip()):
            return f"{keyword} {joined}"
    if word.isupper() and not title.startswith(f"{word}-"):
        near = _nearest(upper, _WORDS, 0.8)
    elif upper in _WORDS or word.lower() in _ORDINARY_WORDS:
        return None
    else:
        near = _nearest(upper, _WORDS[:3], 0.88)
    return near and f"{near} {rest}".strip()


def perhaps_meant_by(title: str) -> str | None:
    """Like `meant_by`, for a heading that is as likely to be an ordinary one."""
    if found := _ALMOST_ROLE.fullmatch(title):
        return f"[{(found[1] or found[2]).upper()}]"
    return f"CHECK {title}" if _names_check(title) else None


def function_called_by(title: str, *, is_statement_likely: bool) -> str | None:
    """The function that skUnit's `CALL Plugin.Function` names, which may be empty. `None` for any other heading.

    'Call us', 'CALL NOW' and 'Call example.com' are ordinary titles in a message.
    """
    if not (found := _CALL.fullmatch(title)):
        return None
    in_capitals, name = found[1].isupper(), found[2]
    is_identifier = re.search(r"[^\W\d][._][^\W\d]|[a-z][A-Z]", name) is not None
    is_possible = in_capitals or (is_identifier and name[0].isupper())
    is_call = is_possible if is_statement_likely else in_capitals and is_identifier
    return name if is_call and not name.isupper() else None


def check_meant_by(text: str) -> str | None:
    """Returns the statement for a line that names a check but has no hashes, such as `**CHECK Contains**`."""
    found = statement_in(_LIST_MARK.sub("", text).replace("*", "").strip("_:"))
    if not (found and found[0] == "CHECK" and _names_check(name := found[1])):
        return None
    # 'Check in' and 'Check length' are ordinary phrases.
    return None if name.lower() == "in" or (name.islower() and name.isalpha()) else f"CHECK {name}"


def _names_check(text: str) -> bool:
    return bool(text) and is_check_name(text)


def _nearest(word: str, known: tuple[str, ...], cutoff: float) -> str | None:
    return next(iter(get_close_matches(word, known, n=1, cutoff=cutoff)), None)
