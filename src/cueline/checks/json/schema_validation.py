"""Validates data under a JSON Schema, with no fetching and with a time limit on regular expressions."""

from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from typing import Any

import regex
from jsonschema import Draft3Validator, Draft202012Validator, SchemaError, ValidationError, validators
from jsonschema.exceptions import best_match
from referencing import Registry

from cueline.checks.json.decoding import Misfit, Problem
from cueline.checks.json.schema_formats import format_checker
from cueline.checks.json.schema_review import review
from cueline.checks.text.regex_size import refuse_huge_repeats
from cueline.checks.text.regexes import refuse_backspace
from cueline.checks.values import shown
from cueline.support.limits import limits, too_slow
from cueline.support.plain import plain

_IMPLIED_TYPES = {"properties": "object", "required": "object", "items": "array", "prefixItems": "array"}
_ESCAPE_CLASS_OR_END = regex.compile(r"\\.|\[(?:\\.|[^\]\\])*+\]|\$", regex.S)


class Schema:
    """A JSON Schema that has been reviewed. A faulty one raises `ValueError`."""

    def __init__(self, written: Any) -> None:
        if not isinstance(written, Mapping):
            raise ValueError(f'a JSON Schema is an object, such as {{"type": "object"}}, not {shown(written)}.')
        schema = plain(written)
        draft = _draft(schema)
        try:
            # Patterns are compiled below, by the library that runs them.
            draft.check_schema(schema, format_checker=None)
        except SchemaError as error:
            place = "/".join(map(str, ["#", *error.absolute_path]))
            raise ValueError(f"in the schema at {place}: {error.message}. Correct that value.") from None
        parts = review(schema, draft)
        if {"patternProperties", "unevaluatedProperties"} <= {keyword for part in parts for keyword in part}:
            raise ValueError(
                "with 'unevaluatedProperties', the patterns of 'patternProperties' would run with no time limit. "
                "Use 'additionalProperties'."
            )
        for part in parts:
            # On meeting this keyword, jsonschema goes back to its own class, which has no time limit.
            part.pop("$schema", None)
            for pattern in [part.get("pattern", ""), *part.get("patternProperties", ())]:
                _compiled(pattern)
        # Otherwise "required" would hold for a reply of 5 or [1].
        implied = {kind for keyword, kind in _IMPLIED_TYPES.items() if keyword in schema}
        self._outer = draft({"type": sorted(implied)} if implied and "type" not in schema else {})
        self._validator = _with_time_limit(draft)(schema, registry=Registry(), format_checker=format_checker())

    def validated(self, data: Any) -> Any:
        """A copy of the data. Raises `Misfit`, or `TimeoutError` for a slow pattern."""
        data = plain(data)
        if errors := [*self._outer.iter_errors(data), *self._validator.iter_errors(data)]:
            raise Misfit([_problem(best_match([error])) for error in errors])
        return data


def _problem(error: Any) -> Problem:
    # jsonschema starts with the whole value, which could crowd out the reason.
    value = repr(error.instance)
    message = shown(error.instance) + error.message[len(value) :] if error.message.startswith(value) else error.message
    return list(error.absolute_path), message


def _draft(schema: dict[str, Any]) -> Any:
    if "$schema" not in schema:
        return Draft202012Validator
    unknown: Any = Draft3Validator
    if not isinstance(schema["$schema"], str) or (draft := validators.validator_for(schema, unknown)) is unknown:
        raise ValueError(
            f"'$schema' is {shown(schema['$schema'])}, not a draft from 4 to 2020-12. Correct or remove it."
        )
    return draft


@lru_cache(maxsize=512)
def _compiled(pattern: str) -> Any:
    refuse_backspace(pattern)
    refuse_huge_repeats(pattern)
    # In a schema, `$` does not match before a final line break as it does in Python.
    strict = _ESCAPE_CLASS_OR_END.sub(lambda match: r"\Z" if match[0] == "$" else match[0], pattern)
    try:
        return regex.compile(strict)
    except (regex.error, OverflowError, RecursionError) as error:
        raise ValueError(
            f"the schema's pattern /{pattern}/ is not valid: {error}. Put \\ before a literal sign."
        ) from None


def _found(pattern: str, text: str) -> bool:
    try:
        return _compiled(pattern).search(text, timeout=limits().regex_seconds) is not None
    except TimeoutError:
        raise TimeoutError(too_slow(f"the schema's pattern /{pattern}/")) from None


def _pattern(validator: Any, pattern: str, value: Any, schema: Any) -> Iterator[ValidationError]:
    if isinstance(value, str) and not _found(pattern, value):
        yield ValidationError(f"{value!r} does not match /{pattern}/")


def _pattern_properties(validator: Any, patterns: Any, value: Any, schema: Any) -> Iterator[ValidationError]:
    for pattern, subschema in patterns.items():
        for key in value if isinstance(value, dict) else ():
            if _found(pattern, key):
                yield from validator.descend(value[key], subschema, path=key, schema_path=pattern)


def _additional_properties(validator: Any, subschema: Any, value: Any, schema: Any) -> Iterator[ValidationError]:
    for key in value if isinstance(value, dict) else ():
        if key in schema.get("properties", ()) or any(
            _found(each, key) for each in schema.get("patternProperties", ())
        ):
            continue
        if subschema is False:
            yield ValidationError("the schema allows no such field", path=[key])
        else:
            yield from validator.descend(value[key], subschema, path=key)


@cache
def _with_time_limit(draft: Any) -> Any:
    keywords = {
        "pattern": _pattern,
        "patternProperties": _pattern_properties,
        "additionalProperties": _additional_properties,
    }
    return validators.extend(draft, keywords)  # type: ignore[no-untyped-call]
