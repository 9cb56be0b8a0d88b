"""Makes a good reply wrong in general ways, which do not depend on its checks."""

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

MOST_CALLS = 20
"""Each mutated reply holds all the calls, so with no limit the work and the report would grow quadratically."""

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
class Mutation:
    """A reply that was made wrong on purpose. Reports call it damage."""

    name: str
    reply: Reply
    hint: Hint | None = None
    """A check to suggest, if looking for a word of the good reply would not catch it."""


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
    """Whether two replies have the same text, calls and activities, whatever time and tokens they took."""

    def content(reply: Reply) -> tuple[object, ...]:
        beyond_text = [each for each in reply.activities or () if each.get("attachments") or not each.get("text")]
        response = reply.response or {"status": 200}
        answer = (response["status"] < 300, response.get("body") or None)
        return (reply.text or "").strip(), list(reply.tool_calls or ()), beyond_text, answer

    return content(one) == content(other)


def with_text(reply: Reply, new: str | Callable[[str], str]) -> Reply:
    """A copy of the reply with its text, and those of its activities, replaced by `new` or passed through it."""
    change = new if callable(new) else lambda _: new
    activities = reply.activities and [
        each | {"text": change(each["text"])} if isinstance(each.get("text"), str) else each
        for each in reply.activities
    ]
    return replace(reply, text=change(reply.text or ""), activities=activities)


def fine_mutations(good: Reply, others: Sequence[str]) -> Iterator[Mutation]:
    """Copies of a good reply, each with one thing wrong. `others` are the replies of other scenarios."""
    every = (*_to_text(good, others), *_to_calls(good), *_to_activities(good))
    return (mutation for mutation in every if mutation.reply != good)


def _words_of(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))


def _to_text(good: Reply, others: Sequence[str]) -> Iterator[Mutation]:
    if not (text := (good.text or "").strip()):
        return
    own = _words_of(text)
    # A reply in much the same words may be just as right.
    if other := next((each for each in others if 4 * len(own & _words_of(each)) < len(own)), None):
        yield Mutation("another scenario's reply", with_text(good, other))
    if (data := _json_in(text)) is not None:
        for path, value, verb, changed in field_changes(data):
            reply = with_text(good, json_text(changed))
            yield Mutation(f"the field '{path}' {verb}", reply, ("JsonCheck", {path: value}))
        return
    yield Mutation("the numbers changed", with_text(good, lambda each: each.translate(_OTHER_DIGITS)))
    yield Mutation("the meaning negated", with_text(good, _negated), ("SemanticSimilar", text))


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


def _to_calls(good: Reply) -> Iterator[Mutation]:
    calls = list(good.tool_calls or ())
    # Checks most often look at a tool's last or first call, so those are taken before the others.
    last = {call.name: at for at, call in enumerate(calls)}
    first = {call.name: at for at, call in reversed(list(enumerate(calls)))}
    for at in sorted(islice(dict.fromkeys([*last.values(), *first.values(), *range(len(calls))]), MOST_CALLS)):
        before, call, after = calls[:at], calls[at], calls[at + 1 :]
        dropped = replace(good, tool_calls=[*before, *after])
        yield Mutation(f"the call of {call.name} dropped", dropped, ("FunctionOrder", [each.name for each in calls]))
        for path, value, verb, arguments in field_changes(call.arguments):
            if verb == "changed":
                reply = replace(good, tool_calls=[*before, replace(call, arguments=arguments), *after])
                wanted = {"function_name": call.name, "arguments": {path: value}, "match_strategy": "AnyCall"}
                yield Mutation(f"the argument '{path}' of {call.name} changed", reply, ("FunctionCall", wanted))


def _to_activities(good: Reply) -> Iterator[Mutation]:
    activities, carried = list(good.activities or ()), good.carried or ()
    for at, activity in enumerate(activities):
        if at in carried or activity.get("type") in NOT_A_REPLY:
            continue
        left = activities[:at] + activities[at + 1 :]
        reply = replace(good, text=final_text(left), activities=left, carried=[each - (each > at) for each in carried])
        wanted = {key: activity[key] for key in ("type", "name", "text") if activity.get(key)}
        if activity.get("attachments"):
            wanted["attachments"] = ["NotEmpty"]
        yield Mutation(f"activity #{at} dropped", reply, ("Activity", wanted))


def field_changes(data: Any) -> Iterator[tuple[str, Any, str, Any]]:
    """The path and value of a field, "changed" or "dropped", and the whole of `data` after that."""
    return islice(_changes(data, ""), 2 * _MOST_FIELDS)


def _changes(data: Any, path: str) -> Iterator[tuple[str, Any, str, Any]]:
    if isinstance(data, list) and data:
        # Only the first item of a list is changed.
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
