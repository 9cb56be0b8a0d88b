"""Finds and reads a project's config: `[tool.cueline]` in pyproject.toml, or cueline.toml."""

import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Annotated, Any, Self

from msgspec import Meta

from cueline import active_project, running_test
from cueline.checks.registry import UserChecks, register_lazily
from cueline.formats.paths import project_root
from cueline.formats.settings import read_always
from cueline.model.results import Price
from cueline.model.scenario import Location
from cueline.model.settings import merged_layers, refuse_conflicts, valid_setting
from cueline.project.config_files import Written, config_in, configs_from
from cueline.project.profiles import profile_in, still_needed, take_profile
from cueline.setting_fields import SETTINGS
from cueline.support.disk import real_path
from cueline.support.errors import UsageError
from cueline.support.limits import Limits, valid_limits
from cueline.support.secrets import is_secret_name, protect, protect_environment, protect_settings
from cueline.support.validation import converted
from cueline.targets.python.importing import import_object

# A default may hold one level of braces, as in another variable.
_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)(?::-((?:[^{}]|\{[^{}]*\})*+))?\}")
_IN_QUERY = re.compile(r"://\S*[?&](?!api-version=)[^?&=\s]+=[^&\s]*$")
_GIVEN = Location("<settings>", 1)
_MAY_HOLD_SECRETS = {
    name for name, each in SETTINGS.items() if each.kind in ("spec", "specs") or each.merge == "by_key"
}
_Amount = Annotated[float, Meta(ge=0, le=sys.float_info.max)]


@dataclass(frozen=True, slots=True)
class Project:
    """A project's folder, and what its config says. Its limits and checks apply inside `with project.active()`."""

    root: Path
    """Scenario ids, and paths in the config, are relative to this folder."""
    name: str = "the config"
    """The name of the config's file, for messages."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    targets: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """As written: `${ENV}` is filled in only for a target that is used, so the others need no key."""
    prices: Mapping[str, Price] = field(default_factory=dict)
    limits: Limits = field(default_factory=Limits)
    checks: UserChecks = field(default_factory=dict)
    chosen: bool = False
    """Whether the user named the config's file."""
    profile: str = ""
    """The name of the profile that is merged into the settings and tables, if any."""

    @contextmanager
    def active(self) -> Iterator[Self]:
        """Apply the limits and checks in this block and in the tasks that it starts. Other threads are not affected."""
        outer = active_project.variable.get()
        active_project.variable.set(self)
        try:
            yield self
        finally:
            # Not `reset`, which raises if an unfinished coroutine is closed from another context.
            if active_project.variable.get() is self:
                active_project.variable.set(outer)

    def valid_settings(self, values: Mapping[str, Any], location: Location = _GIVEN) -> dict[str, Any]:
        """Validate one layer of settings, which may name this project's checks. `None` means not set."""
        given = {name: value for name, value in values.items() if value is not None}
        protect_settings([value for name, value in given.items() if name in _MAY_HOLD_SECRETS])
        layer = {name: valid_setting(name, value) for name, value in given.items()}
        refuse_conflicts(layer)
        with self.active():
            checks = [name for name in layer if SETTINGS[name].kind == "checks"]
            return layer | {name: read_always(layer[name], location, name) for name in checks}

    def is_strict(self, *layers: Mapping[str, Any]) -> bool:
        """Whether `strict` is on, after these layers of settings that are not yet validated, weakest first."""
        given = [layer["strict"] for layer in (self.settings, *layers) if layer.get("strict") is not None]
        return bool(given) and valid_setting("strict", given[-1])


def with_environment(value: Any, where: str, variables: Mapping[str, str] = os.environ) -> Any:
    """The value with each `${NAME}` and `${NAME:-default}` filled in. `where` names its place in an error."""
    missing: list[str] = []

    def variable(match: re.Match[str], in_headers: bool) -> str:
        # As in a shell, an empty variable takes the default too. CI servers set an undefined one to that.
        if match[2] is not None and not variables.get(match[1]):
            return str(filled(match[2], in_headers))
        if match[1] not in variables:
            missing.append(match[1])
        # A variable in a header or in a URL's query counts as a secret, whatever its name.
        elif in_headers or is_secret_name(match[1]) or _IN_QUERY.search(match.string, 0, match.start()):
            protect(variables[match[1]])
        return variables.get(match[1], "")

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


def find_project(paths: Sequence[Path] = (), explicit: Path | None = None, profile: str | None = None) -> Project:
    """The project of the `explicit` config, or of the nearest one at or above `paths`, or else the working folder.

    If `profile` is `None`, `CUELINE_PROFILE` names it. An empty name stands for no profile.
    """
    try:
        start = Path(os.path.commonpath([real_path(path) for path in paths]))
    except ValueError:  # No paths, or paths on different drives.
        start = Path.cwd()
    return _nearest(explicit, [start, Path.cwd()], start, profile)


def project_for_python(profile: str | None = None) -> Project:
    """The project for a call from Python. Under pytest the search starts at the test, unless it changed folder."""
    test, here = running_test.current, Path.cwd()
    if test.file is None:
        return find_project(profile=profile)
    beside = real_path(test.file).parent
    starts = [beside, here] if beside.is_relative_to(here) else [here, beside]
    return _nearest(test.config_file, starts, here, test.profile if profile is None else profile)


