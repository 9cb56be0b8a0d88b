import sqlite3
from contextlib import closing
from dataclasses import dataclass
from typing import TypedDict

import pytest
from pydantic import BaseModel

from cueline.support.errors import TargetError
from cueline.targets.frameworks.conversions import as_declared


class Account(BaseModel):
    pin: int


class Keys(TypedDict):
    pin: int


class Plain:
    def __init__(self, pin):
        self.pin = pin


@dataclass
class Deps:
    db: sqlite3.Connection
    pin: int


@pytest.mark.parametrize(
    ("kind", "wanted"), [(Account, Account(pin=7)), (Keys, {"pin": 7}), (object, {"pin": 7}), (str, "7"), (int, 7)]
)
def test_context_takes_the_declared_type(kind, wanted):
    assert as_declared({"pin": 7}, kind) == wanted


def test_a_plain_class_gets_keywords():
    assert as_declared({"pin": 7}, Plain).pin == 7


def test_live_objects_arrive_as_they_are():
    with closing(sqlite3.connect(":memory:")) as db:
        assert as_declared({"db": db, "pin": "7"}, Deps) == Deps(db, 7)
        assert as_declared({"db": db, "pin": "7"}, sqlite3.Connection) is db


@pytest.mark.parametrize("kind", [Account, Keys, Plain, Deps])
def test_a_missing_field_is_named_and_no_value_is_shown(kind):
    with pytest.raises(TargetError, match=f"{kind.__name__}.*pin") as raised:
        as_declared({"pinn": "hunter2"}, kind)
    assert "hunter2" not in str(raised.value)
