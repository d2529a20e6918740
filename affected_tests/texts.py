"""References in files that are not code: settings, templates, styles, scripts and documents."""

import re

from affected_tests.facts import Facts, Mark, modules_run, telling_tokens, tokens
from affected_tests.paths import suffix_of

_LARGEST = 1_000_000
_LARGEST_SETTINGS = 32_000
_SETTINGS = frozenset({".json", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".conf", ".env"})
_SCRIPTS = frozenset({"", ".sh", ".bash", ".bats", ".mk", ".ipynb"})
_DOCUMENTS = frozenset({".md", ".mdx", ".rst", ".txt"})
_TEMPLATES = frozenset(
    {".html", ".htm", ".xml", ".jinja", ".jinja2", ".j2", ".tmpl", ".tpl", ".mako", ".hbs", ".ejs"}
    | {".njk", ".pug", ".css", ".scss", ".sass", ".less", ".sql", ".graphql", ".gql", ".feature"}
)
_READ = _SETTINGS | _SCRIPTS | _DOCUMENTS | _TEMPLATES
_INCLUDE = re.compile(
    r"""(?:\{%-? *(?:include|extends|import|from)|@(?:import|use|forward)) +["']([^"'\n]+)"""
)


def is_read(path: str) -> bool:
    return suffix_of(path) in _READ


def parse(suffix: str, content: bytes) -> Facts:
    from affected_tests.languages.python.lexer import embedded_imports

    if len(content) > _LARGEST or b"\0" in content:
        return Facts()
    text = content.decode("utf-8-sig", errors="replace")
    words = {*_INCLUDE.findall(text)}
    if suffix in _DOCUMENTS:  # a document names much that it does not use
        marks = [Mark.HAS_EXAMPLES] if ">>> " in text else []
        return Facts.of(words=words, examples=embedded_imports(text), marks=marks)
    is_terse = suffix in _SETTINGS | _SCRIPTS and len(content) <= _LARGEST_SETTINGS
    words.update(tokens(text) if is_terse else telling_tokens(text), modules_run(text))
    return Facts.of(words=words, examples=embedded_imports(text) if suffix in _SCRIPTS else ())
