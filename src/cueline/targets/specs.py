"""Turns a spec, and the rest of its table in the config, into a target."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec

from cueline.core.errors import UsageError, suggestion
from cueline.core.targeting import Target
from cueline.targets.adapt import Configured, as_target
from cueline.targets.importing import import_object


class _Provider(NamedTuple):
    module: str
    class_name: str
    keys: tuple[str, ...]
    """The keys of the table that the class takes as keywords, after the rest of the spec."""


_PROVIDERS = {
    "openai": _Provider("cueline.targets.openai", "OpenAITarget", ("base_url", "api_key", "headers")),
    "azure": _Provider("cueline.targets.azure", "AzureTarget", ("endpoint", "api_key", "api_version", "headers")),
    "activity": _Provider(
        "cueline.targets.activity.target",
        "ActivityTarget",
        (
            *("channel", "isolate_users", "headers", "callback_host", "callback_port", "public_url"),
            *("client_id", "client_secret", "tenant_id", "authority", "env_file", "anonymous"),
        ),
    ),
}
_SHARED_KEYS = ("options", "stateful")
_KINDS: dict[str, tuple[Any, str]] = {
    "options": (dict[str, Any], "a table, such as { temperature = 0 }"),
    **dict.fromkeys(("stateful", "isolate_users", "anonymous"), (bool, "true or false")),
    "callback_port": (Annotated[int, msgspec.Meta(ge=0, le=65535)], "a port number, from 0 to 65535"),
    "headers": (dict[str, str], 'a table of text values, such as { X-Team = "shop" }'),
}
_TEXT = (str, "text in quotes")


def names_object(spec: str) -> bool:
    """Whether the spec points at the user's own code, and not at a provider."""
    return spec.partition(":")[0] not in _PROVIDERS


def make_target(spec: str, table: Mapping[str, Any], root: Path) -> Target:
    prefix, colon, rest = spec.partition(":")
    if not colon:
        raise UsageError(
            f"'{spec}' is not a spec. "
            "Write pkg.module:name, path/file.py:name, openai:MODEL, azure:DEPLOYMENT or activity:URL."
        )
    provider = _PROVIDERS.get(prefix)
    settings = _validated(spec, table, _SHARED_KEYS + (provider.keys if provider else ()))
    stateful, options = settings.pop("stateful", False), settings.pop("options", None)
    if "env_file" in settings:
        settings["env_file"] = root / settings["env_file"]
    if provider is None:
        made = import_object(spec, root)
    else:
        made = getattr(import_module(provider.module), provider.class_name)(rest, **settings)
    target = as_target(made, stateful=stateful)
    return Configured(target, options=options) if options else target


def _validated(spec: str, table: Mapping[str, Any], known: tuple[str, ...]) -> dict[str, Any]:
    settings = {}
    for key, value in table.items():
        if key not in known:
            raise UsageError(f"unknown key '{key}' for the target '{spec}'. {suggestion(key, known)}")
        kind, wanted = _KINDS.get(key, _TEXT)
        try:
            # Not strict, since a value that comes from ${ENV} is always text.
            settings[key] = msgspec.convert(value, kind, strict=False)
        except msgspec.ValidationError:
            # The value is left out: it may be a key.
            raise UsageError(f"'{key}' of the target '{spec}' must be {wanted}.") from None
    return settings
