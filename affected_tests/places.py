"""What a path's name alone says about it."""

import re
from functools import lru_cache

from affected_tests.paths import name_of, parent, suffix_of

_TEST_FOLDER = re.compile(
    r"(?:.*?/)??(?:(?:unit_?|integration_)?tests?|__tests__|specs?|e2e|testdata)/", re.S
)
_TEST_SUPPORT = re.compile(r"(?:^|/)(?:conftest\.py|test_[^/]*)$|[._](?:test|spec)\.\w+$")
_SIDE_FOLDER = re.compile(r"(?:docs?|examples?|samples?|bench\w*|scripts|\.\w+)/")
_FRAMEWORK_FOLDER = re.compile(r"(?:^|/)(?:templates|static|locales?|translations|public)/")
_PAPERWORK = re.compile(
    r"(?:docs?|\.github|\.gitlab|\.circleci|\.vscode|\.idea|\.devcontainer)/.*"
    r"|(?:readme|licen[cs]e|copying|notice|change(?:s|log)|history|news|authors|contribut\w+"
    r"|code_of_conduct|security|codeowners|install)(?:\.(?:md|rst|txt))?"
    r"|\.(?:gitignore|editorconfig|mailmap|pre-commit-config\.yaml|readthedocs\.ya?ml)",
    re.IGNORECASE | re.DOTALL,
)
_UNREADABLE = re.compile(
    r"\.(?:c|h|cc|cpp|cxx|hh|hpp|cu|m|mm|s|asm|f|f77|f90|pyx|pxd|pxi|rs|go|zig|nim|d|swift|java|kt"
    r"|kts|scala|groovy|clj|cs|fs|vb|rb|php|pl|pm|lua|r|jl|dart|ex|exs|erl|hs|ml|elm|coffee|res|sol"
    r"|proto|thrift|wat|wasm|so|pyd|dll|dylib|node)",
    re.IGNORECASE,
)

_UNREADABLE_TESTS = (
    *("_test.go", "_spec.rb", "_test.rb", "_test.exs", "_test.dart"),
    *("Test.java", "Test.kt", "Test.php", ".bats"),
)


def is_unreadable_test(path: str) -> bool:
    is_rust = path.endswith(".rs") and name_of(parent(path)) == "tests"
    return is_rust or path.endswith(_UNREADABLE_TESTS)


def is_unreadable_code(path: str) -> bool:
    return _UNREADABLE.fullmatch(suffix_of(path)) is not None


def test_folder(path: str) -> str | None:
    """The outermost folder of tests that holds `path`."""
    found = _TEST_FOLDER.match(path)
    return found[0][:-1] if found else None


def is_named_as_test(path: str) -> bool:
    return _TEST_SUPPORT.search(path) is not None


@lru_cache(maxsize=65536)
def among_tests(path: str) -> bool:
    return _TEST_FOLDER.match(path) is not None or is_named_as_test(path)


def is_aside(path: str) -> bool:
    """Whether it is in a top folder, such as examples/, that a product does not load from."""
    return _SIDE_FOLDER.match(path) is not None


def is_found_by_frameworks(path: str) -> bool:
    return _FRAMEWORK_FOLDER.search(path) is not None


def is_paperwork(path: str) -> bool:
    """Whether it is for people or their tools, so that only a reference makes it matter."""
    return _PAPERWORK.fullmatch(path) is not None
