// The app's own packages, as its dev server finds them.

import { createRequire } from "node:module";

export class MissingPackage extends Error {}

const app = createRequire(`${process.cwd()}/`);

/** `hosts` depend on it, for pnpm hides from the app what it does not name itself. */
export function load(name, ...hosts) {
  for (const host of [null, ...hosts]) {
    try {
      return (host ? createRequire(app.resolve(`${host}/package.json`)) : app)(name);
    } catch (error) {
      if (error.code !== "MODULE_NOT_FOUND") throw error;
    }
  }
  throw new MissingPackage(`${name} is not installed.`);
}
