"""The facts of a Python file."""

import re
from collections.abc import Iterator
from io import BytesIO, TextIOWrapper

from affected_tests.expressions import TooComplexError
from affected_tests.facts import ANY, HERE, Facts, Mark, words_in
from affected_tests.languages.python import lexer

_LARGEST_EVALUATED = 2_000_000
# Few files build paths or module names, and only those are worth a real parse.
_BUILDERS = (
    *(
        "__path__",
        ".rootpath",
        ".rootdir",
        "request.fspath",
        "sys.path.",
        "syspath_",
        "addsitedir(",
    ),
    *("glob(", "iterdir(", "listdir(", "scandir(", "os.walk(", ".walk()", "resources", "pkgutil"),
    *("runpy", "pydoc", "__import__(", "import_module(", "import_string(", "importlib.util"),
    "SourceFileLoader(",
)
_MARKS = {
    Mark.SCRIPT: ("\nif __name__ ==",),
    Mark.STARTS_PROGRAMS: (
        "subprocess",
        "os.system",
        "runpy",
        "pexpect",
        "script_runner",
        "pytester",
    ),
    Mark.HOOKS_THE_SESSION: tuple(
        f"def pytest_{hook}" for hook in ("configure", "session", "collection", "addoption")
    ),
    Mark.COLLECTS_FILES: ("def pytest_collect_file",),
    Mark.LOADS_ENTRY_POINTS: (".load()",),
    Mark.PICKS_BY_NAME: (".name ==",),
    Mark.READS_VERSION: ("__version__", "importlib.metadata", "import metadata"),
    Mark.LISTS_APPS: ("_APPS",),
}
_PASSES_OWN_NAME = re.compile(r"__(?:name|package)__(?<![\w.]__name__)\s*[,)]")
_MERELY_NAMED = re.compile(r"(?i)(?:log|trac|meter|version|warn|format|import_module)\w*\([^()]*\Z")


def parse(_suffix: str, content: bytes) -> Facts:
    source = TextIOWrapper(BytesIO(content), "utf-8-sig", "replace").read()
    lexed, built = lexer.lex(source), Facts()
    strings = lexed.strings
    if "__file__" in source or any(builder in lexed.code for builder in _BUILDERS):
        built, strings = _evaluated(source, lexed)
    quoted = [text for text in strings if "import" in text]
    examples = [text for text in lexed.docstrings if ">>>" in text]
    marks = [mark for mark, signs in _MARKS.items() if any(sign in lexed.code for sign in signs)]
    found = Facts.of(
        imports=[*lexer.imports(lexed.code), *lexer.embedded_imports("\n".join(quoted))],
        examples=lexer.embedded_imports("\n".join(examples)),
        words=_words(strings),
        paths=_own_folder(lexed.code),
        marks=[*marks, Mark.HAS_EXAMPLES] if examples else marks,
    )
    return found.merged(built)


def _evaluated(source: str, lexed: lexer.Lexed) -> tuple[Facts, set[str]]:
    """Return what the code builds, and the strings that are not just pieces of that."""
    from affected_tests.languages.python import values

    content = bytearray(source.encode(errors="replace"))
    try:
        if len(content) > _LARGEST_EVALUATED:
            raise TooComplexError
        built, spent = values.read(bytes(content))
    except TooComplexError:
        return Facts(computed=[ANY], scans=[f"{HERE}/../{ANY}"]), lexed.strings
    for start, end in spent:
        content[start:end] = b"_" * (end - start)
    return built, lexer.lex(content.decode()).strings if spent else lexed.strings


def _words(strings: set[str]) -> set[str]:
    words = set(filter(str.isidentifier, strings))
    for text in strings - words:
        words.update(words_in(text.replace("\\n", "\n")))
    return words


def _own_folder(code: str) -> Iterator[str]:
    """`Flask(__name__)` and `discover(__package__)` hand the file's folder to other code."""
    for match in _PASSES_OWN_NAME.finditer(code):
        if not _MERELY_NAMED.search(code[max(match.start() - 80, 0) : match.start()]):
            yield f"{HERE}/.."
    if "request.path" in code and "pytest" in code:
        yield f"{HERE}/.."
