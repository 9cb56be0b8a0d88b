"""How checks read, compare and show a value, be it a whole reply or a piece of JSON."""

import json
import unicodedata
from collections.abc import Mapping
from json.encoder import encode_basestring
from typing import Any

from cueline.model.check import Context
from cueline.model.messages import Reply
from cueline.model.verdict import Difference, Outcome, Verdict, nothing_to_check
from cueline.support.plain import json_text, plain
from cueline.support.secrets import clipped


class Untyped(str):
    """Text from a place that cannot say its type, such as an item of `1, 2`. It equals both `"1"` and `1`."""

    __slots__ = ()


class Quoted(str):
    """An item that its author put in quotes to keep it whole."""

    __slots__ = ()


def text_of(value: Any) -> str | None:
    """A reply's text, a text itself, or any other value as JSON."""
    if isinstance(value, Reply):
        return value.text
    return value if value is None or isinstance(value, str) else json_text(value)


def searched_text(value: Any, context: Context) -> str | None:
    """Like `text_of`, but a prohibition also sees a reply's thinking, since the agent's users may see it too."""
    return as_sent(value) if context.forbids else text_of(value)


def as_sent(value: Any) -> str | None:
    """Like `text_of`, with a reply's thinking in front."""
    if isinstance(value, Reply) and value.thinking and value.text is not None:
        return value.thinking + value.text
    return text_of(value)


def texts_in(value: Any) -> list[str]:
    """Every text in a JSON value, at any depth."""
    if isinstance(value, Mapping | list | tuple):
        return [text for item in (value.values() if isinstance(value, Mapping) else value) for text in texts_in(item)]
    return [value] if isinstance(value, str) else []


def comparable(text: str, ignore_case: bool = False) -> str:
    """The form in which texts are compared: Unicode NFC, with plain line ends."""
    if text.isascii() and "\r" not in text:
        return text.lower() if ignore_case else text
    text = unicodedata.normalize("NFC", text).replace("\r\n", "\n")
    return unicodedata.normalize("NFC", text.casefold()) if ignore_case else text


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def same_value(actual: Any, expected: Any, ignore_case: bool = False) -> bool:
    """Equality of JSON values: `1` is `1.0`, but neither `true` nor `"1"`."""
    if isinstance(expected, Untyped) and not isinstance(actual, str):
        try:
            # Spreadsheets write TRUE and FALSE.
            expected = json.loads(expected.lower() if expected.lower() in ("true", "false") else expected)
        except (ValueError, RecursionError):
            return False
    if isinstance(expected, str):
        return isinstance(actual, str) and comparable(actual, ignore_case) == comparable(expected, ignore_case)
    if isinstance(expected, Mapping):
        return (
            isinstance(actual, Mapping)
            and actual.keys() == expected.keys()
            and all(same_value(actual[key], item, ignore_case) for key, item in expected.items())
        )
    if isinstance(expected, list | tuple):
        return (
            isinstance(actual, list | tuple)
            and len(actual) == len(expected)
            and all(same_value(one, other, ignore_case) for one, other in zip(actual, expected, strict=True))
        )
    return is_number(actual) == is_number(expected) and bool(actual == expected)


def subject(context: Context) -> str:
    """What a message calls the value that is being checked."""
    return "the reply" if context.field is None else f"'{context.field}'"


def shown(value: Any) -> str:
    """The value as JSON for a message: masked, and shortened if it is long."""
    value = value.text if isinstance(value, Reply) else value
    return encode_basestring(clipped(value)) if isinstance(value, str) else clipped(json_text(value))


def described(value: Any, context: Context) -> str:
    """The subject with its value, unless that is the reply, which reports show anyway."""
    return subject(context) if context.field is None else f"{subject(context)} ({shown(value)})"


def listed(values: Any) -> str:
    return ", ".join(map(shown, values))


def equality(equal: bool, value: Any, expected: Any, context: Context) -> Verdict:
    """The verdict of a comparison. A failure carries the two values, for a diff."""
    is_so = f"{subject(context)} is {shown(value)}"
    if equal:
        return Verdict(Outcome.PASSED, is_so)
    actual = value.text if isinstance(value, Reply) else value
    difference = Difference(plain(expected), plain(actual), context.field)
    reason = f"{is_so}, not {shown(expected)}"
    if is_number(actual) and isinstance(expected, str) and same_value(actual, Untyped(expected)):
        reason += f": a number does not equal a text. Write {expected} with no quotes"
    return Verdict(Outcome.FAILED, reason, differences=(difference,))


def incomplete_trace(scope: str | None, context: Context) -> str | None:
    """Why a turn in `scope` may have made more calls than it shows."""
    turns = {"turn": context.turns[-1:], "conversation": context.turns}[scope] if scope else ()
    return next((turn.reply.incomplete_trace for turn in turns if turn.reply.incomplete_trace), None)


def if_all_seen(verdict: Verdict, scope: str | None, context: Context) -> Verdict:
    """For a verdict that one more call could change. With an incomplete trace, it is an error."""
    return Verdict(Outcome.ERROR, gap) if (gap := incomplete_trace(scope, context)) else verdict


def cannot_tell(reason: str, context: Context) -> Verdict:
    """For a comparison that cannot be made. It fails a plain check. Under a negation, nothing is known."""
    if context.negations:
        return Verdict(Outcome.ERROR, f"{reason}, so it cannot be compared. Use a rule that fits it, such as Regex")
    return nothing_to_check(reason)


def no_text(context: Context) -> Verdict:
    """The failure for a value with no text, which `Not` does not turn into a pass."""
    return nothing_to_check("the reply has no text" if context.field is None else f"{subject(context)} is null")
