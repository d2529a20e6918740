// Keeps, of the test files that vitest finds, those that are to run.
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'

const folder = process.env.LANDING_PLUGINS
const choice = JSON.parse(readFileSync(join(folder, 'choice.json'), 'utf8'))
const listed = new Set(choice.left_out ?? choice.tests)
const runs = (path) => listed.has(path) === !choice.left_out

function narrow(found) {
  if (Array.isArray(found)) return found.filter(runs) // before vitest 2.1
  // With any type test, tsc judges all of the source, so those are not left out.
  const types = found.typecheckTestFiles.filter((path) => choice.left_out || runs(path))
  return { ...found, testFiles: found.testFiles.filter(runs), typecheckTestFiles: types }
}

export default class {
  onInit({ config, projects }) {
    const { enabled, thresholds } = config.coverage
    if (enabled && Object.values(thresholds ?? {}).some(Boolean)) {
      writeFileSync(join(folder, 'threshold'), '')
      config.coverage.reportOnFailure = true // or a tolerated failure would hide a miss
    }
    if (!choice.partial) return
    config.coverage.thresholds = undefined
    config.passWithNoTests = true
    for (const project of projects) {
      const find = project.globTestFiles.bind(project)
      project.globTestFiles = async (...filters) => narrow(await find(...filters))
    }
  }
}
