// The rules that may reach some markup. It judges by names alone, and errs towards too many.

import { compoundsOf, ESCAPE, isGroup, masked, parseSheet, rulesIn } from "./css.mjs";
import { print } from "./layout.mjs";

const PLAIN = { unit: "  ", newline: "\n" };

export function matching({ sheets, markup }) {
  const parts = sheets.map((sheet) => {
    const [root, all] = [parseSheet(sheet.text), parseSheet(sheet.text)];
    keep(all, (rule) => isTokens(rule) || rule.name === "theme");
    keepMatching(root, markup, sheet.is_scoped);
    return { root, tokens: all };
  });
  const text = (roots) => roots.flatMap((root) => root.nodes).map((node) => print(node, "", PLAIN));
  return {
    css: text(parts.map((part) => part.root)).join("\n\n"),
    tokens: text(parts.map((part) => part.tokens)).join("\n\n"),
    counts: parts.map((part) => rulesIn(part.root).length),
  };
}

export function keepMatching(root, markup, isScoped) {
  const names = namesIn(markup);
  // A computed class could be any of the component's own.
  const anyClass = isScoped && /\sclass=(\{|"[^"]*\{)|:class=/.test(markup);
  const reaches = (rule) => rule.selectors?.some((each) => mayMatch(each, names, anyClass));
  const used = rulesIn(root).filter(({ node }) => reaches(node));
  const words = new Set(used.flatMap(({ node }) => String(node).split(/[^\w-]+/)));
  keep(root, (rule) => reaches(rule) || (/keyframes$/.test(rule.name) && words.has(rule.params)));
}

function keep(container, isWanted) {
  for (const node of [...container.nodes]) {
    if (isGroup(node)) keep(node, isWanted);
    if (isGroup(node) ? !node.nodes.length : !node.nodes || !isWanted(node)) node.remove();
  }
}

const isTokens = (rule) =>
  /^(:root|html|body)$/.test(rule.selector) && rule.some((each) => each.prop?.startsWith("--"));

function namesIn(markup) {
  const tags = [...markup.matchAll(/<([\w-]+)/g)].map((found) => found[1].toLowerCase());
  const named = markup.match(
    /\b(?:class(?:Name)?|id)(?:=(?:"[^"]*"|'[^']*'|\{.*?\}(?=[\s/>])|[\w-]+)|:[\w-]+)/gs,
  );
  return {
    tags: new Set(tags),
    words: new Set((named ?? []).flatMap((each) => each.split(/[^\w-]+/))),
  };
}

function mayMatch(selector, { tags, words }, anyClass) {
  const own = compoundsOf(selector.replace(ESCAPE, "*")).map(({ text }) => masked(text));
  const subject = own.findLast((text) => /^[\w.#]/.test(text));
  if (!subject) return anyClass || /^[*[]/.test(selector);
  const tag = subject.match(/^[\w-]+/)?.[0].toLowerCase();
  const names = [...subject.matchAll(/[.#]([\w-]+)/g)].map((found) => found[1]);
  return (!tag || tags.has(tag)) && (!names.length || anyClass || names.some((n) => words.has(n)));
}
