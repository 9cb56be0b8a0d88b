"""`cueline schema`."""

import click

from cueline.formats.steps.schema import schema_text


@click.command("schema")
def command() -> None:
    """Print the JSON Schema of YAML and JSON scenarios, for editors."""
    click.echo(schema_text(), nl=False)
