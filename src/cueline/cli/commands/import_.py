"""`cueline import`."""

import sys
from collections.abc import Sequence
from pathlib import Path

import click

from cueline.api.importing import Imported, Importer
from cueline.cli.options import FILE, config_option, messages_option, open_project
from cueline.reports.lines import Span, line
from cueline.reports.terminal.screen import Screen
from cueline.reports.text import counted, one_line
from cueline.support.errors import UsageError
from cueline.support.secrets import redact


@click.command("import")
@click.argument("files", nargs=-1, required=True, type=FILE, metavar="FILE...")
@click.option("--to", "folder", metavar="DIR", required=True, type=FILE, help="The folder for the scenario files.")
@click.option("--id", "ids", metavar="ID", multiple=True, help="Only the conversation with this id. May be repeated.")
@messages_option
@config_option
def command(
    files: Sequence[Path], folder: Path, ids: Sequence[str], messages: str | None, config_file: Path | None
) -> None:
    """Turn logs, or Google ADK's eval sets and test files, into Markdown scenarios.

    Each conversation becomes one new file. It exits with 3 if some could not be imported, and with 2 if none could.
    """
    open_project([folder], config_file)
    importer, screen = Importer(folder, ids, messages), Screen(sys.stdout)
    written = failed = 0
    for each in importer.run(files):
        if isinstance(each, Imported):
            written += 1
            screen.say(one_line(f"Wrote {each.path} from {each.source}"))
            screen.show(line(Span("  left out: ", "yellow"), one_line(redact(what))) for what in each.left_out)
        else:
            failed += 1
            screen.show([line(Span("error: ", "red"), one_line(str(each)))])
    screen.say(f"Imported {counted(written, 'conversation')}" + (f", {counted(failed, 'error')}." if failed else "."))
    if importer.missing_ids:
        listed = ", ".join(f"'{id}'" for id in importer.missing_ids)
        raise UsageError(f"no conversation has the id {listed}. For a row with no id, write one such as 'line 3'.")
    sys.exit(2 if importer.unreadable_files or not written else 3 if failed else 0)
