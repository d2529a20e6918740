// Runs in the app's folder. Reads a list of [function, arguments], and prints their results.

import { readFileSync } from "node:fs";
import { MissingPackage } from "./packages.mjs";

const FUNCTIONS = {
  "css.matching": ["matching", "matching"],
  "css.selectors": ["css", "selectors"],
  "css.preview": ["variant", "preview"],
  "css.merge": ["merge", "merge"],
  "svelte.outline": ["svelte", "outline"],
  "svelte.prune": ["svelte", "prune"],
  "svelte.scaffold": ["scaffold", "scaffoldAll"],
  "vue.outline": ["vue", "outline"],
};

const results = [];
for (const [name, given] of JSON.parse(readFileSync(0, "utf8"))) {
  const [module, exported] = FUNCTIONS[name];
  try {
    results.push((await import(`./${module}.mjs`))[exported](given));
  } catch (error) {
    if (error instanceof MissingPackage) {
      console.error(error.message);
      process.exit(1);
    }
    results.push({ error: error.reason ?? error.message.split("\n")[0] });
  }
}
process.stdout.write(JSON.stringify(results));
