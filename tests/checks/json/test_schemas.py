import json
import subprocess
import sys
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Any, TypedDict

import msgspec
import pydantic
import pytest

from cueline import Reply
from cueline.checks import JsonCheck, Not
from cueline.checks.json.schemas import JsonSchema, JsonType
from cueline.project.config import Project
from cueline.support.limits import Limits
from tests.support.checking import outcome, outcome_in_markdown, verdict

DRAFT_7 = "http://json-schema.org/draft-07/schema#"
SCHEMA = {"type": "object", "required": ["id"], "properties": {"id": {"type": "integer"}}}


@pytest.mark.parametrize(
    ("schema", "good", "bad", "reason"),
    [
        (SCHEMA, {"id": 1}, {}, "'id' is a required"),
        ({"items": SCHEMA}, [{"id": 1}], [{"id": 1}, {"id": "5"}], "'[1].id'"),
        ({"required": ["id"]}, {"id": 1}, [1], "not of type 'object'"),
        ({"$ref": "#/$defs/a", "$defs": {"a": SCHEMA}}, {"id": 1}, {"id": True}, "'id'"),
        ({"$schema": DRAFT_7, "items": [{"const": 1}]}, [1, 2], [2], "'[0]'"),
        ({"properties": {"requried": {"const": {"typo": 1}}}, "x-note": 1}, {}, {"requried": 1}, "'requried'"),
        ({"pattern": r"^\p{Lu}[$]\$$"}, "É$$", "É$$\n", "does not match"),
        ({"patternProperties": {"^a": {"const": 1}}}, {"ab": 1, "b": 2}, {"ab": 2}, "'ab'"),
        ({"patternProperties": {"^a": {}}, "additionalProperties": False}, {"ab": 1}, {"b": 1}, "'b': the schema"),
        ({"properties": {"a": {}}, "additionalProperties": {"const": 1}}, {"a": 2, "b": 1}, {"b": 2}, "'b'"),
        ({"format": "date-time"}, "2024-02-29T10:00:00Z", "2023-02-29T10:00:00Z", "date-time"),
        ({"format": "date"}, "2024-02-29", "tomorrow", "date"),
        ({"format": "time"}, "10:00:00+01:00", "25:00:00Z", "time"),
        ({"format": "duration"}, "P1DT2H", "PT", "duration"),
        ({"format": "email"}, "a.b@example.com", "write to @ada", "email"),
        ({"format": "uri"}, "https://example.com/a?b=1", "example.com", "uri"),
    ],
)
async def test_schemas(schema, good, bad, reason):
    assert await outcome(JsonSchema(schema), json.dumps(good)) == "passed"
    failure = await verdict(JsonSchema(schema), json.dumps(bad))
    assert failure.outcome == "failed"
    assert reason in failure.reason


@pytest.mark.parametrize(
    ("schema", "words"),
    [
        ({"type": "object", "requried": ["a"]}, "required"),
        ({"properties": {"a": {"tpye": "string"}}}, "#/properties/a"),
        ({"type": "objekt"}, "#/type"),
        ({"format": "datetime"}, "cannot be checked"),
        ({"pattern": "("}, "not valid"),
        ({"$ref": "http://127.0.0.1:1/schema.json"}, "nothing is fetched"),
        ({"$ref": "#/$defs/missing"}, "no part of this schema"),
        ({"$schema": "draft-99", "type": "object"}, "not a draft"),
        ({"$schema": DRAFT_7, "prefixItems": [{"const": 1}]}, "prefixItems"),
        ({"$schema": DRAFT_7, "$ref": "#/definitions/a", "definitions": {"a": SCHEMA}, "required": ["b"]}, "beside"),
        ({"then": SCHEMA}, "without 'if'"),
        ({"patternProperties": {"a": {}}, "unevaluatedProperties": False}, "time limit"),
        (True, "is an object"),
        ({}, "accepts any"),
        ({"title": "Order", "$defs": {"a": SCHEMA}}, "accepts any"),
        ({"properties": {"a": {}}, "required": []}, "accepts any"),
        ({"anyOf": [SCHEMA, True]}, "accepts any"),
        ({"$ref": "#"}, "accepts any"),
    ],
)
def test_a_schema_that_would_not_check_what_it_says_is_refused(schema, words):
    with pytest.raises(ValueError, match=words):
        JsonSchema(schema)


