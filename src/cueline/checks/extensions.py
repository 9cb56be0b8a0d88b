"""Makes a kind of check out of a user's function or class. Its signature says what operands it takes."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, get_origin

import msgspec

from cueline.checks.base import BaseCheck, Body, UserCheck, is_context_parameter
from cueline.support.plain import json_text

_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
_SCALARS = {"int": int, "float": float, "bool": bool}


class Extension:
    """Called with operands, it gives the check."""

    def __init__(self, name: str, definition: Callable[..., Any]) -> None:
        if not callable(definition):
            raise TypeError(f"the check '{name}' must be a function or a class, not {definition!r}.")
        self.name = name
        self.definition = definition
        parameters = list(inspect.signature(definition).parameters.values())
        if not isinstance(definition, type):
            parameters = [each for each in parameters[1:] if not is_context_parameter(each)]
        self._fixed = [each for each in parameters if each.kind in _POSITIONAL]
        self._rest = next((each for each in parameters if each.kind is each.VAR_POSITIONAL), None)

    @property
    def needs_operands(self) -> bool:
        return any(each.default is each.empty for each in self._fixed) or self._rest is not None

    @property
    def body(self) -> Body:
        if self._rest or len(self._fixed) > 1:
            return "items"
        if not self._fixed:
            return "none"
        return "json" if _is_structured(self._fixed[0].annotation) else "text"

    def __call__(self, *operands: Any) -> BaseCheck:
        if not operands and self.needs_operands:
            raise ValueError(f"{self.name} has nothing to check. Give it an operand.")
        values = [self._converted(index, operand) for index, operand in enumerate(operands)]
        if not isinstance(self.definition, type):
            return UserCheck(self.definition, *values, name=self.name)
        try:
            instance = self.definition(*values)
        except Exception as error:
            raise ValueError(f"{self.name} cannot be made: {error}") from error
        check = UserCheck(instance, name=self.name)
        check.detail = ", ".join(each if isinstance(each, str) else json_text(each) for each in values)
        return check

    def _converted(self, index: int, operand: Any) -> Any:
        """Markdown has only text, so a parameter's annotation says where a number is meant."""
        parameter = self._fixed[index] if index < len(self._fixed) else self._rest
        if parameter is None or not isinstance(operand, str):
            return operand
        if (scalar := _SCALARS.get(getattr(parameter.annotation, "__name__", str(parameter.annotation)))) is None:
            return str.__str__(operand)
        try:
            return msgspec.convert(operand.strip(), scalar, strict=False)
        except msgspec.ValidationError:
            raise ValueError(f"'{parameter.name}' of {self.name} takes {scalar.__name__}, not {operand!r}.") from None


def _is_structured(annotation: Any) -> bool:
    if isinstance(annotation, str):
        return annotation.partition("[")[0] in ("dict", "list", "Mapping", "Sequence")
    return (get_origin(annotation) or annotation) in (dict, list, Mapping, Sequence)
