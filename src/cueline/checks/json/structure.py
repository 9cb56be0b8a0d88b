"""Checks on JSON in a reply."""

from typing import Any, ClassVar

from cueline.checks.base import BaseCheck
from cueline.checks.json.patterns import pattern
from cueline.checks.values import no_text, subject
from cueline.model.check import Context
from cueline.model.messages import Reply
from cueline.model.verdict import Outcome, Verdict, nothing_to_check
from cueline.support.loose_json import NotJson, find_json
from cueline.support.plain import json_text, plain

NO_STATE = Verdict(Outcome.ERROR, "no state was observed. Call run.observe in 'around', or set Reply.state.")


class JsonContent(BaseCheck):
    """A check on the JSON that a text holds, or on a value that is structured already."""

    body = "json"
    parses_fields: ClassVar[bool] = False
    """Whether a field's text is read as JSON too. Where types matter it is not, or `"5"` would pass for a number."""

    async def _check(self, data: Any, context: Context) -> Verdict:
        return await self.parts[0](data, context)

    async def __call__(self, value: Any, context: Context) -> Verdict:
        context = context.with_literal(self.literal)
        is_json_text = self.parses_fields or isinstance(value, Reply) or context.field is None
        if isinstance(value, Reply) and (value := value.text) is None:
            return no_text(context)
        if isinstance(value, str) and is_json_text:
            try:
                value = plain(find_json(value))
            except NotJson as error:
                return nothing_to_check(f"{subject(context)} is not JSON: {error}")
        return await self._check(value, context)


class JsonCheck(JsonContent):
    """The text is JSON, and each named field exists and meets its rule or equals its value.

    A key may be a path, such as `a.b`, `items[0]` or `items[*].id`.
    """

    names = ("JsonCheck", "JsonStructure", "Json")
    example: ClassVar[str] = '{"status": "paid", "customer.name": ["NotEmpty"], "items[*].price": ["GreaterThan", 0]}'
    parses_fields = True

    def __init__(self, fields: Any, *, literal: bool = False) -> None:
        if not isinstance(fields, dict | list) or not fields:
            raise ValueError(f'{self.name} has no field to check. Write rules such as {{"name": ["NotEmpty"]}}.')
        self.parts = (pattern(fields),)
        self.literal = literal
        self.detail = json_text(fields)


class State(BaseCheck):
    """The agent's state after the turn meets `JsonCheck`'s rules. It comes from `run.observe` or `Reply.state`."""

    names = ("State",)
    body = "json"
    example = '{"refunds": 1, "order.status": "refunded"}'

    def __init__(self, fields: Any, *, literal: bool = False) -> None:
        if not isinstance(fields, dict | list) or not fields:
            raise ValueError('State has no field to check. Write rules such as {"refunds": 1}.')
        self.parts = (pattern(fields),)
        self.literal = literal
        self.detail = json_text(fields)

    async def __call__(self, value: Any, context: Context) -> Verdict:
        if (state := context.reply.state) is None:
            return NO_STATE
        return await self.parts[0](state, context.at("state").with_literal(self.literal))
