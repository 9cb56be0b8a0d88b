"""Checks on the activities that an agent sent, and on its HTTP response."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Literal

from cueline.checks.activity.fields import TEXT_FIELDS, Operator, misspelt_type, with_wire_names
from cueline.checks.activity.patterns import Pattern, read_pattern
from cueline.checks.activity.selection import Quantified
from cueline.checks.base import BaseCheck
from cueline.checks.json.patterns import is_rule
from cueline.checks.registry import find_check
from cueline.checks.values import shown
from cueline.model.check import Context
from cueline.model.messages import Reply
from cueline.model.thinking import activity_without_thinking
from cueline.model.verdict import Outcome, Verdict, all_of, nothing_to_check
from cueline.support.plain import json_text

Scope = Literal["turn", "run"]

NOT_A_REPLY = ("typing", "trace", "delay")
_MOST_SHOWN = 12


def activity_pattern(spec: Any) -> Pattern:
    """Refuses what no activity could match, since `none` and `Not` would turn that into a pass."""
    fields = with_wire_names(spec)
    if not isinstance(fields, Mapping):
        raise ValueError(f'a pattern names fields of an activity, as in {{"type": "message"}}, not {json_text(spec)}.')
    if isinstance(kind := fields.get("type"), str) and (meant := misspelt_type(kind)):
        raise ValueError(f"no activity has the type '{kind}'. Did you mean '{meant}'? If not, write [EQUALS, {kind}].")
    for name, value in fields.items():
        if name not in TEXT_FIELDS or value is None or isinstance(value, str | Operator) or is_rule(value):
            continue
        if isinstance(value, list) and len(value) > 1 and isinstance(value[0], str) and value[0].isupper():
            find_check(value[0])
        raise ValueError(
            f"""'{name}' is text. Give a text or a rule, such as ["IN", ["a", "b"]], not {shown(value)}."""
        )
    return read_pattern(fields)


def activities_of(reply: Reply, *, with_thinking: bool = False) -> Sequence[dict[str, Any]]:
    """With thinking, a message that has some stands twice: as its answer alone, and as it was sent."""
    sent = reply.activities
    if sent is None:
        sent = [] if reply.text is None else [{"type": "message", "text": (reply.thinking or "") + reply.text}]
    answers = [activity_without_thinking(each) for each in sent]
    return answers + [each for each, answer in zip(sent, answers, strict=True) if with_thinking and each != answer]


def _answers(reply: Reply, with_thinking: bool) -> list[dict[str, Any]]:
    activities, carried = activities_of(reply, with_thinking=with_thinking), set(reply.carried or ())
    return [each for position, each in enumerate(activities) if position not in carried]


def _with_arrivals(verdict: Verdict, activities: Sequence[dict[str, Any]]) -> Verdict:
    if verdict.passed or not activities:
        return verdict
    lines = [f"#{position} {_summary(each)}" for position, each in enumerate(activities)][-_MOST_SHOWN:]
    return replace(verdict, reason=f"{verdict.reason.removesuffix('.')}. Received: {', '.join(lines)}")


def _summary(activity: Mapping[str, Any]) -> str:
    content = (shown(activity[name]) for name in ("name", "text", "attachments", "value") if activity.get(name))
    return " ".join([str(activity.get("type")), *content])


class Activity(BaseCheck):
    """An activity of this turn matches the [pattern](yaml.md#patterns). Under `Not`, some came and none does.

    The reply of a target that does not speak the Activity protocol counts as one `message`.
    """

    names = ("Activity",)
    example: ClassVar[str] = '{"attachments": [{"contentType": "application/vnd.microsoft.card.adaptive"}]}'
    body = "json"

    def __init__(self, fields: Mapping[str, Any], *, literal: bool = False) -> None:
        if not fields:
            raise ValueError('Activity has no field to check. Write a pattern such as {"type": "message"}.')
        pattern = activity_pattern(fields)
        self.claim = Quantified(pattern, quantifier="any")
        self.parts = pattern.checks
        self.literal = literal
        self.detail = json_text(fields)

    async def __call__(self, value: Any, context: Context) -> Verdict:
        if not isinstance(value, Reply):
            return Verdict(Outcome.ERROR, "Activity checks a whole reply, so it cannot be the rule for a field.")
        if not (activities := _answers(value, context.forbids)):
            return nothing_to_check("the agent sent no activity")
        context = context.with_literal(self.literal)
        return _with_arrivals((await self.claim.match(activities, context)).verdict, activities)


class Assertion(BaseCheck):
    """The `assertion` step of a YAML or JSON scenario."""

    def __init__(self, claim: Quantified, scope: Scope | None = None) -> None:
        self.claim = claim
        self.scope = scope
        selector = claim.selector
        self.parts = [check for each in (claim.pattern, selector.pattern) if each for check in each.checks]
        self.negated_parts = self.parts if claim.quantifier == "none" else ()
        words: list[str] = [claim.quantifier]
        if selector.pattern:
            words.append(f"of {json_text(selector.pattern.operand)}")
        if selector.index is not None:
            words.append(f"at index {selector.index}")
        self.detail = " ".join(words) + (f": {json_text(claim.pattern.operand)}" if claim.pattern else "")

    async def __call__(self, value: Any, context: Context) -> Verdict:
        # With an index, one more message would shift the selection.
        with_thinking = any(part.forbidden for part in self.all_parts) and self.claim.selector.index is None
        activities = latest = _answers(value, with_thinking)
        if self.scope != "turn":
            activities = [a for turn in context.turns for a in activities_of(turn.reply, with_thinking=with_thinking)]
        if not activities and self.claim.quantifier != "none":
            return nothing_to_check("the agent sent no activity")
        verdict = (await self.claim.match(activities, context)).verdict
        needs_news = len(activities) > len(latest) and self.scope is None and self.claim.quantifier != "none"
        if verdict.passed and needs_news and all(each.get("type") in NOT_A_REPLY for each in latest):
            # A typing indicator may be the very thing asserted, but must not let an earlier reply stand in.
            verdict = (await self.claim.match(latest, context)).verdict
            if verdict.outcome is Outcome.FAILED:
                verdict = nothing_to_check(
                    "the latest input got no reply. If an earlier one should count, add 'scope: run'"
                )
        return _with_arrivals(verdict, activities)


class InvokeResponse(BaseCheck):
    """The latest HTTP response. Any key but `status` and `body` is a field of the body."""

    def __init__(self, spec: Any) -> None:
        if not isinstance(spec, Mapping) or not spec:
            raise ValueError("'invokeResponse' has nothing to check. Give 'status', or fields of the body.")
        fields = {key: item for key, item in spec.items() if key not in ("status", "body")}
        wanted = [(key, spec[key]) for key in ("status", "body") if key in spec] + [("body", fields)] * bool(fields)
        self._patterns = [(key, read_pattern(item, exact_keys=True)) for key, item in wanted]
        self.parts = [check for _, pattern in self._patterns for check in pattern.checks]
        self.detail = json_text(spec)

    @property
    def expects_status(self) -> bool:
        return any(key == "status" for key, _ in self._patterns)

    async def __call__(self, value: Any, context: Context) -> Verdict:
        if (response := value.response) is None:
            return Verdict(Outcome.ERROR, "this target gives no invoke response. Test an 'activity:URL' target.")
        matches = [await pattern.match_field(response.get(key), context.at(key)) for key, pattern in self._patterns]
        verdict = all_of([each.verdict for each in matches])
        if verdict.passed:
            return verdict
        received = f"HTTP {response['status']} {shown(response.get('body'))}"
        return replace(verdict, reason=f"{verdict.reason.removesuffix('.')}. Received: {received}")
