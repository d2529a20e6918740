"""The stylesheets that a variant's CSS is merged into."""

import posixpath
import re
from collections.abc import Mapping, Sequence

from eventstore import Frozen
from landing.authoring.live.rules.frameworks import Dialect
from landing.authoring.live.rules.splicing import newline_of, unit_of

_BLOCK = re.compile(
    r"<!--.*?-->|<(script|svelte:head)\b.*?</\1>|(?P<tag><style\b[^>]*>)(?P<css>.*?)</style>",
    re.DOTALL,
)
_FOREIGN = re.compile(r"""\s(module|src)\b|\slang=["']?(sass|styl)""")
_NAMED = re.compile(r"""(?:import\s*|<link\b[^>]*?\bhref=)["']([^"'?]+(?<!\.module)\.s?css)["']""")
_ROOTED = ("", "src", "public", "static")
_IMPORT = re.compile(r"""(?ms)^(?:import\b.*?["'][^"'\n]*["']|["']use \w+["']);?(?=\r?$)""")


class Sheet(Frozen):
    path: str
    start: int = 0
    text: str
    is_scoped: bool = False
    margin: str = ""
    """Of its first rule, if it has none yet."""
    unit: str = "  "
    newline: str = "\n"


def whole(path: str, text: str) -> Sheet:
    return Sheet(path=path, text=text, unit=unit_of(text), newline=newline_of(text))


def blocks(path: str, source: str, dialect: Dialect) -> list[Sheet]:
    """A file's own styles."""
    found = [each for each in _BLOCK.finditer(source) if dialect.block and each["tag"]]
    unit = unit_of(source)
    return [
        whole(path, source).but(
            start=each.start("css"),
            text=each["css"],
            is_scoped=dialect.scopes is not None and bool(re.search(dialect.scopes, each["tag"])),
            margin=each["css"].rpartition("\n")[2] + unit * (dialect.name != "vue"),
        )
        for each in found
        if not _FOREIGN.search(each["tag"])
    ]


def named_in(path: str, source: str, app: str) -> list[str]:
    """Where the stylesheets that a file imports or links may be."""
    places = []
    for name in _NAMED.findall(source):
        if rooted := re.match(r"(?:(?:[@~]|%sveltekit.assets%)?/|\$(?=lib/))(.*)", name):
            places += [posixpath.join(app, under, rooted[1]) for under in _ROOTED]
        else:
            places.append(posixpath.join(posixpath.dirname(path), name))
    return [posixpath.normpath(place) for place in places]


def with_a_sheet(path: str, source: str, dialect: Dialect) -> dict[str, str]:
    """The file with an empty stylesheet of its own, and that sheet if it is another file."""
    newline = newline_of(source)
    if dialect.block is None:
        sheet = f"{posixpath.splitext(path)[0]}.css"
        ends = [found.end() for found in _IMPORT.finditer(source)]
        line = f'import "./{posixpath.basename(sheet)}";'
        at = ends[-1] if ends else int(source.startswith("\ufeff"))
        line = newline + line if ends else line + newline * 2
        return {path: source[:at] + line + source[at:], sheet: ""}
    if dialect.scopes is None and (head := re.search(r"(?i)(\r?\n[ \t]*)?</head>", source)):
        lead = (head[1] or newline) + unit_of(source)
        block = f"{lead}{dialect.block}{lead}</style>"
        return {path: source[: head.start()] + block + source[head.start() :]}
    gap = newline * (1 if source.endswith("\n") else 2)
    return {path: f"{source}{gap}{dialect.block}{newline}</style>{newline}"}


def with_texts(
    files: Mapping[str, str], sheets: Sequence[Sheet], texts: Sequence[str]
) -> dict[str, str]:
    """The files, with a new text for each of their sheets."""
    changed = dict(files)
    for sheet, text in sorted(zip(sheets, texts, strict=True), key=lambda pair: -pair[0].start):
        was = changed[sheet.path]
        changed[sheet.path] = was[: sheet.start] + text + was[sheet.start + len(sheet.text) :]
    return changed
