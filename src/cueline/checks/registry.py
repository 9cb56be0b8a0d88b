"""Finds a check by name, for Markdown headings, YAML operators and rules alike."""

import inspect
import re
from collections.abc import Callable, Container, Iterator, Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cache, lru_cache, partial
from importlib import import_module
from typing import Any, TypeVar, overload

from cueline import active_project
from cueline.checks.base import BaseCheck, Body
from cueline.checks.extensions import Extension
from cueline.checks.logic import Not
from cueline.checks.placeholders import Filled
from cueline.support.errors import UsageError, suggestion

_MODULES = (
    *("meaning", "text.words", "text.regexes", "text.length", "json.numbers", "json.structure", "json.changes"),
    *("json.schemas", "tools.calls", "tools.order", "tools.sets", "budgets", "groups", "activity.assertions"),
)
_MODIFIERS = {"ignorecase": "ignore_case", "literal": "literal"}
_NEWER = frozenset(("literal", "functionset", "statechange"))
"""These came after the first release, so a user's check with such a name, or `ContainsLiteral`, keeps it."""
_NEGATED_ALIASES = {"hasvalue": "notempty"}
_Definition = TypeVar("_Definition", bound=Callable[..., Any])


@dataclass(frozen=True, slots=True)
class CheckType:
    """What a check's name stands for: its class, negations and modifiers, without operands."""

    plain_name: str
    body: Body
    factory: Callable[..., BaseCheck]
    negations: int = 0
    ignore_case: bool = False
    literal: bool = False
    may_be_bare: bool = False
    """A user's check whose operands all have defaults."""

    @property
    def is_built_in(self) -> bool:
        """Whether the check is cueline's, and not a user's."""
        return not isinstance(self.factory, Extension)

    @property
    def name(self) -> str:
        """The full name, such as "Not Contains IgnoreCase"."""
        return "Not " * self.negations + self.plain_name + " IgnoreCase" * self.ignore_case + " Literal" * self.literal

    def build(self, *operands: Any) -> BaseCheck:
        """Make the check from a Markdown body. Unlike `make`, this refuses a blank operand."""
        if (
            self.body != "none"
            and not self.may_be_bare
            and all(isinstance(each, str) and not each.strip() for each in operands)
        ):
            raise ValueError(f"{self.name} has nothing to check. Write what it should look for under the heading.")
        return self.make(*operands)

    def make(self, *operands: Any) -> BaseCheck:
        """Make the check. Raises `ValueError` if the operands do not fit."""
        if self.body == "items" and any(map(_is_stray_option, operands[1:])):
            raise ValueError(
                f"IgnoreCase belongs in the name, as in '{replace(self, ignore_case=True).name}'. "
                "If it is an item, put it first."
            )
        keywords = {name: True for name in _MODIFIERS.values() if getattr(self, name)}
        if not _takes(self.factory, len(operands), *keywords):
            raise ValueError(
                f"{self.name} cannot take {len(operands)} operand(s). Give it "
                f'{"none" if self.body == "none" else "one"}; to compare with a list, write ["Equals", [...]].'
            )
        check = self.factory(*operands, **keywords)
        for _ in range(self.negations):
            check = Not(check)
        check.made_from = self, operands
        return check


def _is_stray_option(item: Any) -> bool:
    return isinstance(item, str) and not isinstance(item, Filled) and item.lower() in ("ignorecase", "ignore_case")


_signature = lru_cache(maxsize=256)(inspect.signature)


@lru_cache(maxsize=256)
def _takes(factory: Callable[..., BaseCheck], operands: int, *keywords: str) -> bool:
    try:
        _signature(factory).bind(*range(operands), **dict.fromkeys(keywords))
    except TypeError:
        return False
    return True


@lru_cache(maxsize=256)
def _key(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).lower()


@cache
def built_in_checks() -> list[type[BaseCheck]]:
    """The classes of cueline's own checks, in the order of the docs."""
    # By name, since the checks that hold rules import this module.
    modules = [import_module(f"cueline.checks.{name}") for name in _MODULES]
    classes = [member for module in modules for member in vars(module).values() if inspect.isclass(member)]
    return list(dict.fromkeys(each for each in classes if issubclass(each, BaseCheck) and vars(each).get("names")))


@cache
def _types() -> dict[str, CheckType]:
    return {_key(name): CheckType(each.names[0], each.body, each) for each in built_in_checks() for name in each.names}


UserChecks = dict[str, tuple[str, Callable[[], Any]]]
"""By key: a check's name, and a function that gives its definition. So a check is imported only if it is used."""

_added: UserChecks = {}
"""What `register` has added, for the whole process."""


