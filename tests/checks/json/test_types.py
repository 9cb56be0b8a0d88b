"""A constraint of pydantic's counts wherever it stands in a type. msgspec would pass over it."""

import json
from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar

import pydantic
import pytest
from annotated_types import Gt
from pydantic import v1
from pydantic_core import core_schema
from typing_extensions import TypeAliasType

from cueline.checks.json.schemas import JsonType
from tests.support.checking import outcome

T = TypeVar("T")
Positive = TypeAliasType("Positive", Annotated[int, Gt(0)])


class AboveZero:
    @classmethod
    def __get_pydantic_core_schema__(cls, source, handler):
        return core_schema.int_schema(gt=0)


@dataclass
class ByDefault:
    n: int = pydantic.Field(gt=0)


@pydantic.dataclasses.dataclass
class ByValidator:
    n: int

    @pydantic.field_validator("n")
    @classmethod
    def above_zero(cls, n):
        assert n > 0
        return n


@dataclass
class InGeneric(Generic[T]):
    n: Annotated[int, Gt(0)]


@dataclass
class Tree:
    children: list["Tree"]


@pytest.mark.parametrize(
    "kind",
    [
        dict[str, Annotated[int, Gt(0)]],
        dict[str, Annotated[int, pydantic.Field(gt=0)]],
        dict[str, Positive],
        dict[str, AboveZero],
        dict[str, Annotated[int, AboveZero()]],
        ByDefault,
        ByValidator,
        InGeneric[str],
    ],
)
async def test_a_constraint_is_enforced(kind):
    assert [await outcome(JsonType(kind), json.dumps({"n": n})) for n in (1, 0, "1")] == ["passed", "failed", "failed"]


async def test_a_type_may_hold_itself():
    assert await outcome(JsonType(Tree), '{"children": [{"children": []}]}') == "passed"
    assert await outcome(JsonType(Tree), '{"children": [{"children": 0}]}') == "failed"


async def test_any_json_is_a_type_only_with_a_validator():
    assert [await outcome(JsonType(Any, lambda n: n > 0), n) for n in "10"] == ["passed", "failed"]


def test_a_model_of_pydantic_1_is_refused():
    with pytest.raises(TypeError, match="pydantic 1 models are not supported"):
        JsonType(v1.create_model("Old", n=(int, ...)))
