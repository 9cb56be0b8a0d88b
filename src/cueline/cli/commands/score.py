"""`cueline score`."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from cueline.api.scoring import SCORE_SETTINGS, Scorer
from cueline.checks.registry import find_check
from cueline.cli.options import (
    FILE,
    annotate_on_github,
    config_option,
    exit_code_after,
    given_settings,
    messages_option,
    open_project,
    report_options,
    setting_options,
)
from cueline.formats.logs.values import size_of
from cueline.model.scenario import Location
from cueline.reports.files import report_files, write_reports
from cueline.reports.terminal.progress import RowProgress
from cueline.reports.terminal.report import report_lines
from cueline.reports.terminal.screen import Screen
from cueline.setting_fields import SETTINGS
from cueline.support.errors import UsageError

_FLAGS = [name for name, each in SETTINGS.items() if each.flag and name in SCORE_SETTINGS]


@click.command("score")
@click.argument("logs", nargs=-1, required=True, type=FILE, metavar="LOG...")
@click.option(
    "--always",
    metavar="CHECK",
    multiple=True,
    help="""A check for every turn, such as 'Not Contains: secret' or '["NotEmpty"]'. May be repeated.""",
)
@click.option("--at-end", metavar="CHECK", multiple=True, help="A check for each whole conversation. May be repeated.")
@messages_option
@setting_options(*_FLAGS)
@click.option("--shard", metavar="I/N", help="Check the Ith of N even parts of the conversations.")
@click.option(
    "--passed-text/--no-passed-text",
    default=True,
    help="Keep the text of conversations that passed in the results. Turn it off for a large log.",
)
@config_option
@report_options
def command(logs: Sequence[Path], messages: str | None, shard: str | None, passed_text: bool, **flags: Any) -> None:
    """Check conversations that already took place. No agent is called.

    Each LOG is JSON Lines, which may be gzipped, or a JSON list, with one conversation in each row.
    """
    files = report_files(flags, [path for path in logs if size_of(path)], "is a log")
    project = open_project(logs, flags["config_file"])
    checks = [
        project.valid_settings({name: [_read_check(text)]}, Location(f"<{name}>", number))
        for name in ("always", "at_end")
        for number, text in enumerate(flags.pop(name), 1)
    ]
    layers = (given_settings(project, flags), *checks)
    scorer = Scorer(project, *layers, messages=messages, shard=shard, passed_text=passed_text)

    screen = Screen(sys.stdout)
    with RowProgress(screen, sum(map(size_of, logs))) as progress:
        report = scorer.score_blocking(logs, progress.start, progress.count_row)
    if report.scenarios:
        screen.show(report_lines(report, project.root))
    exit_code = exit_code_after(write_reports(report, files, flags["junit_style"]), report.exit_code)
    if not report.scenarios:
        raise UsageError(f"nothing to score: shard {shard} has no conversation. Use fewer shards.")
    annotate_on_github(report, project, screen)
    sys.exit(exit_code)


def _read_check(text: str) -> Any:
    """`Name`, `Name: operand`, or a rule in JSON."""
    if text.lstrip().startswith(("[", "{")):
        return _json(text)
    name, colon, operand = (part.strip() for part in text.partition(":"))
    if not colon:
        return [name]
    try:
        takes_json = find_check(name).body in ("json", "tool", "tools")
    except ValueError as error:
        raise UsageError(str(error)) from None
    return [name, _json(operand) if takes_json and operand.startswith(("[", "{")) else operand]


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        example = """'Not Contains: secret' or '["Not Contains", "secret"]'"""
        raise UsageError(f"{text} is not valid JSON. Write a check such as {example}.") from None
