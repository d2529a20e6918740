"""Each way in which a JavaScript or TypeScript test can come to depend on a file."""

import json

import pytest

from tests.affected_tests.support import selection

TEST, TAX = "tests/it.test.ts", "src/lib/tax.ts"
APP = {
    "package.json": json.dumps({"devDependencies": {"vitest": "4", "react": "19", "vue": "3"}}),
    TAX: "export const rate = 20;\n",
    "src/other.ts": "import 'vue';\nimport fs from 'fs';\n",
    "tests/other.test.ts": "import '../src/other';\n",
    "tests/own.test.ts": "import '../src/lib/tax';\n",
}


def chosen(files, change):
    return set(selection(APP | files, change).tests) - {"tests/own.test.ts"}


@pytest.mark.parametrize(
    "source",
    [
        "import type { Rate } from './lib/tax.js'",
        "export * as tax from './lib/tax'",
        "import tax = require('./lib/tax')",
        "const { rate } = await import(/* chunk */ `./lib/tax`)",
        "const load = (name: string) => import(`./lib/${name}.js`)",
        "const load = (name) => require('./lib/' + name)",
        "require(path.join(__dirname, 'lib', name))",
        "createRequire(import.meta.url)('./lib/tax')",
        "import.meta.glob(['./lib/*.{js,ts}', '!./lib/x.ts'])",
        "import.meta.glob('/src/lib/**')",
        "require.context('./lib', true, /ts$/)",
        "vi.mock('./lib/tax', () => ({}))",
        "vi.mock(import('./lib/tax'))",
        "await vi.importActual<typeof x>('@/lib/tax')",
        "import text from './lib/tax.ts?raw'",
        "new Worker(new URL('./lib/tax.js', import.meta.url))",
        "for (const f of fs.readdirSync(path.resolve(import.meta.dirname, 'lib'))) use(f)",
        "execSync('tsx src/lib/tax.ts --now')",
        "import { rate } from '~/lib/tax'",
        "import { rate } from '$lib/tax'",
        "import { rate } from './tax' // through rootDirs",
        "function broken( {\nimport { rate } from './lib/tax'",
        "const x = <<<;\n`never closed\nimport './lib/tax'",
        "\ufeffimport {\r\n rate\r\n} from './lib/tax'\r\n",
    ],
)
def test_a_module_is_found_however_it_is_spelled(source):
    assert chosen({"src/cart.ts": source, TEST: "import '../src/cart'"}, TAX) == {TEST}


@pytest.mark.parametrize(
    "source", ["// import '../src/lib/tax'", "/* require('../src/lib/tax') */", "import 'react'"]
)
def test_talk_about_a_module_is_no_dependency(source):
    assert chosen({TEST: source}, TAX) == set()


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("src/A.tsx", "import './lib/tax'; export const A = () => <a b='c'>don't</a>"),
        ("src/A.jsx", "export const A = () => <a>{require('./lib/tax')}</a>"),
        ("src/A.vue", "<template/><script setup lang='ts'>import './lib/tax'</script>"),
        ("src/A.svelte", "<script>import './lib/tax'</script><p>don't</p>"),
    ],
)
def test_components_are_read(path, source):
    assert chosen({path: source, TEST: f"import '../{path}'"}, TAX) == {TEST}


# `react` is declared, so only the setting itself can lead to the file.
ALIASES = {
    "paths": {"tsconfig.json": '{"compilerOptions": {"paths": {"react/*": ["./src/lib/*"]}}}'},
    "extends a package": {
        "tsconfig.json": '{"extends": ["@x/config/base"], /* "a//b" */}',
        "config/package.json": '{"name": "@x/config"}',
        "config/base.json": json.dumps(
            {"compilerOptions": {"paths": {"react/*": ["${configDir}/src/lib/*"]}}}
        ),
    },
    "baseUrl": {
        "tsconfig.json": '{"compilerOptions": {"baseUrl": "src", "paths": {"react/*": ["lib/*"]}}}'
    },
    "vite": {"vite.config.ts": "x({resolve: {alias: {react: resolve(__dirname, 'src/lib')}}})"},
    "vite list": {
        "vitest.config.mjs": "const lib = fileURLToPath(new URL('./src/lib', import.meta.url));"
        "x({test: {alias: [{find: /^react/, replacement: lib}]}})"
    },
    "jest": {"jest.config.json": '{"moduleNameMapper": {"^react/(.*)$": "<rootDir>/src/lib/$1"}}'},
    "workspace": {"src/lib/package.json": '{"name": "react"}'},
    "conditions": {
        "src/package.json": '{"name": "react", "exports": {"./tax": {"import": "./lib/tax.js"}}}'
    },
    "linked": {
        "package.json": '{"dependencies": {"react": "file:src/lib", "vue": "3"}}',
        "src/lib/package.json": "{}",
    },
    "built": {"package.json": '{"name": "react", "exports": {"./*": "./dist/lib/*.js"}}'},
    "bundled": {"package.json": '{"name": "react", "exports": {"./tax": "./dist/all.js"}}'},
}


