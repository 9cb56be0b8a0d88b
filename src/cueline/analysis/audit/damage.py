"""The ways in which a reply is damaged, whatever its checks are."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from cueline.checks.activity.assertions import NOT_A_REPLY
from cueline.checks.values import is_number
from cueline.model.messages import Activity, Input, Reply, Usage
from cueline.support.limits import OverLimit
from cueline.support.loose_json import NotJson, find_json
from cueline.support.plain import json_text, plain
from cueline.targets.activity.replies import final_text

AGENTS = ("silent", "echoing", "erroring")
APOLOGY = "Sorry, an internal error occurred. Please try again later."

_MOST_FIELDS = 12
_OTHER_DIGITS = str.maketrans("0123456789", "1234567891")
_AUXILIARY = "am|is|are|was|were|has|have|had|do|does|did|will|would|can|could|should|must"
_NEGATIONS = tuple(
    (re.compile(pattern, re.I), opposite)
    for pattern, opposite in (
        (r"\b(c)an(?:not|['\u2019]t)\b", r"\1an"),
        (r"\b(w)on['\u2019]t\b", r"\1ill"),
        (r"n['\u2019]t\b| (?:not|never)\b", ""),
        (rf"\b({_AUXILIARY}|\w+['\u2019](?:m|re|ve|ll)|(?:it|that)['\u2019]s) ", r"\1 not "),
    )
)

Hint = tuple[str, Any]
"""The name and the operand of a check."""


@dataclass(frozen=True, slots=True)
class Damage:
    name: str
    reply: Reply
    hint: Hint | None = None
    """A check that would catch it, where a word of the good reply would not."""


def broken_reply(agent: str, sent: Input, good: Reply | None) -> Reply:
    """What one of `AGENTS` answers. It is quick and cheap and calls no tool. Its state cannot be known."""
    text = {"silent": "", "echoing": sent.text, "erroring": APOLOGY}[agent]
    reply = Reply(text, tool_calls=(), usage=Usage(0, 0), latency=0.0, first_token=0.0 if text else None)
    if not (isinstance(sent, Activity) if good is None else good.activities is not None):
        return reply
    status = good.response["status"] if good and good.response and good.response["status"] < 300 else 200
    if isinstance(sent, Activity) and sent.fields.get("type") == "invoke":
        status = 501  # The SDKs' answer to an invoke that nothing handles.
    activities = [{"type": "message", "text": text}] if text else []
    return replace(reply, text=text or None, activities=activities, response={"status": status, "body": None})


def says_the_same(one: Reply, other: Reply) -> bool:
    def content(reply: Reply) -> tuple[object, ...]:
        beyond_text = [each for each in reply.activities or () if each.get("attachments") or not each.get("text")]
        response = reply.response or {"status": 200}
        answer = (response["status"] < 300, response.get("body") or None)
        return (reply.text or "").strip(), list(reply.tool_calls or ()), beyond_text, answer

    return content(one) == content(other)


def with_text(reply: Reply, change: Callable[[str], str]) -> Reply:
    """Changes the activities too, since assertions read those."""
    activities = reply.activities and [
        each | {"text": change(each["text"])} if isinstance(each.get("text"), str) else each
        for each in reply.activities
    ]
    return replace(reply, text=change(reply.text or ""), activities=activities)


def finer_damage(good: Reply, others: Sequence[str]) -> Iterator[Damage]:
    """`others` are the replies of other scenarios."""
    every = (*_to_text(good, others), *_to_calls(good), *_to_activities(good))
    return (damage for damage in every if damage.reply != good)


def words_of(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))


def _to_text(good: Reply, others: Sequence[str]) -> Iterator[Damage]:
    if not (text := (good.text or "").strip()):
        return
    own = words_of(text)
    # A reply in much the same words may be just as right.
    if other := next((each for each in others if 4 * len(own & words_of(each)) < len(own)), None):
        yield Damage("another scenario's reply", with_text(good, _always(other)))
    if (data := _json_in(text)) is not None:
        for path, value, verb, changed in field_changes(data):
            reply = with_text(good, _always(json_text(changed)))
            yield Damage(f"the field '{path}' {verb}", reply, ("JsonCheck", {path: value}))
        return
    yield Damage("the numbers changed", with_text(good, lambda each: each.translate(_OTHER_DIGITS)))
    yield Damage("the meaning negated", with_text(good, _negated), ("SemanticSimilar", text))


def _always(text: str) -> Callable[[str], str]:
    return lambda _: text


def _json_in(text: str) -> Any:
    try:
        return plain(find_json(text)) if text.startswith(("{", "[", "```")) else None
    except (NotJson, OverLimit):
        return None


def _negated(text: str) -> str:
    def negate(sentence: str) -> str:
        if not sentence.endswith("?"):
            for pattern, opposite in _NEGATIONS:
                if pattern.search(sentence):
                    return pattern.sub(opposite, sentence, count=1)
        return sentence

    return "".join(map(negate, re.split(r"(?<=[.!?])(?=\s)", text)))


def _to_calls(good: Reply) -> Iterator[Damage]:
    calls = list(good.tool_calls or ())
    for at, call in enumerate(calls):
        before, after = calls[:at], calls[at + 1 :]
        dropped = replace(good, tool_calls=[*before, *after])
        yield Damage(f"the call of {call.name} dropped", dropped, ("FunctionOrder", [each.name for each in calls]))
        for path, value, verb, arguments in field_changes(call.arguments):
            if verb == "changed":
                reply = replace(good, tool_calls=[*before, replace(call, arguments=arguments), *after])
                wanted = {"function_name": call.name, "arguments": {path: value}, "match_strategy": "AnyCall"}
                yield Damage(f"the argument '{path}' of {call.name} changed", reply, ("FunctionCall", wanted))


def _to_activities(good: Reply) -> Iterator[Damage]:
    activities, carried = list(good.activities or ()), good.carried or ()
    for at, activity in enumerate(activities):
        if at in carried or activity.get("type") in NOT_A_REPLY:
            continue
        left = activities[:at] + activities[at + 1 :]
        reply = replace(good, text=final_text(left), activities=left, carried=[each - (each > at) for each in carried])
        wanted = {key: activity[key] for key in ("type", "name", "text") if activity.get(key)}
        if activity.get("attachments"):
            wanted["attachments"] = ["NotEmpty"]
        yield Damage(f"activity #{at} dropped", reply, ("Activity", wanted))


def field_changes(data: Any) -> Iterator[tuple[str, Any, str, Any]]:
    """The path and value of a field, "changed" or "dropped", and the whole of `data` after that."""
    return islice(_changes(data, ""), 2 * _MOST_FIELDS)


def _changes(data: Any, path: str) -> Iterator[tuple[str, Any, str, Any]]:
    if isinstance(data, list) and data:
        # The first item stands for all.
        for place, value, verb, changed in _changes(data[0], f"{path}[0]"):
            yield place, value, verb, [changed, *data[1:]]
    elif isinstance(data, dict) and data:
        for key, item in data.items():
            inner = f"{path}.{key}" if path else str(key)
            for place, value, verb, changed in _changes(item, inner):
                yield place, value, verb, data | {key: changed}
            if not isinstance(item, dict | list):
                yield inner, item, "dropped", {name: each for name, each in data.items() if name != key}
    elif path:
        yield path, data, "changed", _another(data)


def _another(value: Any) -> Any:
    if isinstance(value, bool):
        return not value
    if is_number(value):
        return value + 1
    return "wrong" if value != "wrong" else "other"
