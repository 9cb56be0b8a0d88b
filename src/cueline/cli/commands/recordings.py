"""`cueline recordings`."""

import sys
from pathlib import Path

import click

from cueline.api.recording_keys import stale_recordings
from cueline.cli.options import config_option, open_project
from cueline.reports.terminal.screen import Screen
from cueline.reports.text import counted, one_line
from cueline.support.errors import TargetError, UsageError


@click.command("recordings")
@click.argument("folder", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--prune", is_flag=True, help="Delete them.")
@config_option
def command(folder: Path, prune: bool, config_file: Path | None) -> None:
    """List the recordings whose scenario is gone."""
    screen = Screen(sys.stdout)
    try:
        stale = list(stale_recordings(folder, open_project([folder], config_file)))
        for path, id in stale:
            screen.say(f"{path}: {one_line(id)}")
            if prune:
                path.unlink()
    except (TargetError, OSError) as error:
        raise UsageError(str(error)) from None
    advice = " Delete them with --prune." if stale and not prune else ""
    screen.say(f"{'Deleted' if prune else 'Found'} {counted(len(stale), 'stale recording')}.{advice}")
