// Keeps, of the test files that jest has found, those that are to run.
const choice = require('./choice.json')

const listed = new Set(choice.left_out ?? choice.tests)
const runs = (path) => listed.has(path) === !choice.left_out

// jest 30 reads paths from the answer, and earlier versions read objects.
module.exports = async (paths) => ({
  filtered: paths.filter(runs).flatMap((test) => [test, { test }]),
})
