"""The settings of jest and vitest, at the versions that the tests of local checks pin."""

import json

from tests.differential.rows import Row, bad, good

RED = "import './name.js'\ntest('red', () => expect(1).toBe(2))\n"


def row(runner, files, changes, run=None):
    command = f'run = "{run}"\n' if run else ""
    return Row(
        files={"package.json": json.dumps({"scripts": {"test": runner}}), **files},
        policy=f'[[check]]\nname = "tests"\nrunner = "{runner}"\n{command}',
        plain=run or {"jest": "jest", "vitest": "vitest run"}[runner],
        changes=changes,
        needs=("node", "npm"),
    )


def jest(settings, files, broken=None, run=None):
    shop = {
        "jest.config.js": f"module.exports = {settings}\n",
        "src/name.js": "exports.name = 'Shop'\n",
        "src/name.test.js": "test('name', () => expect(require('./name').name).toBeTruthy())\n",
        "src/vat.js": "exports.vat = 20\n",
    }
    changes = [
        good({"src/name.js": "exports.name = 'Store'\n"}),
        bad(broken or {"src/vat.js": "exports.vat = 25\n"}),
    ]
    return row("jest", shop | files, changes, run)


def vitest(settings, files):
    shop = {
        "vitest.config.mjs": f"export default {{test: {{globals: true, {settings}}}}}\n",
        "src/name.js": "export const name = 'Shop'\n",
        "src/name.test.js": "import {name} from './name.js'\ntest('name', () => name.length)\n",
        "src/vat.js": "export const vat = 20\n",
    }
    changes = [
        good({"src/name.js": "export const name = 'Store'\n"}),
        bad({"src/vat.js": "export const vat = 25\n"}),
    ]
    return row("vitest", shop | files, changes)


JEST_VAT = "test('vat', () => expect(require('../src/vat').vat).toBe(20))\n"
VITEST_VAT = "import {vat} from '../src/vat.js'\ntest('vat', () => expect(vat).toBe(20))\n"
IN_SOURCE = "if (import.meta.vitest) test('vat', async () => expect((await import('./vat.js')).vat)"

ROWS = {
    "jest-computed-preset-through-npm": jest(
        "{preset: './jest.preset.js'}",
        {
            "jest.preset.js": "exports.testMatch = ['test', 'it'].map(k => `**/*.${k}.js`)",
            "src/vat.it.js": JEST_VAT,
        },
        run="npm test",
    ),
    "jest-projects-and-roots": jest(
        "{projects: [{roots: ['<rootDir>/src']}, {testMatch: ['**/flows/*.js']}]}",
        {"flows/vat.js": JEST_VAT, "old/red.test.js": "require('../src/name')\nthrow 1\n"},
    ),
    "jest-coverage": jest(
        "{collectCoverage: true, collectCoverageFrom: ['src/*.js'],"
        " coverageThreshold: {global: {statements: 90}}}",
        {"src/vat.test.js": JEST_VAT},
        broken={"src/duty.js": "exports.a = () => {\n  console.log(1)\n  console.log(2)\n}\n"},
    ),
    "vitest-projects-and-include": vitest(
        "projects: [{test: {globals: true, include: ['src/name.test.js']}},"
        " {test: {globals: true, include: ['flows/*.js']}}]",
        {"flows/vat.js": VITEST_VAT, "src/red.test.js": RED},
    ),
    "vitest-in-source": vitest(
        "includeSource: ['src/*.js']", {"src/price.js": f"{IN_SOURCE}.toBe(20))\n"}
    ),
}
