"""The `cueline` command. Each subcommand is the `command` of its module in `commands`, imported when it is used."""

from importlib import import_module
from keyword import iskeyword
from typing import Any

import click

from cueline.cli.encoding import restart_in_utf8_mode
from cueline.cli.garbage_collection import making_lasting_objects
from cueline.reports.text import defused, visible
from cueline.support.calling.signals import terminated_as_by_ctrl_c
from cueline.support.errors import ScenarioError, UsageError
from cueline.support.secrets import redact

_COMMANDS = (
    "run",
    "score",
    "import",
    "lint",
    "audit",
    "report",
    "compare",
    "trend",
    "recordings",
    "calibrate",
    "review",
    "init",
    "chat",
    "pin",
    "demo",
    "schema",
)


class _Cueline(click.Group):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        restart_in_utf8_mode()
        return super().__call__(*args, **kwargs)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        with making_lasting_objects():
            module = f"{cmd_name}_" if iskeyword(cmd_name) else cmd_name
            command: click.Command = import_module(f"cueline.cli.commands.{module}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with terminated_as_by_ctrl_c():
                return super().invoke(ctx)
        except (UsageError, ScenarioError) as error:
            click.echo(defused(f"Error: {visible(redact(str(error)))}"), err=True)
            ctx.exit(2)
        except KeyboardInterrupt:
            # click would exit with 1, which says that the agent was wrong.
            click.echo("Interrupted.", err=True)
            ctx.exit(3)


@click.group(cls=_Cueline, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="cueline", prog_name="cueline", message="%(prog)s %(version)s")
def main() -> None:
    """Test chat agents against the conversations you expect.

    \b
    Exit codes:
      0  all passed or were skipped, and at least one passed
      1  something failed
      2  wrong usage, an unreadable scenario file, or nothing to run
      3  no failure, but an error or an unsure judge
    """
