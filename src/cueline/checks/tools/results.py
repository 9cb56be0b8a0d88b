"""Patterns on what a tool returned."""

from collections.abc import Mapping
from typing import Any

import msgspec

from cueline.checks.base import BaseCheck
from cueline.checks.json.patterns import is_rule, match, pattern
from cueline.checks.logic import Not
from cueline.checks.text.words import Empty, Equals
from cueline.checks.values import shown
from cueline.model.check import Context
from cueline.model.messages import ToolCall
from cueline.model.verdict import Outcome, Verdict

_NO_RESULT = Verdict(
    Outcome.ERROR,
    "the target does not reveal this call's result. Return cueline.ToolCall(name, arguments, result=...), "
    "or the tool's message among the new messages.",
)


class ResultPattern:
    """Most targets report a result as JSON text. A pattern about data decodes it; one about words reads it as it is."""

    def __init__(self, spec: Any) -> None:
        self.check = pattern(spec)
        self._wants_fields = isinstance(spec, Mapping)
        self._wants_data = _is_about_data(self.check) if is_rule(spec) else not isinstance(spec, str)

    async def __call__(self, call: ToolCall, context: Context) -> Verdict:
        if not call.has_result:
            return _NO_RESULT
        result = call.result
        if self._wants_data and isinstance(result, str):
            try:
                result = msgspec.json.decode(result)
            except msgspec.DecodeError:
                # Cut-off JSON or a printed dict may well hold the fields, so `Not` must not take it for a mismatch.
                if self._wants_fields and result.lstrip().startswith("{"):
                    return Verdict(Outcome.ERROR, f"the result {shown(result)} is not valid JSON. Use a text rule.")
        return await match(self.check, result, context.at("result"))


def _is_about_data(check: BaseCheck) -> bool:
    while isinstance(check, Not):
        check = check.inner
    return isinstance(check, Empty) or (isinstance(check, Equals) and not isinstance(check.expected, str))