@lru_cache(maxsize=1)
def _default_project(folder: str, test: object) -> Project | None:
    """The arguments are the cache's key. A broken config is reported by the calls that need its settings."""
    with suppress(UsageError):
        return project_for_python()
    return None


def _find_default() -> Project | None:
    try:
        return _default_project(os.getcwd(), running_test.current)  # noqa: PTH109
    except OSError:  # The working folder was deleted.
        return None


active_project.find_default = _find_default


def _nearest(explicit: Path | None, starts: Sequence[Path], fallback: Path, profile: str | None) -> Project:
    protect_environment()
    profile = os.environ.get("CUELINE_PROFILE", "") if profile is None else profile
    if not isinstance(profile, str):
        raise UsageError(f"'profile' must be the name of a profile in the config, not {profile!r}.")
    if explicit is not None:
        project = _read(config_in(real_path(explicit)), profile) or Project(real_path(explicit).parent)
    else:
        nearest = next((written for start in dict.fromkeys(starts) for written in configs_from(start)), None)
        project = _read(nearest, profile) or Project(project_root(fallback))
    if project.profile != profile:
        raise UsageError(
            f"there is no profile '{profile}', since no config was found. Write [tool.cueline.profiles.{profile}] "
            "in pyproject.toml, or leave out --profile and CUELINE_PROFILE."
        )
    return replace(project, chosen=True) if explicit else project


def lost_always(folder: Path, project: Project) -> Path | None:
    """Another config for this folder that has `always` or `at_end`. Those would not run, which is an error."""
    for written in () if project.chosen else configs_from(folder):
        if written.file.parent in project.root.parents:
            break
        layers = (written.table, profile_in(written.table, project.profile))
        has_checks = any(layer.get(name) for layer in layers for name in ("always", "at_end"))
        if written.file != project.root / project.name and has_checks:
            return written.file
    return None


def _read(written: Written | None, profile: str) -> Project | None:
    if written is None:
        return None
    try:
        return _project_of(*written, profile)
    except UsageError as error:
        raise UsageError(f"{written.file.name}: {error}") from None


def _project_of(file: Path, text: str, table: dict[str, Any], profile: str) -> Project:
    layer = take_profile(table, profile)
    project = Project(
        file.parent,
        file.name,
        targets=_targets(table.pop("targets", {})),
        checks=_checks(table.pop("checks", {}), file.parent),
        prices=_prices(table.pop("prices", {})),
        limits=valid_limits(with_environment(table.pop("limits", {}), "'limits'")),
        profile=profile,
    )
    settings = _settings(still_needed(table, layer), project, text)
    if layer:
        header = re.search(rf"""^.*\bprofiles\.["']?{re.escape(profile)}(?![\w-])""", text, re.M)
        try:
            settings = merged_layers(settings, _settings(layer, project, text, header.start() if header else 0))
        except UsageError as error:
            raise UsageError(f"in the profile '{profile}': {error}") from None
    return replace(project, settings=settings)


def _settings(table: dict[str, Any], project: Project, text: str, start: int = 0) -> dict[str, Any]:
    """Validate the settings of one table, which begins at `start` in the config's text."""
    settings: dict[str, Any] = {}
    for name, value in with_environment(table, "it").items():
        if name in SETTINGS and SETTINGS[name].is_path and isinstance(value, str):
            value = project.root / value
        found = re.compile(rf"^[ \t]*{re.escape(name)}\b", re.M).search(text, start)
        line = text.count("\n", 0, found.start()) + 1 if found else 1
        settings |= project.valid_settings({name: value}, Location(project.name, line))
    refuse_conflicts(settings)
    return settings


def _targets(table: Any) -> dict[str, dict[str, Any]]:
    problem = 'each target is a table. Write [tool.cueline.targets.NAME], then spec = "...".'
    targets: dict[str, dict[str, Any]] = converted(table, dict[str, dict[str, Any]], problem)
    for name, target in targets.items():
        # In TOML, a setting that is added at the end of the file goes into the last table, where it would be ignored.
        if strays := [key for key in target if key in SETTINGS and key not in ("options", "timeout", "user")]:
            raise UsageError(f"'{strays[0]}' stands in the table of the target '{name}'. Move it above that table.")
    # Done here, since some targets are never opened, for example on replay.
    protect_settings(list(targets.values()))
    return targets


def _checks(table: Any, root: Path) -> UserChecks:
    problem = 'each check names its code. Write [tool.cueline.checks], then Polite = "my_checks:polite".'
    checks: UserChecks = {}
    for name, spec in converted(table, dict[str, str], problem).items():
        register_lazily(name, partial(import_object, with_environment(spec, f"the check '{name}'"), root), checks)
    return checks


def _prices(table: Any) -> dict[str, Price]:
    remedy = "Write [tool.cueline.prices], then NAME = { input = 2.5, output = 10 }, for a million tokens."
    prices = {}
    for name, given in converted(table, dict, f"'prices' must be a table. {remedy}").items():
        place = f"the price of '{name}'"
        if not isinstance(given, dict) or given.keys() != {"input", "output"}:
            raise UsageError(
                f"{place} takes 'input' and 'output', and nothing else. {remedy} "
                "Put a name with a dot or a colon in quotes."
            )
        amounts = {
            key: converted(value, _Amount, f"'{key}' in {place} must be a number, 0 or more. {remedy}")
            for key, value in with_environment(given, place).items()
        }
        prices[name] = Price(**amounts)
    return prices
