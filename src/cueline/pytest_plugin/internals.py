"""All use of what pytest and pytest-asyncio do not document. If an upgrade breaks the plugin, look here first."""

# pytest exports `FixtureDef` only since version 8.
from __future__ import annotations

import inspect
import logging
from collections.abc import Sequence
from types import ModuleType
from typing import Any

import pytest

from cueline.support.errors import UsageError

_INSTEAD = "or return from a plain fixture a target that is an async context manager, which cueline opens itself"


class VirtualModule(pytest.Module):
    """A test module that starts empty, since its file is not Python."""

    def _getobj(self) -> ModuleType:
        return ModuleType(self.path.stem)


def fixtures_of(item: pytest.Item) -> dict[str, Sequence[pytest.FixtureDef[Any]]]:
    """By name, each definition of a fixture that the item uses. The last one overrides the others."""
    return item._fixtureinfo.name2fixturedefs  # type: ignore[attr-defined,no-any-return]


def overrides_target(item: pytest.Item) -> bool:
    """Whether the user has a `cueline_target` fixture of their own for this item."""
    return not fixtures_of(item)["cueline_target"][-1].func.__module__.startswith("cueline.")


def parse_id_anew(item: pytest.Item) -> None:
    """Lets `--lf` find an item with brackets in its name, such as a row of examples or a target of a matrix.

    pytest 9.2 compares ids by their parts, and takes all brackets in a remembered id for parameters.
    """
    if "[" in item.name and (parse := getattr(getattr(item, "_id", None), "parse", None)):
        item._id = parse(item.nodeid)


def variant_of(item: pytest.Item) -> str:
    """The id of the item's fixture parameters, or an empty text."""
    return callspec.id if (callspec := getattr(item, "callspec", None)) else ""


def parameters_of(item: pytest.Item) -> dict[str, object]:
    """The values of the item's fixture parameters."""
    return getattr(getattr(item, "callspec", None), "params", {})


def crash_of(report: pytest.TestReport) -> Any:
    """A failure's `path`, `lineno` and `message`, which editors and the short summary show. It may be `None`."""
    return getattr(report.longrepr, "reprcrash", None)


def log_handlers(config: pytest.Config) -> list[logging.Handler]:
    """The handlers with which pytest captures a test's logs."""
    plugin = config.pluginmanager.get_plugin("logging-plugin")
    return [plugin.caplog_handler, plugin.report_handler] if plugin else []


def loop_fixture(request: pytest.FixtureRequest) -> pytest.FixtureDef[Any] | None:
    """The fixture that holds pytest-asyncio's `asyncio.Runner`, if any. An async client works only on that loop."""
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
