"""What every language in the registry must do. A new language adds its sample here."""

import random
from collections.abc import Callable
from dataclasses import dataclass

import pytest

from affected_tests import Settings
from affected_tests.languages import LANGUAGES
from tests.affected_tests.support import selection, selector


@dataclass(frozen=True)
class Sample:
    module: Callable[[str], str]
    test: Callable[[str], str]
    imports: Callable[[str], str]
    """A line that imports a module, from a module or a test."""
    loads_unknown: str
    reads: Callable[[str], str]
    manifest: str


SAMPLES = {
    "python": Sample(
        module="src/{}.py".format,
        test="tests/test_{}.py".format,
        imports="import {}\n".format,
        loads_unknown="import_module(input())\n",
        reads="open('{}')\n".format,
        manifest="pyproject.toml",
    ),
    "typescript": Sample(
        module="src/{}.ts".format,
        test="tests/{}.test.ts".format,
        imports="import '../src/{}';\n".format,
        loads_unknown="import(prompt());\n",
        reads="readFileSync('{}');\n".format,
        manifest="package.json",
    ),
}


@pytest.fixture(params=LANGUAGES, ids=lambda language: language.name)
def language(request):
    return request.param


@pytest.fixture
def sample(language):
    return SAMPLES[language.name]


@pytest.fixture
def files(sample):
    return {
        sample.module("tax"): "",
        sample.module("cart"): sample.imports("tax"),
        sample.module("other"): "",
        sample.test("cart"): sample.imports("cart"),
        sample.test("other"): sample.imports("other"),
    }


@pytest.mark.parametrize("content", ["edited\n", "((( '\"", b"\xff\0", None])
def test_any_change_reaches_tests_through_other_modules(sample, files, content):
    chain = (sample.module("tax"), sample.module("cart"), sample.test("cart"))

    assert selection(files, {chain[0]: content}).why == {chain[-1]: chain}


def test_each_runner_finds_the_tests(language, sample, files):
    for runner in language.runners:
        found = selector(files).tests(Settings(runner=runner))
        assert found == (sample.test("cart"), sample.test("other"))


def test_a_changed_test_selects_itself_and_a_deleted_one_nothing(sample, files):
    assert selection(files, sample.test("cart")).tests == (sample.test("cart"),)
    assert selection(files, {sample.test("cart"): None}).tests == ()


@pytest.mark.parametrize(
    "spoil",
    [
        lambda line: "\ufeff" + line.replace("\n", "\r\n"),
        lambda line: "@ ) ] ? !\n" + line + "f((",
        lambda line: "x = " + "[" * 30_000 + "__file__, __dirname" + "]" * 30_000 + "\n" + line,
        lambda line: "x = __file__ + __dirname" + " + 'a'" * 5_000 + "\n" + line,
        lambda line: "a=f('b',__file__);" * 120_000 + line,
        lambda line: '"' + '\\"' * 100_000 + "\n" + line,
    ],
    ids=["bom and crlf", "broken", "deep", "long expression", "huge and minified", "open string"],
)
def test_odd_source_loses_no_edge(sample, files, spoil):
    files[sample.module("cart")] = spoil(sample.imports("tax"))

    assert sample.test("cart") in selection(files, sample.module("tax")).tests


def test_a_long_cycle_is_followed(sample, files):
    length = 1500
    for number in range(length):
        files[sample.module(f"m{number}")] = sample.imports(f"m{(number + 1) % length}")
    files[sample.test("ring")] = sample.imports("m1")

    assert len(selection(files, sample.module("m0")).why[sample.test("ring")]) == length + 1


def test_the_unknown_is_not_taken_for_nothing(sample, files):
    files[sample.module("tax")] = sample.loads_unknown

    found = selection(files, {sample.module("plugin"): ""})

    assert found.tests == (sample.test("cart"),)
    assert sample.module("tax") in found.reason


def test_an_asset_reaches_the_tests_of_its_reader(sample, files):
    files[sample.module("tax")] = sample.reads("data/rates.csv")

    assert selection(files, {"data/rates.csv": ""}).tests == (sample.test("cart"),)


def test_its_manifest_is_a_foundation(sample, files):
    assert selection(files, {sample.manifest: ""}).all


def test_scrambled_source_never_raises(language, sample, files):
    pieces = [
        *("import ", "from ", "require", "import_module", "glob", "join", "files", "dirname"),
        *("__file__", "__dirname", "__name__", "import.meta.url", "new URL", "x", "x = ", "*"),
        *("..", ".parent", "'{}'", "'%s'", "''", "f'", "${", "'*/'", "'./'", ".format", "é"),
        *"((()))[]{}'\"`.,/+%\\\n\n\0",
    ]
    choose = random.Random(1).choices
    for number in range(1500):
        suffix = language.suffixes[number % len(language.suffixes)]
        files[f"tests/noise/n{number}{suffix}"] = "".join(choose(pieces, k=25))

    assert sample.test("cart") in selection(files, sample.module("tax")).tests
