"""TypeScript and JavaScript, tested with vitest or jest."""

from affected_tests.languages.language import Language
from affected_tests.languages.typescript.modules import SUFFIXES
from affected_tests.languages.typescript.parser import parse
from affected_tests.languages.typescript.resolver import Resolver

_CONFIGURED = ("vite", "vitest", "jest", "babel", "postcss", "tailwind", "svelte", "next", "nuxt")

TYPESCRIPT = Language(
    name="typescript",
    suffixes=SUFFIXES,
    runners=("vitest", "jest"),
    foundations=(
        *("**/package.json", "**/package-lock.json", "**/npm-shrinkwrap.json", "**/yarn.lock"),
        *("**/pnpm-lock.yaml", "**/pnpm-workspace.yaml", "**/bun.lock*", "**/node_modules/**"),
        *("**/.npmrc", "**/.yarnrc*", "**/.nvmrc", "**/.node-version", "patches/*.patch"),
        *("**/tsconfig*.json", "**/jsconfig*.json", "**/.babelrc*", "**/.swcrc", "**/.mocharc*"),
        *(f"**/{tool}{kind}.*" for tool in _CONFIGURED for kind in (".config", ".*.config")),
        *("**/vitest.workspace.*", "**/vite*.shared.*", "**/vite*.base.*", "**/jest.shared.*"),
        *("**/jest.base.*", "**/jest?preset.*", "**/.postcssrc*"),
    ),
    checkers=("tsc", "eslint", "prettier", "biome", "madge", "dependency-cruiser", "ts-morph"),
    parse=parse,
    resolver=Resolver,
)
