"""`landing schema`."""

import json

import click

from landing.entrypoints.terminal import json_option
from landing.policy.json_schema import policy_schema


@click.command()
@json_option
def schema(as_json: bool) -> None:
    """Print the JSON Schema of landing.toml, for an editor. It needs no lane."""
    click.echo(json.dumps(policy_schema(), indent=None if as_json else 2))
