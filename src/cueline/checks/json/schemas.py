"""Checks that JSON has the shape of a schema or of a Python type."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

from cueline.checks.json.decoding import Misfit, decoder_for, type_name
from cueline.checks.json.patterns import inside
from cueline.checks.json.structure import JsonContent
from cueline.checks.values import shown, subject
from cueline.model.check import Context
from cueline.model.verdict import Outcome, Verdict, holds
from cueline.support.calling.calls import timed
from cueline.support.calling.faults import as_fault
from cueline.support.calling.threads import call
from cueline.support.plain import json_text
from cueline.support.secrets import clipped

_MOST_SHOWN = 5


class _Shaped(JsonContent):
    _decode: Callable[[Any], Any]
    _shape: str

    async def _check(self, data: Any, context: Context) -> Verdict:
        try:
            decoded = self._decode(data)
        except Misfit as misfit:
            return Verdict(Outcome.FAILED, _explained(misfit, context))
        except TimeoutError as error:
            return Verdict(Outcome.ERROR, str(error))
        return await self._fitting(decoded, data, context)

    async def _fitting(self, decoded: Any, data: Any, context: Context) -> Verdict:
        return Verdict(Outcome.PASSED, f"{subject(context)} fits {self._shape}")


def _explained(misfit: Misfit, context: Context) -> str:
    reasons = []
    for path, message in misfit.problems[:_MOST_SHOWN]:
        place = context
        for step in path:
            place = inside(place, step)
        reasons.append(f"{subject(place)}: {clipped(message)}")
    if (more := len(misfit.problems) - _MOST_SHOWN) > 0:
        reasons.append(f"and {more} more")
    return "; ".join(reasons)


def _schema_decoder(schema: Any) -> Callable[[Any], Any]:
    # Deferred, since it imports jsonschema.
    from cueline.checks.json.schema_validation import Schema

    return Schema(schema).validated


class JsonSchema(_Shaped):
    """The text is JSON that is valid under the schema: draft 2020-12, or the draft from 4 on that `$schema` names.

    `format` is enforced. A top level with `properties`, `required` or `items` and no `type` is given the type that
    they imply. These are errors in the scenario: an unknown keyword (start your own with `x-`), a format that cannot be
    checked, a `$ref` that leaves the schema, and a schema whose keywords rule nothing out.
    """

    names = ("JsonSchema",)
    example: ClassVar[str] = '{"type": "object", "required": ["id"], "properties": {"id": {"type": "integer"}}}'
    _shape = "the schema"

    def __init__(self, schema: Mapping[str, Any]) -> None:
        self._decode = _schema_decoder(schema)
        self.detail = json_text(schema)


class JsonType(_Shaped):
    """The text is JSON that decodes as the type with no coercion, and the validator returns True for the result."""

    def __init__(self, type: Any, validator: Callable[[Any], Any] | None = None) -> None:
        if validator is not None and not callable(validator):
            raise TypeError(f"the validator must be a function that takes the decoded object, not {validator!r}.")
        if isinstance(type, Mapping):
            self._decode, self._shape, self.detail = _schema_decoder(type), "the schema", json_text(type)
        else:
            self._decode = decoder_for(type, allow_any=validator is not None)
            self._shape = self.detail = type_name(type)
        self._validator = validator

    async def _fitting(self, decoded: Any, data: Any, context: Context) -> Verdict:
        if self._validator is None:
            return await super()._fitting(decoded, data, context)
        given = f"{subject(context)} ({shown(data)})"
        try:
            async with timed("the validator"):
                answer = await call(self._validator, decoded)
        except BaseException as error:
            return Verdict(Outcome.ERROR, f"the validator could not be evaluated: {as_fault(error).message}")
        if not isinstance(answer, bool):
            return Verdict(Outcome.ERROR, f"the validator returned {clipped(repr(answer))}. Return True or False.")
        return holds(answer, f"the validator accepted {given}", f"the validator returned False for {given}")
