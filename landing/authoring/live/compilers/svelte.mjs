// What Svelte's compiler says of a component: its outline, and the selectors that match nothing.

import { postcss, removeWithEmptyParents, tidy } from "./css.mjs";
import { inCodePoints, withoutBom } from "./offsets.mjs";
import { load, MissingPackage } from "./packages.mjs";

const compiler = load("svelte/compiler");
if (Number.parseInt(compiler.VERSION, 10) < 5) throw new MissingPackage("Svelte is too old.");

const BRANCHES = "fragment consequent alternate body fallback pending then catch".split(" ");
const SHOWN = ["RegularElement", "Component"];

export const parse = (source) => compiler.parse(readable(source), { modern: true });

/** Styles that need a preprocessor are blanked, and every offset stays. */
function readable(source) {
  const foreign = /(<style\b[^>]*\slang=["']?(?!css\b)\w[^>]*>)(.*?)(?=<\/style>)/gs;
  return withoutBom(source).replace(foreign, (_, tag, css) => tag + " ".repeat(css.length));
}

export function outline({ source }) {
  const elements = [];
  function visit(node, parent) {
    const inner = SHOWN.includes(node.type) ? elements.push(described(node, parent)) - 1 : parent;
    for (const child of BRANCHES.flatMap((name) => node[name]?.nodes ?? [])) visit(child, inner);
  }
  visit(parse(source), null);
  let error = null;
  try {
    compiled(source);
  } catch (fault) {
    error = fault.message.split("\n")[0];
  }
  return { elements: inCodePoints(elements, source), error };
}

function described(node, parent) {
  const attributes = {};
  for (const { type, name, value } of node.attributes) {
    if (type !== "Attribute" || !Array.isArray(value)) continue;
    const text = value.map((part) => part.data ?? "\0").join("");
    if (name === "class") attributes.class = text.replace(/\S*\0\S*/g, "");
    else if (!text.includes("\0")) attributes[name] = text;
  }
  const text = node.fragment.nodes.filter((each) => each.type === "Text" && each.data.trim());
  return {
    tag: node.name,
    start: node.start,
    end: node.end,
    parent,
    is_component: node.type === "Component",
    attributes,
    text: text.map((each) => each.data),
  };
}

const compiled = (source) => compiler.compile(readable(source), { generate: false });

function unused(source) {
  const text = withoutBom(source);
  return compiled(source)
    .warnings.filter((warning) => warning.code === "css_unused_selector")
    .map(({ start, end }) => ({
      at: start.character,
      selector: tidy(text.slice(start.character, end.character)),
    }));
}

/** Takes out the selectors that are unused now, and were not before. */
export function prune({ before, after }) {
  const old = new Set(unused(before).map((each) => each.selector));
  const dead = unused(after).filter((each) => !old.has(each.selector));
  if (!dead.length) return { source: after };
  const { start, end, styles } = parse(after).css.content;
  const [root, rules] = [postcss.parse(styles), []];
  root.walkRules((rule) => {
    rules.push(rule);
  });
  for (const rule of rules.reverse()) {
    const from = start + rule.source.start.offset;
    const length = (rule.raws.selector?.raw ?? rule.selector).length;
    const gone = dead.filter(({ at }) => from <= at && at < from + length).map((d) => d.selector);
    const left = rule.selectors.filter((selector) => !gone.includes(tidy(selector)));
    if (!left.length) removeWithEmptyParents(rule);
    else if (gone.length) rule.selectors = left;
  }
  const skipped = after.length - withoutBom(after).length;
  return { source: after.slice(0, skipped + start) + root + after.slice(skipped + end) };
}
