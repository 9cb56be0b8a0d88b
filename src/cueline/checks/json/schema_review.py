"""Refuses the parts of a JSON Schema that a validator would silently ignore, since each could hide a false pass."""

from collections.abc import Iterator
from typing import Any

from jsonschema import SchemaError
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import specification_with

from cueline.checks.json.schema_formats import format_checker
from cueline.support.errors import suggestion

_NOTES = (
    *("$schema", "$id", "$anchor", "$dynamicAnchor", "$recursiveAnchor", "$comment", "$defs", "definitions"),
    *("title", "description", "default", "examples", "example", "deprecated", "readOnly", "writeOnly"),
    *("contentEncoding", "contentMediaType", "discriminator"),
)
_NEEDS = {"then": "if", "else": "if", "minContains": "contains", "maxContains": "contains", "additionalItems": "items"}
_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
_BY_NAME = ("properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions")
_FOR_CONTENTS = (
    *("items", "prefixItems", "additionalItems", "unevaluatedItems"),
    *("additionalProperties", "unevaluatedProperties", "propertyNames"),
)
_NESTING = (*_FOR_CONTENTS, "allOf", "anyOf", "oneOf", "not", "if", "then", "else", "contains")
_NO_LIMIT: dict[str, tuple[Any, ...]] = {
    "required": ([],),
    "dependentRequired": ({},),
    "minLength": (0,),
    "minItems": (0,),
    "minProperties": (0,),
    "uniqueItems": (False,),
    "not": (False,),
    "pattern": ("", ".*", "^", "$", "^.*", ".*$"),
}
_EVERY_TYPE = {"null", "boolean", "number", "string", "array", "object"}


def review(schema: dict[str, Any], draft: Any) -> list[dict[str, Any]]:
    """Every subschema of a schema that its draft's metaschema accepts. Raises `ValueError`."""
    reviewer = _Reviewer(draft)
    resolver = Registry().resolver_with_root(reviewer.specification.create_resource(schema))
    reviewer.visit(schema, resolver, "#")
    if reviewer.accepts_all(schema):
        raise ValueError(
            'the schema accepts any JSON, so it checks nothing. Add keywords such as "type" and "required".'
        )
    return list(reviewer.visited.values())


class _Reviewer:
    def __init__(self, draft: Any) -> None:
        self._draft = draft
        self.dialect: str = draft.ID_OF(draft.META_SCHEMA).rstrip("#")
        self.specification = specification_with(self.dialect)
        self.visited: dict[int, dict[str, Any]] = {}
        self._targets: dict[tuple[int, str], Any] = {}
        self._is_old = "/draft-0" in self.dialect
        self._rules = set(draft.VALIDATORS)
        self._rules |= {"then", "else"} if "if" in self._rules else set()
        self._rules |= set() if self._is_old else {"minContains", "maxContains"}
        self._known = {*self._rules, *_NOTES}
        if "draft-04" in self.dialect:
            self._known |= {"id", "exclusiveMinimum", "exclusiveMaximum"}

    def visit(self, schema: Any, resolver: Any, place: str) -> None:
        if not isinstance(schema, dict) or id(schema) in self.visited:
            return
        self.visited[id(schema)] = schema
        for problem in self._problems(schema):
            raise ValueError(f"in the schema at {place}: {problem}")
        for step, child in _children(schema):
            if isinstance(child, dict):
                self.visit(child, resolver.in_subresource(self.specification.create_resource(child)), f"{place}/{step}")
        for keyword in _REFERENCES:
            if keyword in schema:
                self._follow(schema, keyword, resolver, place)

    def _follow(self, schema: dict[str, Any], keyword: str, resolver: Any, place: str) -> None:
        try:
            found = resolver.lookup(schema[keyword])
        except (Unresolvable, ValueError, TypeError, AttributeError):
            found = None
        if found is None or not isinstance(found.contents, dict | bool):
            raise ValueError(
                f"in the schema at {place}: {keyword} '{schema[keyword]}' leads to no part of this schema, and "
                "nothing is fetched. Put it under \"$defs\" and refer to '#/$defs/NAME'."
            )
        if id(found.contents) not in self.visited:
            # The metaschema does not look into places such as "default", but a reference can lead there.
            try:
                self._draft.check_schema(found.contents, format_checker=None)
            except SchemaError as error:
                raise ValueError(f"in the schema at {schema[keyword]}: {error.message}. Correct that value.") from None
        self._targets[id(schema), keyword] = found.contents
        self.visit(found.contents, found.resolver, schema[keyword])

    def _problems(self, schema: dict[str, Any]) -> Iterator[str]:
        for keyword in schema:
            if keyword not in self._known and not keyword.startswith("x-"):
                yield f"this draft has no keyword '{keyword}'. {suggestion(keyword, sorted(self._known))}"
            if keyword in _NEEDS and _NEEDS[keyword] not in schema:
                yield f"'{keyword}' does nothing without '{_NEEDS[keyword]}'. Add that, or remove it."
            if self._is_old and "$ref" in schema and keyword in self._rules - {"$ref"}:
                yield f"this draft ignores '{keyword}' beside '$ref'. Put both in an 'allOf'."
        if "additionalItems" in schema and not isinstance(schema["items"], list):
            yield "'additionalItems' does nothing unless 'items' is a list. Remove it."
        if schema.get("$schema", self.dialect).rstrip("#") != self.dialect:
            yield "'$schema' names another draft than the top level does. Use one draft."
        if "format" in schema and schema["format"] not in (formats := sorted(format_checker().checkers)):
            yield f"the format '{schema['format']}' cannot be checked. Use 'pattern', or one of {', '.join(formats)}."

    def accepts_all(self, schema: Any, above: tuple[int, ...] = ()) -> bool:
        """Whether no keyword rules anything out. Keywords that only cancel each other are not found."""
        if not isinstance(schema, dict):
            return schema is True or schema == []
        if id(schema) in above:
            return True
        return all(self._is_idle(schema, keyword, (*above, id(schema))) for keyword in schema if keyword in self._rules)

    def _is_idle(self, schema: dict[str, Any], keyword: str, above: tuple[int, ...]) -> bool:
        value = schema[keyword]
        if keyword in _REFERENCES:
            return self.accepts_all(self._targets[id(schema), keyword], above)
        if keyword == "anyOf" or (keyword == "oneOf" and len(value) == 1):
            return any(self.accepts_all(each, above) for each in value)
        if keyword in (*_BY_NAME, *_FOR_CONTENTS, "allOf", "then", "else"):
            return all(self.accepts_all(child, above) for _, child in _children({keyword: value}))
        if keyword == "type":
            return set(value) >= _EVERY_TYPE
        return keyword == "if" or value in _NO_LIMIT.get(keyword, ())


def _children(schema: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for keyword, value in schema.items():
        if keyword in _BY_NAME and isinstance(value, dict):
            yield from ((f"{keyword}/{name}", child) for name, child in value.items())
        elif keyword in _NESTING and isinstance(value, list):
            yield from ((f"{keyword}/{index}", child) for index, child in enumerate(value))
        elif keyword in _NESTING:
            yield keyword, value
