"""The config that is in force: `[tool.cueline]` in pyproject.toml, or cueline.toml."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from math import inf
from pathlib import Path
from typing import Any

from cueline import running_test
from cueline.checks.registry import register_lazily
from cueline.formats.paths import project_root
from cueline.formats.settings import read_always
from cueline.model.results import Price
from cueline.model.scenario import Location
from cueline.model.settings import RECORDING_SETTINGS, SETTING_NAMES, refuse_conflicts, valid_setting
from cueline.project.config_files import Written, config_in, configs_from
from cueline.support.disk import real_path
from cueline.support.errors import UsageError
from cueline.support.limits import Limits, use_limits, valid_limits
from cueline.support.secrets import is_secret_name, protect, protect_environment, protect_settings
from cueline.targets.python.importing import import_object

_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}")
_IN_QUERY = re.compile(r"://\S*[?&](?!api-version=)[^?&=\s]+=[^&\s]*$")
_GIVEN = Location("<settings>", 1)


@dataclass(frozen=True, slots=True)
class Config:
    root: Path
    """The project's root, from which ids and the config's own paths count."""
    name: str = "the config"
    settings: Mapping[str, Any] = field(default_factory=dict)
    targets: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """As written: `${ENV}` is filled in only for a target that is used, so the others need no key."""
    prices: Mapping[str, Price] = field(default_factory=dict)
    limits: Limits = field(default_factory=Limits)
    chosen: bool = False
    """The user named this file, so no other is meant."""


def valid_settings(values: Mapping[str, Any], location: Location = _GIVEN) -> dict[str, Any]:
    """One layer of settings. `None` means not set."""
    protect_settings([values.get(name) for name in ("target", "judge", "context", "options")])
    layer = {name: valid_setting(name, value) for name, value in values.items() if value is not None}
    refuse_conflicts(layer)
    if "always" in layer:
        layer["always"] = read_always(layer["always"], location)
    return layer


def with_environment(value: Any, where: str) -> Any:
    missing: list[str] = []

    def variable(match: re.Match[str], in_headers: bool) -> str:
        if match[1] not in os.environ:
            missing.append(match[1])
        # What is kept out of the file, and sent where keys go, is taken for one whatever its name.
        elif in_headers or is_secret_name(match[1]) or _IN_QUERY.search(match.string, 0, match.start()):
            protect(os.environ[match[1]])
        return os.environ.get(match[1], "")

    def filled(item: Any, in_headers: bool = False) -> Any:
        if isinstance(item, dict):
            return {key: filled(inner, in_headers or key.endswith("headers")) for key, inner in item.items()}
        if isinstance(item, list):
            return [filled(inner) for inner in item]
        return _VARIABLE.sub(partial(variable, in_headers=in_headers), item) if isinstance(item, str) else item

    result = filled(value)
    protect_settings(result)
    if missing:
        raise UsageError(f"{where} needs these environment variables. Set them: {', '.join(dict.fromkeys(missing))}.")
    return result


def find_config(paths: Sequence[Path] = (), explicit: Path | None = None) -> Config:
    """The nearest config at or above `paths`, or else at or above the working folder. Its limits take effect."""
    try:
        start = Path(os.path.commonpath([real_path(path) for path in paths]))
    except ValueError:  # No paths, or paths on different drives.
        start = Path.cwd()
    return _in_force(explicit, [start, Path.cwd()], start)


def config_for_python() -> Config:
    """Under pytest, what a scenario file beside the test would get, unless the test has moved to another folder."""
    test, here = running_test.current, Path.cwd()
    if test.file is None:
        return find_config()
    beside = real_path(test.file).parent
    return _in_force(test.config_file, [beside, here] if beside.is_relative_to(here) else [here, beside], here)


def _in_force(explicit: Path | None, starts: Sequence[Path], fallback: Path) -> Config:
    protect_environment()
    if explicit is not None:
        config = _read(config_in(real_path(explicit))) or Config(real_path(explicit).parent)
        config = replace(config, chosen=True)
    else:
        nearest = next((written for start in dict.fromkeys(starts) for written in configs_from(start)), None)
        config = _read(nearest) or Config(project_root(fallback))
    use_limits(config.limits)
    return config


def lost_always(folder: Path, config: Config) -> Path | None:
    """A config that is not in force, though it has checks for every turn of the scenarios in this folder."""
    for written in () if config.chosen else configs_from(folder):
        if written.file.parent in config.root.parents:
            break
        if written.file != config.root / config.name and written.table.get("always"):
            return written.file
    return None


def _read(written: Written | None) -> Config | None:
    if written is None:
        return None
    try:
        return _config_of(*written)
    except UsageError as error:
        raise UsageError(f"{written.file.name}: {error}") from None


def _config_of(file: Path, text: str, table: dict[str, Any]) -> Config:
    targets = table.pop("targets", {})
    if not isinstance(targets, dict) or not all(isinstance(each, dict) for each in targets.values()):
        raise UsageError('each target is a table. Write [tool.cueline.targets.NAME], then spec = "...".')
    for name, target in targets.items():
        # A line that is added at the end of the file belongs to its last table, which this run may never look at.
        if strays := [key for key in target if key in SETTING_NAMES and key not in ("options", "timeout")]:
            raise UsageError(f"'{strays[0]}' stands in the table of the target '{name}'. Move it above that table.")
    # Also of those that are never opened, as on replay.
    protect_settings(list(targets.values()))
    _register_checks(table.pop("checks", {}), file.parent)
    prices = _prices(table.pop("prices", {}))
    limits = valid_limits(with_environment(table.pop("limits", {}), "'limits'"))
    always = re.search(r"^[ \t]*always\b", text, re.M)
    location = Location(file.name, text.count("\n", 0, always.start()) + 1 if always else 1)
    values = with_environment(table, "it")
    values |= {name: file.parent / values[name] for name in RECORDING_SETTINGS if isinstance(values.get(name), str)}
    return Config(file.parent, file.name, valid_settings(values, location), targets, prices, limits)


def _prices(table: Any) -> dict[str, Price]:
    remedy = "Write [tool.cueline.prices], then NAME = { input = 2.5, output = 10 }, for a million tokens."
    if not isinstance(table, dict):
        raise UsageError(f"'prices' must be a table. {remedy}")
    prices = {}
    for name, given in table.items():
        if not isinstance(given, dict) or given.keys() != {"input", "output"}:
            raise UsageError(
                f"the price of '{name}' takes 'input' and 'output', and nothing else. {remedy} "
                "Put a name with a dot or a colon in quotes."
            )
        for key, value in with_environment(given, f"the price of '{name}'").items():
            with suppress(ValueError):
                value = float(value) if isinstance(value, str) else value
            if type(value) not in (int, float) or not 0 <= value < inf:
                raise UsageError(f"'{key}' in the price of '{name}' must be a number, 0 or more. {remedy}")
            given[key] = float(value)
        prices[name] = Price(**given)
    return prices


def _register_checks(checks: Any, root: Path) -> None:
    if not isinstance(checks, dict) or not all(isinstance(spec, str) for spec in checks.values()):
        raise UsageError('each check names its code. Write [tool.cueline.checks], then Polite = "my_checks:polite".')
    for name, spec in checks.items():
        register_lazily(name, partial(import_object, with_environment(spec, f"the check '{name}'"), root))
