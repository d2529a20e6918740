"""References in files that are not code: settings, templates, styles, scripts and documents."""

import re

from affected_tests.facts import Facts, Mark, modules_run, telling_tokens, tokens
from affected_tests.paths import name_of, suffix_of
from affected_tests.places import is_paperwork

_LARGEST = 1_000_000
_LARGEST_SETTINGS = 32_000
_SETTINGS = frozenset({".json", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".conf", ".env"})
_SCRIPTS = frozenset({"", ".sh", ".bash", ".bats", ".mk", ".ipynb"})
_DOCUMENTS = frozenset({".md", ".mdx", ".rst", ".txt"})
_TEMPLATES = frozenset(
    {".html", ".htm", ".xml", ".jinja", ".jinja2", ".j2", ".tmpl", ".tpl", ".mako", ".hbs", ".ejs"}
    | {".njk", ".pug", ".css", ".scss", ".sass", ".less", ".sql", ".graphql", ".gql", ".feature"}
)
_PICKLES = frozenset({".pkl", ".pickle"})
_READ = _SETTINGS | _SCRIPTS | _DOCUMENTS | _TEMPLATES | _PICKLES
# Their tools read these for what they mean. Code that opens one does not run all that it names.
_MANIFEST = re.compile(
    r"(?:pyproject|landing)\.toml|setup\.cfg|tox\.ini|(?:package|[tj]sconfig).*\.json"
)
_TRANSLATIONS = re.compile(r"(?:^|/)(?:locales?|translations|i18n)/")
_PICKLED_MODULE = re.compile(
    r"(?:\x8c.|(?<![\w.])c)([\w.]{1,200})(?=\x94|\n)", re.DOTALL | re.ASCII
)
_LISTED = re.compile(r"\n([\w-]++(?:[./][\w-]++)+)(?=:\w|\r?\n)")  # alone on its line
_INCLUDE = re.compile(
    r"""(?:\{%-? *(?:include|extends|import|from)|@(?:import|use|forward)) +["']([^"'\n]+)"""
)


def is_read(path: str) -> bool:
    if suffix_of(path) not in _READ:
        return False
    return not _MANIFEST.fullmatch(name_of(path)) and not _TRANSLATIONS.search(path)


def is_template(path: str) -> bool:
    return suffix_of(path) in _TEMPLATES


def is_settings(path: str) -> bool:
    return suffix_of(path) in _SETTINGS and not is_paperwork(path)


def parse(suffix: str, content: bytes) -> Facts:
    from affected_tests.languages.python.lexer import embedded_imports

    if suffix in _PICKLES:
        return Facts.of(words=_PICKLED_MODULE.findall(content[:_LARGEST].decode("latin-1")))
    if len(content) > _LARGEST or b"\0" in content:
        return Facts()
    text = content.decode("utf-8-sig", errors="replace")
    words = {*_INCLUDE.findall(text)}
    if suffix in _DOCUMENTS:  # a document names much that it does not use
        words.update(_LISTED.findall(f"\n{text}\n"))
        marks = [Mark.HAS_EXAMPLES] if ">>> " in text else []
        return Facts.of(words=words, examples=embedded_imports(text), marks=marks)
    is_short = suffix in _SETTINGS | _SCRIPTS and len(content) <= _LARGEST_SETTINGS
    words.update(tokens(text) if is_short else telling_tokens(text), modules_run(text))
    if suffix in (".html", ".htm"):  # these run only after a build, never by reading the page
        words = {word for word in words if not word.endswith((".ts", ".tsx", ".jsx"))}
    return Facts.of(words=words, examples=embedded_imports(text) if suffix in _SCRIPTS else ())
