"""Finds the event loop of an item's async fixtures, since a client breaks on any loop but its own."""

import inspect
from typing import Any

import pytest

from cueline.pytest_plugin.lookahead import fixtures_of
from cueline.support.errors import UsageError

_INSTEAD = "or return from a plain fixture a target that is an async context manager, which cueline opens itself"


def loop_fixture(request: pytest.FixtureRequest) -> pytest.FixtureDef[Any] | None:
    """The fixture that holds pytest-asyncio's `asyncio.Runner`, if the item has async fixtures."""
    fixtures = fixtures_of(request.node)
    used = {name: _in_use(name, definitions) for name, definitions in fixtures.items()}
    functions = {name: each.func for name in used for each in used[name] if _is_async(each.func)}
    if not functions:
        return None
    needed = ["cueline_target", "cueline_judge"]
    for name in needed:
        needed += {argument for each in used.get(name, ()) for argument in each.argnames} - set(needed)
    # The loop of the target's own fixtures matters more than that of an autouse one.
    names = [name for name in functions if name in needed] or list(functions)
    scopes = {}
    for name in names:
        by_anyio = "anyio_backend" in fixtures and not hasattr(functions[name], "_force_asyncio_fixture")
        if by_anyio or not _has_pytest_asyncio(request.config):
            raise UsageError(
                f"the async fixture '{name}' lives on an event loop that cueline cannot use. "
                f"Declare it with pytest_asyncio.fixture, {_INSTEAD}."
            )
        scope = getattr(functions[name], "_loop_scope", None)
        scope = scope or request.config.getini("asyncio_default_fixture_loop_scope")
        own = next(each.scope for each in used[name] if each.func is functions[name])
        scopes[name] = scope if scope in ("function", "class", "module", "package", "session") else own
    if len(set(scopes.values())) > 1:
        listed = ", ".join(f"'{name}' ({scope})" for name, scope in scopes.items())
        raise UsageError(f"the async fixtures {listed} live on different event loops. Give them one loop_scope.")
    try:
        request.getfixturevalue(holder := f"_{scopes[names[0]]}_scoped_runner")
    except pytest.FixtureLookupError:
        raise UsageError(
            f"the event loop of the async fixture '{names[0]}' was not found. Upgrade pytest-asyncio, {_INSTEAD}."
        ) from None
    return request._fixture_defs[holder]


def _has_pytest_asyncio(config: pytest.Config) -> bool:
    return hasattr(config.option, "asyncio_mode")


def _in_use(name: str, definitions: Any) -> list[pytest.FixtureDef[Any]]:
    """An overridden fixture runs only if its override asks for it."""
    used = []
    for definition in reversed(definitions):
        used.append(definition)
        if name not in definition.argnames:
            break
    return used


def _is_async(function: object) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)