@pytest.mark.parametrize("files", ALIASES.values(), ids=ALIASES)
def test_a_name_that_the_repository_defines_leads_to_its_file(files):
    assert chosen(files | {TEST: "import 'react/tax'"}, TAX) == {TEST}


def test_an_alias_that_nothing_explains_widens_to_the_package():
    found = selection(APP | {TEST: "import '~money'"}, TAX)

    assert TEST in found.tests
    assert found.reason == f"{TEST} loads code by a name that cannot be resolved"


@pytest.mark.parametrize(
    ("files", "added"),
    [
        ({TEST: "import '../src/lib/tax'"}, "src/lib/tax.js"),
        ({TEST: "vi.mock('../src/lib/tax')"}, "src/lib/__mocks__/tax.ts"),
        ({TEST: "import 'axios'"}, "__mocks__/axios.js"),
        ({TEST: "await import(process.env.PLUGIN)"}, "plugins/new.js"),
        ({TEST: "import logo from '../src/logo.svg?url'"}, "src/logo.svg"),
        ({TEST: "import '../a.css'", "a.css": "@import './theme/b.css';"}, "theme/b.css"),
        ({TEST: "import '../a.scss'", "a.scss": "@use 'theme/b';"}, "theme/_b.scss"),
        ({TEST: "readFileSync(new URL(`./data/${x}`, import.meta.url))"}, "tests/data/a.txt"),
        ({TEST: "expect(x).toMatchFileSnapshot('./out/a.html')"}, "tests/out/a.html"),
        ({TEST: "/** @jest-environment ../env */"}, "env.js"),
        ({TEST: "globSync('src/**/*.ts')"}, "src/new/thing.ts"),
        ({TEST: "import 'node:child_process'; run('python -m tool')"}, "tool/__main__.py"),
    ],
)
def test_a_new_file_selects_the_tests_that_would_pick_it_up(files, added):
    assert chosen(files, {added: ""}) == {TEST}


@pytest.mark.parametrize(
    "files",
    [
        {"vite.config.js": "export default {test: {globalSetup: 'src/lib/tax'}}"},
        {"vitest.config.ts": "const setupFiles = [join(__dirname, 'src/lib', 'tax.ts')]"},
        {"vitest.config.ts": "import plugin from './src/lib/tax'"},
        {"jest.config.cjs": "x = {setupFilesAfterEnv: ['<rootDir>/src/lib/tax.ts']}"},
        {"package.json": '{"jest": {"transform": {"x": "./src/lib/tax"}}}'},
        {"package.json": '{"scripts": {"test": "node --import ./src/lib/tax.ts --test"}}'},
        {"vitest.config.ts": "x({projects: [{root: 'src', test: {setupFiles: './lib/tax.ts'}}]})"},
        {
            "vitest.config.ts": "import './config/common.js'",
            "config/common.ts": "x = {test: {setupFiles: 'src/lib/tax'}}",
        },
        {"babel.config.js": "module.exports = {plugins: ['./src/lib/tax']}"},
    ],
)
def test_what_the_settings_load_counts_for_every_test(files):
    assert chosen(files, TAX) == {"tests/other.test.ts"}


def test_an_alias_for_the_packages_own_name_beats_its_unbuilt_exports():
    alias = "{find: /^z(.*)$/, replacement: resolve('./src/$1.ts')}"
    files = {
        "package.json": json.dumps({"name": "z", "exports": {"./*": "./esm/*.mjs"}}),
        "vitest.config.ts": f"export default {{resolve: {{alias: [{alias}]}}}}",
        TEST: "import 'z/lib/tax'",
        "tests/other.test.ts": "import 'z/other'",
        "src/other.ts": "",
    }

    assert chosen(files, TAX) == {TEST}


def test_a_build_entry_in_the_settings_does_not_count_for_tests():
    config = "x({build: {lib: {entry: 'src/lib/tax.ts'}}, resolve: {alias: {'@': './src/lib'}}})"

    assert chosen({"vite.config.ts": config, "src/lib/index.ts": "import './tax'"}, TAX) == set()


def test_a_python_test_that_runs_a_script_depends_on_what_the_script_imports():
    files = {"cli.mjs": "import './src/lib/tax.js'", "test_cli.py": "run(['node', 'cli.mjs'])"}

    assert chosen(files, TAX) == {"test_cli.py"}
