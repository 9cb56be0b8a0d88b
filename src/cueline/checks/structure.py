"""Checks on JSON in a reply."""

from typing import Any

from cueline.checks.base import BaseCheck
from cueline.checks.patterns import pattern
from cueline.checks.values import no_text, subject
from cueline.core.checking import Context
from cueline.core.loose_json import NotJson, find_json
from cueline.core.messages import Reply
from cueline.core.plain import json_text, plain
from cueline.core.verdict import Verdict, nothing_to_check


class JsonContent(BaseCheck):
    """A check on the JSON that a text holds, or on a value that is structured already."""

    body = "json"

    async def _check(self, data: Any, context: Context) -> Verdict:
        return await self.parts[0](data, context)

    async def __call__(self, value: Any, context: Context) -> Verdict:
        if isinstance(value, Reply) and (value := value.text) is None:
            return no_text(context)
        if isinstance(value, str):
            try:
                value = plain(find_json(value))
            except NotJson as error:
                return nothing_to_check(f"{subject(context)} is not JSON: {error}")
        return await self._check(value, context)


class JsonCheck(JsonContent):
    """The text is JSON, and each named field exists and meets its rule or equals its value."""

    names = ("JsonCheck", "JsonStructure", "Json")

    def __init__(self, fields: Any) -> None:
        if not isinstance(fields, dict | list) or not fields:
            raise ValueError(f'{self.name} has no field to check. Write rules such as {{"name": ["NotEmpty"]}}.')
        self.parts = (pattern(fields),)
        self.detail = json_text(fields)
