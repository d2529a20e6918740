// What programs printed.

import { h } from "../dom.js";
import { button } from "../frame/actions.js";

/** Without its colour codes. It may open `atEnd`, and be scrolled to because it `isWanted`. */
export function output(label, text, { atEnd, isWanted } = {}) {
  const plain = text.replace(/\x1b\[[0-9;?]*[A-Za-z]/g, "").replace(/\r+\n?/g, "\n");
  const place = { "data-end": atEnd, "data-wanted": isWanted };
  return h("pre.output", { tabindex: 0, role: "group", "aria-label": label, ...place }, plain);
}

/** A plain link could not carry the token. `read` gives the whole text, in pieces. */
export function download(filename, read) {
  async function run() {
    const href = URL.createObjectURL(new Blob(await read(), { type: "text/plain" }));
    h("a", { href, download: filename }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
  return button({ name: `Download ${filename}`, label: "Download all", run });
}