@pytest.mark.parametrize("slow", [{"pattern": "^(a|aa)+$"}, {"patternProperties": {"^(a|aa)+$": False}}])
async def test_a_slow_pattern_is_an_error(slow, monkeypatch):
    monkeypatch.setattr("cueline.active_project.find_default", lambda: Project(None, limits=Limits(regex_seconds=0.02)))
    text = "a" * 80 + "!"
    check = JsonSchema({"$schema": DRAFT_7, "items": {"$ref": "#"}, **slow})
    result = await verdict(Not(check), json.dumps([text, {text: 1}]))
    assert result.outcome == "error"
    assert "Simplify" in result.reason


async def test_text_in_a_field_stays_text():
    assert await outcome(JsonCheck({"a": ["JsonSchema", {"type": "integer"}]}), '{"a": "5"}') == "failed"
    assert await outcome(JsonCheck({"a": ["JsonSchema", {"type": "string"}]}), '{"a": "5"}') == "passed"


def test_a_schema_in_markdown():
    assert outcome_in_markdown("JsonSchema", json.dumps(SCHEMA), 'Here: {"id": 1}') == "passed"
    for reply in ("Sorry.", Reply(None)):
        assert outcome_in_markdown("Not JsonSchema", json.dumps(SCHEMA), reply) == "failed"


def test_the_libraries_load_only_when_used():
    code = "import sys, cueline.checks.json.schemas; assert not {'jsonschema', 'pydantic'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@dataclass
class Plain:
    id: int
    day: date | None = None


class Typed(TypedDict):
    id: int


class Struct(msgspec.Struct):
    id: int


class Model(pydantic.BaseModel):
    id: int
    day: date | None = None


@dataclass
class Constrained:
    id: Annotated[int, pydantic.Field(gt=0)]


class Opaque:
    pass


@dataclass
class HoldsOpaque:
    parts: list[Opaque]


class Unfinished(pydantic.BaseModel):
    part: "Undefined"  # noqa: F821


@pytest.mark.parametrize("kind", [Plain, Typed, Struct, Model, Constrained, SCHEMA])
async def test_types_are_strict_and_name_the_field(kind):
    many = {"items": kind} if isinstance(kind, dict) else list[kind]
    assert await outcome(JsonType(kind), '{"id": 5, "day": "2024-01-31"}') == "passed"
    assert await outcome(JsonType(many), '[{"id": 5}]') == "passed"
    for wrong in ('{"id": "5"}', '{"id": true}', '{"id": 5.5}', '{"id": null}', "{}"):
        failure = await verdict(JsonType(many), f'[{{"id": 5}}, {wrong}]')
        assert failure.outcome == "failed"
        assert ("'[1]" if wrong == "{}" else "'[1].id'") in failure.reason


async def test_a_pydantic_constraint_in_a_dataclass_counts():
    assert await outcome(JsonType(Constrained), '{"id": 0}') == "failed"


@pytest.mark.parametrize(
    "kind", [Opaque, HoldsOpaque, Unfinished, Any, object, None, "Plain", 5, Plain(1), Model(id=1)]
)
def test_an_unusable_type_is_refused(kind):
    with pytest.raises(TypeError, match="cannot be checked against"):
        JsonType(kind)


async def is_five(order):
    return order.id == 5


@pytest.mark.parametrize(
    ("validator", "expected", "negated"),
    [
        (is_five, "passed", "failed"),
        (lambda order: order == Plain(5), "passed", "failed"),
        (lambda order: order.id == 6, "failed", "passed"),
        (lambda order: None, "error", "error"),
        (lambda order: order.id, "error", "error"),
        (lambda order: order.missing, "error", "error"),
    ],
)
async def test_a_validator_passes_only_by_returning_true(validator, expected, negated):
    assert await outcome(JsonType(Plain, validator), '{"id": 5}') == expected
    assert await outcome(Not(JsonType(Plain, validator)), '{"id": 5}') == negated
