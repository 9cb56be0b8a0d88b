"""Finds a check by name, for Markdown headings, YAML operators and rules alike."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cache
from importlib import import_module
from typing import Any

from cueline.checks.base import BaseCheck, Body
from cueline.checks.logic import Not
from cueline.core.errors import UsageError, suggestion

_MODULES = ("semantic", "text", "numbers", "structure", "tools")
_NEGATED_ALIASES = {"hasvalue": "notempty"}


@dataclass(frozen=True, slots=True)
class CheckType:
    """A check as a name spells it, before it has operands."""

    plain_name: str
    body: Body
    factory: Callable[..., BaseCheck]
    negations: int = 0
    ignore_case: bool = False

    @property
    def name(self) -> str:
        return "Not " * self.negations + self.plain_name + " IgnoreCase" * self.ignore_case

    def build(self, *operands: Any) -> BaseCheck:
        """From a body. Unlike `""` in a rule, a blank body is never meant."""
        if self.body != "none" and all(isinstance(each, str) and not each.strip() for each in operands):
            raise ValueError(f"{self.name} has nothing to check. Write what it should look for under the heading.")
        return self.make(*operands)

    def make(self, *operands: Any) -> BaseCheck:
        keywords = {"ignore_case": True} if self.ignore_case else {}
        try:
            _signature(self.factory).bind(*operands, **keywords)
        except TypeError:
            raise ValueError(
                f"{self.name} cannot take {len(operands)} operand(s). Give it "
                f'{"none" if self.body == "none" else "one"}; to compare with a list, write ["Equals", [...]].'
            ) from None
        check = self.factory(*operands, **keywords)
        for _ in range(self.negations):
            check = Not(check)
        return check


_signature = cache(inspect.signature)


def _key(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).lower()


@cache
def built_in_checks() -> list[type[BaseCheck]]:
    # By name, since the checks that hold rules import this module.
    modules = [import_module(f"cueline.checks.{name}") for name in _MODULES]
    classes = [member for module in modules for member in vars(module).values() if inspect.isclass(member)]
    return list(dict.fromkeys(each for each in classes if issubclass(each, BaseCheck) and vars(each).get("names")))


@cache
def _types() -> dict[str, CheckType]:
    return {_key(name): CheckType(each.names[0], each.body, each) for each in built_in_checks() for name in each.names}


def _lookup(key: str) -> CheckType | None:
    key = _NEGATED_ALIASES.get(key, key)
    if key in _types():
        return _types()[key]
    if key.startswith("not") and len(key) < 100 and (inner := _lookup(key.removeprefix("not"))):
        return replace(inner, negations=inner.negations + 1)
    if key.endswith("ignorecase") and len(key) < 100 and (inner := _lookup(key.removesuffix("ignorecase"))):
        return replace(inner, ignore_case=True)
    return None


def is_check_name(name: str) -> bool:
    return _lookup(_key(name)) is not None


def is_near_check_name(name: str) -> bool:
    """Close enough to be a typo. A word in lower case, such as "contacts", is taken for data."""
    key = _key(name).removeprefix("not").removesuffix("ignorecase")
    return name[:1].isupper() and 4 < len(key) < 40 and bool(get_close_matches(key, _types(), n=1, cutoff=0.83))


def find_check(name: str) -> CheckType:
    if (found := _lookup(_key(name))) is None:
        known = [name for each in built_in_checks() for name in each.names]
        bare = re.sub(r"^not[\s_-]*|[\s_-]*ignore[\s_-]*case$", "", name.strip(), flags=re.I)
        raise UsageError(f"unknown check '{name}'. {suggestion(bare, known)}")
    if found.ignore_case and "ignore_case" not in _signature(found.factory).parameters:
        raise UsageError(f"{found.plain_name} does not compare letters, so it has no IgnoreCase. Remove that.")
    return found
