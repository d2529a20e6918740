"""Package managers. Each policy names only the lock file, as its user would."""

import json

from tests.differential.rows import Row, bad, good


def policy(install, lock, output, check):
    step = f'[[setup]]\nrun = "{install}"\ninputs = ["{lock}"]\noutputs = ["{output}"]\n'
    return f'{step}[[check]]\nname = "tests"\n{check}\n'


def pyproject(name, needs=(), backend=("hatchling", "hatchling.build"), more=""):
    return (
        f'[project]\nname = "{name}"\nversion = "1"\ndependencies = {json.dumps(needs)}\n'
        f'[build-system]\nrequires = ["{backend[0]}"]\nbuild-backend = "{backend[1]}"\n{more}'
    )


def package(name, version="1.0.0", **keys):
    return json.dumps({"name": name, "version": version, **keys})


def with_rates(install, lock, files, **keys):
    """A Python project that installs a copy of a library, which no import path leads to."""
    library = "libs/rates/code/rates/__init__.py"
    wheel = '[tool.hatch.build.targets.wheel]\npackages = ["code/rates"]\n'
    return Row(
        files={
            "libs/rates/pyproject.toml": pyproject("rates", more=wheel),
            library: "VAT = 20\n",
            "shop/__init__.py": "",
            "shop/tax.py": "from rates import VAT\n",
            "tests/test_tax.py": "from shop.tax import VAT\ndef test_vat(): assert VAT == 20\n",
            "tests/test_other.py": "def test_other(): pass\n",
            **files,
        },
        policy=policy(install, lock, ".venv", 'runner = "pytest"'),
        plain=f"{install} && .venv/bin/python -m pytest",
        changes=[
            good({"shop/tax.py": "from rates import VAT  # percent\n", "shop/new.py": ""}),
            bad({library: "VAT = 25\n"}),
        ],
        needs=("uv",),
        installs=2,
        **keys,
    )


def node(files, install, changes, first, manager="npm", **keys):
    test = "require('node:assert').equal(require('x').rate, 20)\n"
    return Row(
        files={"test.js": test, "src/app.js": "", **files},
        first=first,
        plain=f"{install} && npm test",
        changes=[good({"src/app.js": "1\n"}), *changes],
        needs=("npm", manager),
        **keys,
    )


def root(needs, **keys):
    keys["scripts"] = {"test": "node test.js", **keys.get("scripts", {})}
    return {"package.json": package("shop", dependencies=needs, **keys)}


RATE, WRONG = "exports.rate = 20\n", "exports.rate = 25\n"
VENDORED = {"vendor/x/package.json": package("x"), "vendor/x/index.js": RATE}
NPM_CI, NPM_LOCK = "npm ci --no-audit", "npm install --package-lock-only --no-audit"
PNPM, PNPM_LOCK = "pnpm install --frozen-lockfile", "pnpm install --lockfile-only"
BUILT = {
    "packages/x/package.json": package(
        "x", main="dist/index.js", scripts={"prepare": "mkdir -p dist && cp src/*.js dist"}
    ),
    "packages/x/src/index.js": RATE,
}
REBUILDS = [good({"src/app.js": "2\n"}), bad({"packages/x/src/index.js": WRONG})]
PATCH = "cp patches/x.js node_modules/x/index.js"
PACK = "cd vendor && npm pack ./x && rm -r x && cd .."

ROWS = {
    "uv-path-dependency": with_rates(
        "uv sync --frozen",
        "uv.lock",
        {
            "pyproject.toml": pyproject(
                "shop",
                ["rates", "pytest"],
                more='[tool.uv.sources]\nrates = {path = "libs/rates"}\n',
            )
        },
        first="uv lock",
    ),
    "requirements-that-include-others": with_rates(
        "uv venv && uv pip install -r requirements.txt",
        "requirements.txt",
        {
            "requirements.txt": "-r requirements/base.txt\n-e .\n",
            "requirements/base.txt": "pytest\n./libs/rates\n",
            "pyproject.toml": pyproject(
                "shop",
                backend=("setuptools", "setuptools.build_meta"),
                more='[tool.setuptools.packages.find]\ninclude = ["shop*"]\n',
            ),
        },
    ),
    "npm-manifest-without-its-lock": node(
        VENDORED | root({"x": "file:./vendor/x"}),
        NPM_CI,
        [bad(root({"x": "file:./vendor/x", "ms": "2.1.3"}))],
        NPM_LOCK,
    ),
    "npm-settings-added-later": node(
        VENDORED | root({}, devDependencies={"x": "file:./vendor/x"}),
        NPM_CI,
        [bad({".npmrc": "omit=dev\n"})],
        NPM_LOCK,
        policy=policy(NPM_CI, "package-lock.json", "node_modules", 'run = "npm test"'),
    ),
    "npm-member-built-by-prepare": node(
        BUILT | root({"x": "*"}, workspaces=["packages/*"]), NPM_CI, REBUILDS, NPM_LOCK, installs=2
    ),
    "npm-postinstall-patch": node(
        VENDORED
        | {"patches/x.js": RATE}
        | root({"x": "file:vendor/x-1.0.0.tgz"}, scripts={"postinstall": PATCH}),
        NPM_CI,
        [bad({"patches/x.js": WRONG})],
        f"{PACK} && {NPM_LOCK} --ignore-scripts",
    ),
    "pnpm-file-dependency": node(
        VENDORED | root({"x": "file:./vendor/x"}),
        PNPM,
        [good({"src/app.js": "2\n", "src/new.js": ""}), bad({"vendor/x/index.js": WRONG})],
        PNPM_LOCK,
        "pnpm",
        installs=2,
    ),
    "pnpm-member-built-by-prepare": node(
        BUILT | root({"x": "workspace:*"}) | {"pnpm-workspace.yaml": "packages: [packages/*]\n"},
        PNPM,
        [*REBUILDS, bad({"packages/y/package.json": package("y", dependencies={"x": "1"})})],
        PNPM_LOCK,
        "pnpm",
        installs=3,
    ),
}
