"""Each keyword that a validator would ignore is refused, and each that it would obey is obeyed."""

import json

import pytest

from cueline.checks import JsonSchema
from tests.support.checking import outcome

DRAFT_4 = {"$schema": "http://json-schema.org/draft-04/schema#"}
DRAFT_7 = {"$schema": "http://json-schema.org/draft-07/schema#"}
TEXT = {"type": "string"}
TO_DEFAULT = {"$ref": "#/default"}


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"if": TEXT, "then": {"minLength": 2}}, "ab", "a"),
        ({"if": TEXT, "else": {"minimum": 2}}, 2, 1),
        ({"contains": TEXT, "minContains": 2}, ["a", "b"], ["a"]),
        ({"contains": TEXT, "maxContains": 1}, ["a"], ["a", "b"]),
        ({"oneOf": [{}, TEXT]}, 1, "a"),
        ({"oneOf": [TEXT]}, "a", 1),
        ({"allOf": [{}, TEXT]}, "a", 1),
        (DRAFT_4 | {"id": "urn:a", "minimum": 1, "exclusiveMinimum": True}, 2, 1),
        (DRAFT_4 | {"maximum": 1, "exclusiveMaximum": True}, 0, 1),
        (DRAFT_7 | {"items": [TEXT], "additionalItems": False}, ["a"], ["a", "b"]),
        (DRAFT_7 | {"items": DRAFT_7 | TEXT}, ["a"], [1]),
        (TO_DEFAULT | {"default": TEXT}, "a", 1),
        (
            {"properties": {"a": {"$ref": "#/$defs/b"}}, "$defs": {"b": {"$ref": "#/$defs/c"}, "c": TEXT}},
            {"a": ""},
            {"a": 1},
        ),
        (TO_DEFAULT | {"default": {"$ref": "#/$defs/c"}, "$defs": {"c": TEXT}}, "a", 1),
        ({"properties": {"a": TEXT}, "additionalProperties": False}, {"a": ""}, {"a": "", "b": 1}),
        ({"additionalProperties": False}, "ab", {"b": 1}),
        ({"patternProperties": {"^a": TEXT}}, "ab", {"a": 1}),
        ({"patternProperties": {"^a$": False}}, {"a\n": 1}, {"a": 1}),
        ({"type": ["object", "null"], "required": ["a"]}, None, {}),
        ({"format": "hostname"}, ".".join(["a" * 63] * 3 + ["a" * 61]), ".".join(["a" * 63] * 3 + ["a" * 62])),
        ({"format": "hostname"}, "a.b", "a..b"),
        ({"format": "email"}, 5, "a@b@c.d"),
    ],
)
async def test_what_is_allowed_is_enforced(schema, good, bad):
    assert [await outcome(JsonSchema(schema), json.dumps(each)) for each in (good, bad)] == ["passed", "failed"]


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        (DRAFT_4 | TEXT | {"then": TEXT}, "no keyword 'then'"),
        (DRAFT_7 | {"contains": TEXT, "minContains": 2}, "no keyword 'minContains'"),
        (TEXT | {"id": "a"}, "no keyword 'id'"),
        (DRAFT_7 | TO_DEFAULT | {"default": TEXT, "minLength": 2}, r"ignores 'minLength' beside '\$ref'"),
        (
            DRAFT_7 | {"items": TEXT, "additionalItems": False},
            "'additionalItems' does nothing unless 'items' is a list",
        ),
        ({"items": DRAFT_7 | TEXT}, r"#/items: '\$schema' names another draft"),
        ({"$schema": "http://json-schema.org/draft-03/schema#"}, 'is "http://json-schema.org/draft-03/schema#", not a'),
        ({"allOf": [TEXT, {"tpye": "string"}]}, "#/allOf/1: this draft has no keyword 'tpye'"),
        (TO_DEFAULT | {"default": {"tpye": "string"}}, "at #/default: this draft has no keyword 'tpye'"),
        (TO_DEFAULT | {"default": {"minLength": "2"}}, "at #/default: '2' is not of type"),
        ({"items": TO_DEFAULT}, "at #/items: .* leads to no part of this schema"),
        ({"patternProperties": {"(": TEXT}}, r"pattern /\(/ is not valid"),
        ({"format": "iri"}, "or one of date, date-time"),
        ({"oneOf": [{}]}, "accepts any JSON"),
        ({"allOf": [{}, True]}, "accepts any JSON"),
        ({"if": TEXT, "then": {}, "else": {}}, "accepts any JSON"),
        ({"anyOf": [{"$ref": "#"}]}, "accepts any JSON"),
        ({"items": {"$ref": "#"}}, "accepts any JSON"),
        ({"type": ["null", "boolean", "number", "string", "array", "object"]}, "accepts any JSON"),
    ],
)
def test_what_would_be_ignored_is_refused(schema, message):
    with pytest.raises(ValueError, match=message):
        JsonSchema(schema)
