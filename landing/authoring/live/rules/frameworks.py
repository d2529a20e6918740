"""The registry. A framework is one entry here, and one fixture that passes the shared suite."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from landing.authoring.live.rules.marks import Syntax
from landing.guards.rules.previews import MARK

CONFIG = re.compile(r"(vite|svelte|next)\.config\.[cm]?[jt]s")


@dataclass(frozen=True)
class Dialect:
    """A language of templates: how it is previewed, and where its CSS goes."""

    name: str
    suffixes: tuple[str, ...]
    syntax: Syntax
    is_mountable: bool = False
    """The bar can mount a variant beside the original, with no edit of the source."""
    block: str | None = None
    """The tag that opens its own styles. With none, it imports a stylesheet."""
    scopes: str | None = None
    """Matches such a tag if its styles reach this file's elements alone."""
    prunes: bool = False
    """Its compiler names the selectors that match nothing."""


SVELTE = Dialect(
    "svelte",
    (".svelte",),
    # A boundary catches nothing on the server.
    Syntax(
        '{#if typeof window !== "undefined"}<svelte:boundary>COPY{#snippet failed(error)}'
        "<template MARK ERROR={String(error)}></template>{/snippet}</svelte:boundary>{/if}"
    ),
    is_mountable=True,
    block="<style>",
    scopes="",
    prunes=True,
)
VUE = Dialect(
    "vue",
    (".vue",),
    Syntax(
        '<component :is="$options.landingLive ??= (_, { slots }) => { try { return slots.default()'
        ' } catch (error) { return slots.failed({ error }) } }"><template #default>COPY</template>'
        '<template #failed="{ error }"><i MARK :ERROR="String(error)" /></template></component>'
    ),
    block="<style scoped>",
    scopes=r"\sscoped\b",
)
JSX = Dialect(
    "jsx",
    (".jsx", ".tsx", ".js"),
    Syntax(
        "{(() => { try { return (COPY) } catch (error) "
        "{ return <template MARK ERROR={String(error)} /> } })()}",
        is_jsx=True,
    ),
)
HTML = Dialect("html", (".html",), Syntax(), is_mountable=True, block="<style>")
DIALECTS = (SVELTE, VUE, JSX, HTML)


@dataclass(frozen=True)
class Framework:
    name: str
    sign: str
    """Matches the name or the text of its dev server's config."""
    package: str
    dialect: Dialect
    pages: str = r"(?!public/).*\.html"
    """Matches the files that the bar is injected into."""
    served: str = ""
    """The folder that the dev server has at its base."""
    revisions: str = f"node_modules/.{MARK}"
    """Under that one."""


FRAMEWORKS = {
    each.name: each
    for each in (
        Framework(
            "next",
            r"^next\.config",
            "next",
            JSX,
            pages=r"(src/)?(app/(.*/)?layout|pages/_document)\.(js|jsx|tsx)",
            served="public",
            revisions=MARK,
        ),
        Framework("sveltekit", "svelte", "svelte", SVELTE, pages=r"src/app\.html|index\.html"),
        Framework("vue", "plugin-vue", "vue", VUE),
        Framework("react", "plugin-react", "react", JSX),
        Framework("html", "(?!)", "vite", HTML),
    )
}


def dialect_of(path: str) -> Dialect | None:
    return next((each for each in DIALECTS if PurePosixPath(path).suffix in each.suffixes), None)


def detect(configs: str, packages: Sequence[str], files: Sequence[str]) -> Framework:
    """The config comes first, since the apps of a monorepo may share one list of packages."""
    written = {dialect_of(path) for path in files if not path.endswith(".js")}
    known = FRAMEWORKS.values()
    named = (each for each in known if re.search(each.sign, configs, re.MULTILINE))
    used = (each for each in known if each.package in packages and has_pages(each, files))
    likely = (each for each in used if each.dialect in written or each.served)
    return next(named, None) or next(likely, FRAMEWORKS["html"])


def has_pages(framework: Framework, files: Sequence[str]) -> bool:
    return any(re.fullmatch(framework.pages, path) for path in files)
