"""Runner settings that leave out tests within a file. Which files are collected is not read here:
the selector is asked, so such a setting is judged by its effect."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from affected_tests.documents import table
from affected_tests.languages.python.discovery import CONFIG_FILES, Config, pytest_options
from affected_tests.paths import name_of
from landing.guards.readers.python import Naming
from landing.guards.readers.syntax import Syntax, around, children
from landing.guards.rules.suites import Filters

_PYTEST_OPTIONS = ("-k", "-m", "--deselect", "-o", "--override-ini", "-c", "--config-file")
_PYTEST_SWITCHES = {
    *("--co", "--collect-only", "--collectonly", "--setup-only", "--setup-plan", "--fixtures"),
    *("--lf", "--last-failed", "--sw", "--stepwise", "--sw-skip", "--stepwise-skip", "--testmon"),
}
# These decide what is collected, or what counts as a failure.
_HOOKS = re.compile(
    rb"\bpytest_(?:collection(?:_modifyitems|_finish)?|ignore_collect|pycollect_\w+|itemcollected"
    rb"|collect_directory|make_collect_report|pyfunc_call|cmdline_main|load_initial_conftests"
    rb"|runtest(?:loop|_protocol|_call|_makereport))\b|\bcollect_ignore(?:_glob)?\b"
)
_PLAIN_IGNORE_LIST = re.compile(r'collect_ignore\w* = \[(?: "[^"]*")* \]')
_OPTION_HOOKS = re.compile(rb"\b(?:markexpr|keyword|deselect|collectonly|exitstatus)(?= *\+?=[^=])")
_SCRIPT_KEYS = re.compile(
    rb"\b(?:testNamePattern|tagsFilter|shard|changed|related|onlyChanged|onlyFailures|filter"
    rb"|testRunner|testResultsProcessor|modulePathIgnorePatterns"
    rb"|dangerouslyIgnoreUnhandledErrors|(?P<files>exclude|include|testPathIgnorePatterns"
    rb"|testMatch|testRegex))\b"
)
_DEFAULTS = re.compile(r"configDefaults|default(?:Ex|In)clude|defaults")
_RUNNER = re.compile(r"\b(?:vitest|jest|pytest|(?:bun|node --) ?test)\b")
_SCRIPT_OPTIONS = re.compile(
    r"(?<!\S)(?:-t|--(?:testNamePattern|testPath\w+|exclude|shard|project|dir))[ =]\S+"
    r"|--(?:changed\w*|onlyChanged|onlyFailures)|\|\|.*"
)


def filters(path: str, content: bytes) -> Filters:
    name = name_of(path)
    if name == "conftest.py":
        return _conftest(Syntax(path, content))
    if name in CONFIG_FILES:
        return _pytest(_config(path, content))
    if name == "package.json":
        return _package(content)
    return _script_config(path, content)


def of_commands(commands: Sequence[str]) -> Filters:
    """For the checks' own commands, which may leave out tests by a mark too."""
    return Filters(labels=_pytest(Config("", {"addopts": " ".join(commands)})).labels)


def naming(settings: Mapping[str, bytes]) -> Naming:
    configs = [_config(*each) for each in settings.items() if name_of(each[0]) in CONFIG_FILES]
    return Naming(
        functions=["test", *(v for c in configs for v in c.values("python_functions"))],
        classes=["Test", *(v for c in configs for v in c.values("python_classes"))],
    )


def _config(path: str, content: bytes) -> Config:
    text = content.decode("utf-8-sig", errors="replace")
    return Config("", pytest_options(name_of(path), text) or {})


def _pytest(config: Config) -> Filters:
    given = config.values("addopts")
    narrowing = {f"{o} {value}" for o in _PYTEST_OPTIONS for value in config.arguments(o)}
    narrowing |= _PYTEST_SWITCHES.intersection(given)
    narrowing |= {f"-p no:{name}" for name in ("python", "unittest")} & {
        f"-p {value}" for value in config.arguments("-p")
    }
    for key, default in (("python_functions", "test"), ("python_classes", "Test")):
        patterns = config.values(key, [default])
        if not {default, f"{default}*", f"{default}_", f"{default}_*"}.intersection(patterns):
            narrowing.add(f"{key} = {' '.join(patterns)}")
    widening = {word for word in given if word.startswith(("--doctest-modules", "--doctest-glob"))}
    expressions = " ".join([*config.arguments("-m"), *config.arguments("-k")])
    return Filters(frozenset(narrowing), frozenset(widening), _words([expressions]))


def _conftest(syntax: Syntax) -> Filters:
    found = set()
    for pattern in (_HOOKS, _OPTION_HOOKS):
        for word in syntax.find(pattern, syntax.root):
            statement = [word, *around(word, syntax.root)][-1]
            if not _PLAIN_IGNORE_LIST.fullmatch(said := syntax.spelled(statement)):
                found.add(f"{syntax.text(word)}\n{said}")
    # A hook that runs before each test commonly skips it by a mark.
    setups = syntax.find(re.compile(rb"\bpytest_runtest_setup\b"), syntax.root)
    hooks = [*found, *(syntax.spelled(word.parent) for word in setups)]
    return Filters(frozenset(found), labels=_words(hooks) - {"skip", "parametrize", "asyncio"})


def _package(content: bytes) -> Filters:
    document: object = None
    with suppress(ValueError, RecursionError):
        document = json.loads(content.decode("utf-8-sig", errors="replace"))
    script = str(table(document, "scripts").get("test", ""))
    narrowing = {f"{option} in the test script" for option in _SCRIPT_OPTIONS.findall(script)}
    narrowing |= _script_config("jest.json", json.dumps(table(document, "jest")).encode()).narrowing
    if script and not _RUNNER.search(script) and not re.search(r"\b(?:run|test)\b", script):
        narrowing.add("a test script that starts no runner")
    return Filters(frozenset(narrowing))


def _script_config(path: str, content: bytes) -> Filters:
    syntax = Syntax(path, b"(%b)" % content if path.endswith(".json") else content)
    return Filters(frozenset(_narrowing_pairs(syntax, name_of(path).startswith("jest"))))


def _narrowing_pairs(syntax: Syntax, is_jest: bool) -> Iterator[str]:
    for match in _SCRIPT_KEYS.finditer(syntax.source):
        word = syntax.root.descendant_for_byte_range(*match.span())
        pairs = [each for each in around(word or syntax.root) if each.type == "pair"]
        keys = [syntax.field(pair, "key").strip("'\"") for pair in pairs]
        if keys[:1] != [match[0].decode()] or not (is_jest or keys[1:2] == ["test"]):
            continue
        value = children(pairs[0])[-1]
        for item in children(value) if value.type == "array" else [value]:
            said = syntax.spelled(item)
            # The selector follows a plain pattern, unless it is one project's exclusion.
            is_plain = item.type == "string" and not ("projects" in keys and "exclude" in keys)
            if said != "false" and not (match["files"] and (is_plain or _DEFAULTS.search(said))):
                yield f"{keys[0]}: {said}"


def _words(texts: Iterable[str]) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", " ".join(texts)))
