"""`cueline lint`."""

import sys
from pathlib import Path

import click

from cueline.api.config import find_config
from cueline.api.suite import collect, lint
from cueline.cli.selection import config_option, notes, paths_argument, why_empty
from cueline.core.errors import UsageError
from cueline.reports.failures import explanation
from cueline.reports.screen import Screen
from cueline.reports.terminal import problem_lines
from cueline.reports.text import counted


@click.command("lint")
@paths_argument
@config_option
def command(paths: list[Path], config_file: Path | None) -> None:
    """Check scenario files without calling anything.

    Each PATH is a scenario file or a folder to search. The default is the working folder.
    """
    config = find_config(paths, config_file)
    suite = collect(paths, config)
    problems = lint(suite, config)

    screen = Screen(sys.stdout)
    for result in suite.unreadable:
        screen.show(explanation(result, config.root))
    screen.show(problem_lines(problems, config.root))
    screen.show(notes(suite, config.root))
    if not suite.entries:
        raise UsageError(f"nothing to lint: {why_empty(suite, paths)}")

    faulty = {result.file for result in suite.unreadable} | {problem.file for problem in problems}
    verdict = f"errors in {counted(len(faulty), 'file')}" if faulty else "no errors"
    screen.say(f"Read {counted(len(suite.scenarios), 'scenario')} from {counted(suite.files, 'file')}: {verdict}.")
    sys.exit(2 if faulty else 0)
