"""Design tokens: the stylesheet that holds them, and placeholder images in their colours."""

import hashlib
import html
import itertools
import re
from collections.abc import Mapping

from deploy.model.text import listed
from landing.authoring.generate.rules.answers import Picture
from landing.authoring.rules.requests import BadAnswerError

DEFAULTS = {
    "color-background": "#fbfaf8",
    "color-surface": "#f1efea",
    "color-foreground": "#1c1b19",
    "color-muted": "#63605a",
    "color-line": "#dedbd3",
    "color-accent": "#1f4fd8",
    "color-on-accent": "#ffffff",
    "font-sans": "ui-sans-serif, system-ui, sans-serif",
    "font-display": "var(--font-sans)",
}
"""The starters and the skills count on these."""

_NAME = re.compile(r"[A-Za-z][\w-]{0,79}", re.ASCII)
_NOT_PLAIN = re.compile(r"[;{}<@!\\\x00-\x1f]|/\*|(?:url|image-set|theme|--\w+)\(", re.IGNORECASE)
_PAIRED = re.compile(r""""[^"]*"|'[^']*'|\([^()"']*\)|\[[^][()"']*\]""")
# Other namespaces would change Tailwind's own classes: --spacing-sm becomes the width of max-w-sm.
_MAKES_CLASSES = ("color-", "font-", "text-", "tracking-", "leading-", "radius-", "shadow-")
_SHAPES = (
    "M0 0h1a1 1 0 0 1-1 1z",
    "M0 1a.5 .5 0 0 1 1 0z",
    "M0 .5a.5 .5 0 0 1 1 0a.5 .5 0 0 1-1 0z",
    "M0 0h1a1 1 0 0 1-1 1z",
)
_INKS = (("accent", 0.85), ("accent", 0.45), ("accent", 0.18), ("foreground", 0.08))


def complete(given: Mapping[str, str]) -> dict[str, str]:
    """Raises BadAnswerError. No repair may write the stylesheet, so no token may break it."""
    tokens = {name.removeprefix("--"): value.strip() for name, value in given.items()}
    for name, value in tokens.items():
        if not _NAME.fullmatch(name):
            raise BadAnswerError("bad-token", f"{listed([name])} is not a name like color-accent.")
        if not 0 < len(value) <= 1000 or _NOT_PLAIN.search(value) or not _is_balanced(value):
            why = f"The value of {name} must be one plain CSS value, with no `;`, comment or URL."
            raise BadAnswerError("bad-token", why)
    return DEFAULTS | tokens


def stylesheet(starter: str, tokens: Mapping[str, str]) -> str:
    blocks = {"@theme static": "", ":root": ""}
    for name, value in tokens.items():
        block = "@theme static" if name.startswith(_MAKES_CLASSES) else ":root"
        blocks[block] += f"  --{name}: {value};\n"
    return starter + "".join(f"\n{head} {{\n{body}}}\n" for head, body in blocks.items() if body)


def placeholder(picture: Picture, tokens: Mapping[str, str]) -> str:
    """An SVG of tiles. Its path decides the pattern, so that no two on a page are alike."""
    width, height = picture.width, picture.height
    side = max(min(width, height) / 3, max(width, height) / 8)
    across, down = (max(1, round(length / side)) for length in (width, height))
    tiles = []
    for x, y in itertools.product(range(across), range(down)):
        shape, turn, ink = hashlib.sha256(f"{picture.path} {x} {y}".encode()).digest()[:3]
        outline, (colour, opacity) = _SHAPES[shape % len(_SHAPES)], _INKS[ink % len(_INKS)]
        place = f"translate({x} {y}) rotate({turn % 4 * 90} .5 .5)"
        paint = f"fill:var(--color-{colour});opacity:{opacity}"
        tiles.append(f'<path d="{outline}" transform="{place}" style="{paint}"/>\n')
    colours = ";".join(f"--{name}:{it}" for name, it in tokens.items() if "color" in name)
    title = "".join(filter(str.isprintable, picture.alt))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {across} {down}" preserveAspectRatio="xMidYMid slice" '
        f'style="{html.escape(colours)}">\n'
        f"<title>{html.escape(title)}</title>\n"
        '<rect width="100%" height="100%" style="fill:var(--color-surface)"/>\n'
        f"{''.join(tiles)}</svg>\n"
    )


def _is_balanced(value: str) -> bool:
    while (shorter := _PAIRED.sub("", value)) != value:
        value = shorter
    return not re.search(r"""[][()"']""", value)
