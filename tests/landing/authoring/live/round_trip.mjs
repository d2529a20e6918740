// Scaffolds and restores each of the cases on stdin, and compiles what it scaffolded.
import { readFileSync } from "node:fs";
import { load } from "../../../../landing/authoring/live/compilers/packages.mjs";
import { restore, scaffold } from "../../../../landing/authoring/live/compilers/scaffold.mjs";

const results = JSON.parse(readFileSync(0, "utf8")).map(([before, markup, after]) => {
  const stub = scaffold(before, markup, after);
  load("svelte/compiler").compile(stub.component, { generate: false });
  return { restored: restore(stub), component: stub.component };
});
process.stdout.write(JSON.stringify(results));
