"""The command line that plays again just what did not pass."""

import os
import shlex
import subprocess
import sys
from collections.abc import Iterator
from contextlib import chdir, suppress
from pathlib import Path

import click

from cueline.cli.options import given_profile
from cueline.model.results import Report
from cueline.model.settings import SETTING_NAMES
from cueline.project.config import Project, find_project
from cueline.reports.findings import went_wrong
from cueline.reports.lines import BLANK, Line, Span, line
from cueline.reports.text import defused, one_line, shown_path
from cueline.support.errors import UsageError
from cueline.support.secrets import redact

# About the longest command that cmd.exe accepts.
_LONGEST = 8000


def rerun_lines(report: Report, project: Project, folder: Path, *, whole_files: bool) -> list[Line]:
    """`folder` is where the command started. `whole_files` says that the report has every scenario of its files."""
    if not (failures := list(filter(went_wrong, report.scenarios))):
        return []
    with chdir(folder):
        paths = {result.file: _not_a_flag(shown_path(result.file, project.root)) for result in failures}
        config_flag = _config_flag(project, [Path(path) for path in paths.values()])
    if config_flag is None:
        return []
    mixed = {result.file for result in report.scenarios if not went_wrong(result)}
    selectors = dict.fromkeys(
        paths[result.file]
        if result.unreadable or (whole_files and result.file not in mixed)
        else paths[result.file] + result.id.removeprefix(result.file)
        for result in failures
    )
    words = [*_program(), "run", *selectors, *config_flag, *_setting_flags()]
    command = " ".join(shell_word(redact(word)) for word in words)
    if len(command) > _LONGEST:
        return [line(f"To rerun one of these, name it: {shell_word(next(iter(selectors)))}"), BLANK]
    return [line(Span("Rerun what did not pass:", "bold")), line("  ", Span(command, "cyan")), BLANK]


def _program() -> list[str]:
    """A user who ran `python -m cueline` may not have the `cueline` script on their PATH."""
    return [sys.orig_argv[0], "-m", "cueline"] if Path(sys.argv[0]).name == "__main__.py" else ["cueline"]


def _not_a_flag(path: str) -> str:
    return f".{os.sep}{path}" if path.startswith("-") else path


def _config_flag(project: Project, paths: list[Path]) -> list[str] | None:
    """The config is looked for from the paths, so fewer paths may find another. `None` if no flag can prevent that."""
    if given := click.get_current_context().params["config_file"]:
        return ["--config", str(given)]
    with suppress(UsageError):
        found = find_project(paths, profile=project.profile)
        if (found.root, found.name) == (project.root, project.name):
            return []
    return ["--config", shown_path(project.name, project.root)] if (project.root / project.name).is_file() else None


def _setting_flags() -> Iterator[str]:
    """The flags for settings. Report files are left out, since a partial run must not overwrite them."""
    context = click.get_current_context()
    if (profile := given_profile()) is not None:
        yield from ("--profile", profile)
    for option in context.command.params:
        if option.name in SETTING_NAMES and (value := context.params[option.name]) is not None:
            if isinstance(value, bool):
                yield (option.opts if value else option.secondary_opts)[-1]
            else:
                for each in value if isinstance(value, tuple) else [value]:
                    yield from (option.opts[-1], str(each))


def shell_word(word: str) -> str:
    """The word, quoted for the user's shell."""
    if os.name == "nt":
        quoted = subprocess.list2cmdline([word])
        return f'"{quoted}"' if quoted == word and set(word) & set("&|<>^()[]{};,'`$#@") else quoted
    encoding = sys.stdout.encoding or "utf-8"
    if defused(one_line(word)).encode(encoding, "backslashreplace").decode(encoding) == word and "\t" not in word:
        return shlex.quote(word)
    # The terminal output would escape some characters, so use escapes that the shell understands.
    characters = map(chr, os.fsencode(word))
    return "$'" + "".join(c if " " <= c <= "~" and c not in "\\'#!" else f"\\x{ord(c):02x}" for c in characters) + "'"
