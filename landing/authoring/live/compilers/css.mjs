// A stylesheet as a flat list of rules, each known by its selector and the at-rules around it.

import { withoutBom } from "./offsets.mjs";
import { load } from "./packages.mjs";

export const postcss = load("postcss", "vite", "next");

const GROUPS = /^(media|supports|container|layer|scope|starting-style)$/i;

export const parseSheet = (text) => postcss.parse(withoutBom(text), { map: false });

export const isGroup = (node) => node.type === "atrule" && GROUPS.test(node.name) && !!node.nodes;

export const headOf = (node) => node.selector ?? `@${node.name} ${node.params}`.trim();

/** One spelling for all that differ only in white space and quotes. */
export function tidy(head) {
  const spaced = head
    .replace(/\s+/g, " ")
    .replace(/ ?([,>+~]) ?/g, "$1")
    .trim();
  const bare = spaced.replace(/(["'])([\w-]+)\1(?=\])/g, "$2").replaceAll("'", '"');
  return bare.startsWith("@") ? bare.replace(/ ?([:()<=]) ?/g, "$1") : bare;
}

export function keyOf({ within, head, node }) {
  // There are many of these, and nothing but their content tells them apart.
  const more = head === "@font-face" ? node.nodes.map(String).join(";") : "";
  return [...within, head].map(tidy).join(" { ") + more;
}

export function rulesIn(container, within = []) {
  return container.nodes.flatMap((node) => {
    if (isGroup(node)) return rulesIn(node, [...within, headOf(node)]);
    return node.nodes ? [{ within, head: headOf(node), node }] : [];
  });
}

export function removeWithEmptyParents(node) {
  const { parent } = node;
  node.remove();
  if (isGroup(parent) && !parent.nodes.length) removeWithEmptyParents(parent);
}

/** A selector's compounds, each with the combinator before it. */
export function compoundsOf(selector) {
  const flat = masked(selector);
  return [...flat.matchAll(/([\s>+~]*)([^\s>+~]+)/g)].map((found) => {
    const from = found.index + found[1].length;
    return { lead: found[1], text: selector.slice(from, from + found[2].length) };
  });
}

export const joined = (compounds) => compounds.map(({ lead, text }) => lead + text).join("");

/** The same length, with what is escaped or in brackets blanked. */
export function masked(selector) {
  let [text, before] = [selector.replace(/\\.|"[^"]*"|'[^']*'/g, blank), null];
  while (text !== before) [before, text] = [text, text.replace(/\([^()]*\)|\[[^[\]]*\]/g, blank)];
  return text;
}

const blank = (text) => "\0".repeat(text.length);

/** Svelte's and Vue's ways of reaching past a component's own elements. */
export const ESCAPE = /:(?:global|deep|slotted)\(((?:[^()]|\([^()]*\))*)\)/g;

export function selectors({ sheets }) {
  const rules = sheets.flatMap((sheet) => rulesIn(parseSheet(sheet.text)));
  return { selectors: rules.map(keyOf) };
}
