"""`landing schema`."""

import json

import click
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from landing.entrypoints.terminal import json_option
from landing.policy.tables import POLICY_FILE, Policy


class _ForToml(GenerateJsonSchema):
    """TOML has no null: a key without a value is left out."""

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        described = super().default_schema(schema)
        return {key: value for key, value in described.items() if value is not None}

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


@click.command()
@json_option
def schema(as_json: bool) -> None:
    """Print the JSON Schema of landing.toml, for an editor. It needs no lane."""
    described = Policy.model_json_schema(schema_generator=_ForToml)
    document = {"$schema": _ForToml.schema_dialect, **described, "title": POLICY_FILE}
    click.echo(json.dumps(document, indent=None if as_json else 2))
