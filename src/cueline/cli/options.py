"""The options that several subcommands share."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

from cueline.model.results import Report
from cueline.project.config import Project, find_project
from cueline.reports.files import FORMATS, JUNIT_STYLES, on_github
from cueline.reports.terminal.screen import Screen
from cueline.reports.text import defused, visible
from cueline.setting_fields import SETTINGS, Setting, repeated_target_warning
from cueline.support.errors import UsageError

F = TypeVar("F", bound=Callable[..., Any])

FILE = click.Path(path_type=Path, readable=False)
"""A path that click does not check, since our own error messages also give the remedy."""

_PROFILE = "cueline.profile"


def config_option(command: F) -> F:
    """Add `--config`, whose value is for `open_project`, and `--profile`, which that reads by itself."""
    command = click.option(
        "--profile",
        metavar="NAME",
        expose_value=False,
        callback=lambda context, _parameter, name: context.meta.update({_PROFILE: name}),
        help="Lay this profile of the config over the rest of it. Default: $CUELINE_PROFILE.",
    )(command)
    return click.option(
        "--config",
        "config_file",
        metavar="FILE",
        type=click.Path(path_type=Path),
        help="Read settings from this file, not from the nearest cueline.toml or pyproject.toml.",
    )(command)


def given_profile() -> str | None:
    """The value of `--profile`."""
    return click.get_current_context().meta.get(_PROFILE)


messages_option = click.option(
    "--messages", metavar="EXPRESSION", help="Where a row has its messages, in JMESPath, such as request.messages."
)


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
    elif setting.name == "target":
        details |= {"multiple": True, "callback": lambda _context, _parameter, values: _last_target(values)}
    elif setting.flag_repeats:
        note = " May be repeated."
        details |= {"multiple": True, "callback": lambda _context, _parameter, values: values or None}
    elif setting.type in (int, float):
        details["type"] = setting.type
    return click.option(*short, long, setting.name, help=help or setting.help + note, **details)


def _last_target(given: Sequence[str]) -> str | None:
    if warning := repeated_target_warning(given):
        click.echo(f"warning: {warning}", err=True)
    return given[-1] if given else None


def open_project(paths: Sequence[Path], config_file: Path | None) -> Project:
    """Find the project, and keep it active until the subcommand ends."""
    return click.get_current_context().with_resource(find_project(paths, config_file, given_profile()).active())


def given_settings(project: Project, flags: Mapping[str, Any]) -> dict[str, Any]:
    """The settings among a subcommand's flags, validated."""
    try:
        given = {name: SETTINGS[name].from_flag(value) for name, value in flags.items() if name in SETTINGS}
    except ValueError as error:
        raise UsageError(str(error)) from None
    return project.valid_settings(given)


def report_options(command: F) -> F:
    """Adds a flag for each format, whose value arrives under the format's name, and `--junit-style`."""
    style_help = "How JUnit XML names each scenario's file. Default: jenkins."
    command = click.option("--junit-style", type=click.Choice(JUNIT_STYLES), help=style_help)(command)
    for name, format in reversed(FORMATS.items()):
        command = click.option(f"--{name}", metavar="FILE", type=FILE, help=format.help)(command)
    return command


def annotate_on_github(report: Report, project: Project, screen: Screen) -> None:
    """In GitHub Actions, marks the lines that went wrong, and adds to the job's summary."""
    if report.scenarios and on_github():
        from cueline.reports import github

        screen.verbatim(github.annotations(report, project.root))
        screen.show(github.append_summary(report))


def exit_code_after(unwritten: Iterable[str], exit_code: int) -> int:
    """Shows why reports are missing. That is an error, but it does not hide that something failed."""
    for problem in unwritten:
        click.echo(defused(f"Error: {visible(problem)}"), err=True)
        exit_code = exit_code or 3
    return exit_code
