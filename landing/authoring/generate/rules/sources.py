"""The files that authors have written, and what they import."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache

import tree_sitter_typescript
from tree_sitter import Language, Parser, Query, QueryCursor

from affected_tests.paths import join, parent, suffix_of, within
from landing.authoring.generate.rules.app import App

_IMPORTS = """
(import_statement source: (string (string_fragment) @module))
(export_statement source: (string (string_fragment) @module))
(call_expression function: (import) arguments: (arguments . (string (string_fragment) @module)))
(call_expression
  function: (identifier) @function (#eq? @function "require")
  arguments: (arguments . (string (string_fragment) @module)))
"""
_CSS_IMPORT = re.compile(r"""(?m)^\s*@(?:import|plugin)\s+["']([^"'\n]+)""")
_SCRIPTS = (".tsx", ".ts", ".jsx", ".js")
# Only a name, which npm cannot take for an option, a path, an archive or a URL.
_PACKAGE = re.compile(r"((?:@[a-z0-9][\w.-]*/)?[a-z0-9][\w.-]*)(?:[/?].*)?", re.ASCII)
_A_FILE = re.compile(r".*\.(?:tgz|tar|gz|css|json|svg|tsx?|jsx)")
# The registry has strangers' packages under many of these names.
_IN_NODE = re.compile(
    "assert|async_hooks|buffer|child_process|cluster|console|constants|crypto|dgram|dns|domain"
    "|diagnostics_channel|events|fs|http|http2|https|inspector|module|net|os|path|perf_hooks"
    "|process|punycode|querystring|readline|repl|stream|string_decoder|sys|timers|tls|tty|url"
    "|trace_events|util|v8|vm|wasi|worker_threads|zlib"
)


class Sources:
    def __init__(self, app: App, texts: Mapping[str, str]) -> None:
        self.app, self.texts = app, texts
        self.imports = {path: _imports(path, text) for path, text in texts.items()}

    def packages(self) -> dict[str, list[str]]:
        """Each package that is imported, with the files that do so."""
        own = {"content", "components", *self.app.stack.sources}  # A slip, such as "lib/dates".
        found: dict[str, list[str]] = {}
        for path, modules in self.imports.items():
            names = {named[1] for named in map(_PACKAGE.fullmatch, modules) if named} - own
            for name in sorted(names):
                if not _IN_NODE.fullmatch(name) and not _A_FILE.fullmatch(name):
                    found.setdefault(name, []).append(path)
        return found

    def importers(self, module: str) -> list[str]:
        return [p for p, modules in self.imports.items() if any(within(m, module) for m in modules)]

    def reached_from(self, paths: Iterable[str]) -> list[str]:
        """These files, and all that they import in turn."""
        found = [path for path in dict.fromkeys(paths) if path in self.texts]
        for path in found:
            found += sorted(set(self._imported_by(path)) - set(found))
        return found

    def holding(self, text: str) -> list[str]:
        return [path for path, content in self.texts.items() if text in content]

    def _imported_by(self, path: str) -> Iterator[str]:
        for module in self.imports[path]:
            if module.startswith("@/"):
                stem = self.app.path(self.app.stack.alias, module[2:])
            else:
                stem = join(parent(path), module)
            files = [stem, *(stem + index + end for index in ("", "/index") for end in _SCRIPTS)]
            yield from (file for file in files if file in self.texts)


def _imports(path: str, text: str) -> list[str]:
    """By the syntax tree, since prose such as `from "paris"` must not install a package."""
    if (suffix := suffix_of(path)) not in _SCRIPTS:
        return _CSS_IMPORT.findall(text) if suffix == ".css" else []
    language, query = _grammar(has_markup=suffix != ".ts")
    root = Parser(language).parse(text.encode()).root_node
    return [
        (node.text or b"").decode() for node in QueryCursor(query).captures(root).get("module", ())
    ]


@cache
def _grammar(has_markup: bool) -> tuple[Language, Query]:
    grammars = tree_sitter_typescript
    language = Language(grammars.language_tsx() if has_markup else grammars.language_typescript())
    return language, Query(language, _IMPORTS)
