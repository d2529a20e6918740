import tomllib
from pathlib import Path

import jsonschema
import pytest

from tests.support.project import PATHS, PYTEST, landing

PUBLISHED = Path(__file__).parents[3] / "docs" / "landing.schema.json"


def test_the_published_schema_is_current():
    assert landing("schema").out == PUBLISHED.read_text(), (
        "Run: landing schema > docs/landing.schema.json"
    )


def test_the_schema_accepts_a_policy():
    deploy = '[deploy]\ncommand = "serve"\nready = { notify = true }\n'
    jsonschema.validate(tomllib.loads(PATHS + PYTEST + deploy), landing("schema", "--json").json)


@pytest.mark.parametrize(
    "mistake",
    ["[path]", "[[checks]]\nname = 'a'", PYTEST + "tiers = [4]", "[deploy]\nprobation = -1"],
)
def test_the_schema_marks_a_mistake(mistake):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(tomllib.loads(mistake), landing("schema").json)
