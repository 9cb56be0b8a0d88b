"""Turns a spec, and the rest of its table in the config, into a target.

A provider's keys are the keyword-only parameters of its class, and their annotations say what each key takes.
"""

import inspect
from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any, get_type_hints

import msgspec

from cueline.model.target import Target
from cueline.support.errors import UsageError, suggestion
from cueline.targets.adapt import Configured, as_target
from cueline.targets.models.tool_loop import ToolLoop
from cueline.targets.python.importing import import_object

_PROVIDERS = {
    "openai": "models.openai.OpenAITarget",
    "azure": "models.azure.AzureTarget",
    "anthropic": "models.anthropic_client.AnthropicTarget",
    "activity": "activity.target.ActivityTarget",
    "mcp": "mcp.server.McpServer",
    "http": "http.target.HttpTarget",
    "https": "http.target.HttpTarget",
    "ws": "protocols.websocket.WebSocketTarget",
    "wss": "protocols.websocket.WebSocketTarget",
    "a2a": "protocols.a2a.A2ATarget",
    "agui": "protocols.agui.AgUiTarget",
    "aisdk": "protocols.aisdk.AiSdkTarget",
}
_URL_SCHEMES = ("http", "https", "ws", "wss")
_SHARED_KEYS = {
    "options": dict[str, Any],
    "stateful": bool,
    "tools": list[str],
    "mcp": list[dict[str, Any]],
    "max_steps": int,
    "app": dict[str, Any],
    "traces": dict[str, Any],
}
_PATH_KEYS = ("env_file", "cwd", "ca_file", "client_cert", "client_key")


def names_object(spec: str) -> bool:
    """Whether the spec points at the user's own code, and not at a provider."""
    return spec.partition(":")[0] not in _PROVIDERS


def make_target(spec: str, table: Mapping[str, Any], root: Path) -> Target:
    """Makes the target for `spec`, with the keys in `table`. Relative paths start from `root`."""
    prefix, colon, rest = spec.partition(":")
    if not colon and prefix != "mcp":
        raise UsageError(
            f"'{spec}' is not a spec. Write pkg.module:name, path/file.py:name, openai:MODEL, azure:DEPLOYMENT, "
            "anthropic:MODEL, a2a:URL, agui:URL, aisdk:URL, activity:URL or mcp:URL."
        )
    if prefix not in _PROVIDERS and "://" in rest:
        raise UsageError(f"'{prefix}' is not a kind of target. {suggestion(prefix, _PROVIDERS)}")
    where = f"the target '{spec.partition('?')[0]}'"
    provider = _class(_PROVIDERS[prefix]) if prefix in _PROVIDERS else None
    own = _keys_of(provider) if provider else {}
    # A provider that runs tools itself has its own limit on the steps.
    shared_kinds = {key: kind for key, kind in _SHARED_KEYS.items() if key not in own.keys() & {"max_steps"}}
    settings = _validated(where, table, own | shared_kinds, root)
    shared = {key: settings.pop(key) for key in shared_kinds if key in settings}
    if provider is None:
        made = import_object(spec, root)
    else:
        made = provider(spec if prefix in _URL_SCHEMES else rest, **settings)
    target = as_target(_with_tools(made, shared, where, root), stateful=shared.get("stateful", False))
    if shared.get("options"):
        target = Configured(target, options=shared["options"])
    if "app" in shared:
        app = _class("app.launcher.App")
        keys = _validated(f"'app' of {where}", shared["app"], _keys_of(app), root)
        if missing := [f"'{key}'" for key in ("command", "ready_url") if key not in keys]:
            raise UsageError(f"'app' of {where} needs {' and '.join(missing)}.")
        target = app(target, **keys)
    if "traces" in shared:
        traced = _class("traces.target.Traced")
        keys = _validated(f"'traces' of {where}", shared["traces"], _keys_of(traced), root)
        target = traced(target, not _sends_traceparent(made), **keys)
    return target


def _sends_traceparent(made: object) -> bool:
    """A function passes it on if it has such a parameter."""
    is_function = inspect.isroutine(made) and "traceparent" in inspect.signature(made).parameters
    return is_function or getattr(made, "_sends_traceparent", False) is True


def _with_tools(model: Any, shared: Mapping[str, Any], where: str, root: Path) -> Any:
    if not shared.keys() & {"tools", "mcp", "max_steps"}:
        return model
    tools: list[Any] = []
    for spec in shared.get("tools", ()):
        found = import_object(spec, root)
        tools += found if isinstance(found, list | tuple) else [found]
    for table in shared.get("mcp", ()):
        server = _class(_PROVIDERS["mcp"])
        tools.append(server(**_validated(f"an MCP server of {where}", table, {"url": str} | _keys_of(server), root)))
    return ToolLoop(model, tools, **{key: value for key, value in shared.items() if key == "max_steps"})


def _class(path: str) -> Callable[..., Any]:
    module, _, name = path.rpartition(".")
    return getattr(import_module(f"cueline.targets.{module}"), name)  # type: ignore[no-any-return]


def _keys_of(provider: Any) -> dict[str, Any]:
    hints = get_type_hints(provider.__init__, include_extras=True)
    parameters = inspect.signature(provider).parameters.values()
    return {each.name: hints[each.name] for each in parameters if each.kind is each.KEYWORD_ONLY}


def _validated(where: str, table: Mapping[str, Any], kinds: Mapping[str, Any], root: Path) -> dict[str, Any]:
    settings: dict[str, Any] = {"cwd": root} if "cwd" in kinds else {}
    for key, value in table.items():
        if key not in kinds:
            raise UsageError(f"unknown key '{key}' for {where}. {suggestion(key, kinds)}")
        try:
            # Not strict, since a value that comes from ${ENV} is always text.
            converted = msgspec.convert(value, str if key in _PATH_KEYS else kinds[key], strict=False)
        except msgspec.ValidationError as error:
            # The error names types and leaves the value out, which may be a key.
            raise UsageError(f"'{key}' of {where} has a wrong value: {error}.") from None
        settings[key] = root / converted if key in _PATH_KEYS else converted
    return settings
