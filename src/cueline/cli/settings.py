"""The flags for settings, and the project that they apply to."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

from cueline.project.config import Project, find_project
from cueline.setting_fields import SETTINGS, Setting

F = TypeVar("F", bound=Callable[..., Any])


def setting_options(*names: str, **own_help: str) -> Callable[[F], F]:
    """Add the flags of these settings, or of all. A keyword adds a setting's flag with another help text."""

    def add(command: F) -> F:
        for name in reversed([*own_help, *names] or [name for name, each in SETTINGS.items() if each.flag]):
            command = _option(SETTINGS[name], own_help.get(name))(command)
        return command

    return add


def _option(setting: Setting, help: str | None) -> Callable[[F], F]:
    # A flag that is left out gives `None`, so that it does not replace the value from a scenario or the config.
    *short, long = setting.flag_names
    details: dict[str, Any] = {"metavar": setting.metavar}
    default = setting.default
    note = f" Default: {'on' if default is True else default}." if default else ""
    if setting.type is bool:
        long, details = f"{long}/--no-{long.removeprefix('--')}", {"default": None}
    elif setting.choices:
        details = {"type": click.Choice(setting.choices)}
    elif setting.is_list:
        note = " May be repeated."
        details |= {"multiple": True, "callback": lambda _context, _parameter, values: values or None}
    elif setting.type in (int, float):
        details["type"] = setting.type
    return click.option(*short, long, setting.name, help=help or setting.help + note, **details)


def open_project(paths: Sequence[Path], config_file: Path | None) -> Project:
    """Find the project, and keep it active until the subcommand ends."""
    return click.get_current_context().with_resource(find_project(paths, config_file).active())