@overload
def register(check: _Definition, *, name: str | None = None) -> _Definition: ...
@overload
def register(*, name: str | None = None) -> Callable[[_Definition], _Definition]: ...
def register(check: Any = None, *, name: str | None = None) -> Any:
    """Make a function or a class a check in every format, under its own name or `name`. It works as a decorator."""
    if check is None:
        return partial(register, name=name)
    name = str(name or getattr(check, "__name__", type(check).__name__))
    Extension(name, check)
    register_lazily(name, lambda: check)
    return check


def register_lazily(name: str, definition: Callable[[], Any], table: UserChecks | None = None) -> None:
    """Add a user's check to a project's `table`, or else for the whole process."""
    if not re.fullmatch(r"[^\W\d_][\w -]*", name):
        raise UsageError(f"'{name}' cannot name a check. Give a name of letters and digits, such as Polite.")
    if (built_in := _resolve(_key(name), _types())) and _NEWER.isdisjoint({built_in[0], *built_in[2]}):
        raise UsageError(f"'{name}' is a built-in check. Give yours another name.")
    (_added if table is None else table)[_key(name)] = (name, definition)


def _own() -> UserChecks:
    """The registered checks, and those in the active project's config."""
    project = active_project.current()
    return _added | project.checks if project and project.checks else _added


@cache
def _installed() -> UserChecks:
    from importlib.metadata import entry_points

    return {_key(point.name): (point.name, point.load) for point in entry_points(group="cueline.checks")}


def _resolve(key: str, known: Container[str]) -> tuple[str, int, frozenset[str]] | None:
    """The known key inside `key`, the number of negations before it, and the modifiers after it."""
    key = _NEGATED_ALIASES.get(key, key)
    if key in known:
        return key, 0, frozenset()
    if len(key) >= 100:
        return None
    if key.startswith("not") and (inner := _resolve(key.removeprefix("not"), known)):
        return inner[0], inner[1] + 1, inner[2]
    for ending, modifier in _MODIFIERS.items():
        if key.endswith(ending) and (inner := _resolve(key.removesuffix(ending), known)):
            return inner[0], inner[1], inner[2] | {modifier}
    return None


def _tables() -> Iterator[Mapping[str, Any]]:
    yield _types()
    yield _own()
    # Last, since searching the installed packages takes longer than all the rest.
    yield _installed()


def _extension_type(name: str, definition: Callable[[], Any]) -> CheckType:
    try:
        extension = Extension(name, definition())
    except Exception as error:
        raise UsageError(f"the check '{name}' cannot be loaded: {error}") from error
    return CheckType(name, extension.body, extension, may_be_bare=not extension.needs_operands)


def is_check_name(name: str) -> bool:
    """Whether `find_check` knows this name."""
    return any(_resolve(_key(name), table) for table in _tables())


def is_near_check_name(name: str) -> bool:
    """Whether this is probably a misspelt check name. A word in lower case, such as "contacts", is taken for data."""
    key = _key(name).removeprefix("not").removesuffix("literal").removesuffix("ignorecase")
    if not name[:1].isupper() or not 4 < len(key) < 40:
        return False
    return bool(get_close_matches(key, [*_types(), *_own()], n=1, cutoff=0.83))


def _find_in(table: Mapping[str, Any], name: str) -> CheckType | None:
    if not (resolved := _resolve(_key(name), table)):
        return None
    key, negations, modifiers = resolved
    found = table[key] if isinstance(table[key], CheckType) else _extension_type(*table[key])
    if "ignore_case" in modifiers and "ignore_case" not in _signature(found.factory).parameters:
        raise UsageError(f"{found.plain_name} does not compare letters, so it has no IgnoreCase. Remove that.")
    if "literal" in modifiers and "literal" not in _signature(found.factory).parameters:
        raise UsageError(f"{found.plain_name} does not look for a text or a name, so it has no Literal. Remove that.")
    return replace(found, negations=negations, ignore_case="ignore_case" in modifiers, literal="literal" in modifiers)


@lru_cache(maxsize=256)
def _find_built_in(name: str) -> CheckType | None:
    """Unlike users' checks, these never change, so the answer can be kept."""
    return _find_in(_types(), name)


def find_check(name: str) -> CheckType:
    """The built-in, configured, registered or installed check of this name. Raises `UsageError`."""
    if isinstance(name, Filled):
        raise UsageError("a cell cannot name a check. Write the check's name out.")
    if (built_in := _find_built_in(name)) and not built_in.literal and _key(built_in.plain_name) not in _NEWER:
        return built_in
    if found := _find_in(_own(), name) or _find_in(_installed(), name) or built_in:
        return found
    known = [name for each in built_in_checks() for name in each.names]
    known += [name for name, _ in (_installed() | _own()).values()]
    bare = re.sub(r"^not[\s_-]*|(?:[\s_-]*(?:ignore[\s_-]*case|literal)){1,2}$", "", name.strip(), flags=re.I)
    raise UsageError(f"unknown check '{name}'. {suggestion(bare, known)}")
