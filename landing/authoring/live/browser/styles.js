// Wearing a variant's CSS as an accept would leave it: a rule that it replaces is replaced in the
// page's own sheet, at its own place in the cascade, and new rules come last.

import { adoptedSheet } from "./dom.js";
import { names } from "./helper.js";

const SCOPE = /:where\(\.svelte-\w+\)|\.svelte-\w+|\[data-v-\w+\]/g;
const sheet = adoptedSheet();
let undo = [];

export function takeOff() {
  for (const step of undo.reverse()) step();
  undo = [];
  sheet.replaceSync("");
}

/** `roots` are the original and the variant: they tell whose scoped rules are meant. */
export function wear(rules, params, values, roots) {
  takeOff();
  const scopes = [...new Set(roots.flatMap(scopesOf))];
  const ours = `:is(${[...scopes, `[${names.attribute}]`, `[${names.attribute}] *`]})`;
  const pageRules = [...document.styleSheets].flatMap((each) => styleRules(each));
  const literal = ({ id, unit }) =>
    `--p-${id}: ${typeof values[id] === "boolean" ? Number(values[id]) : values[id]}${unit};`;
  const added = [`:root { ${params.map(literal).join(" ")} }`];
  const chosen = rules.filter(({ when }) =>
    when.every((test) => test.values.includes(values[test.id])),
  );
  for (const parts of Map.groupBy(chosen, (rule) => rule.key).values()) {
    const [rule] = parts;
    const body = parts
      .toSorted((a, b) => a.when.length - b.when.length)
      .map((part) => part.body)
      .join(" ");
    const text = (scope) =>
      rule.within.reduceRight(
        (inner, head) => `${head} { ${inner} }`,
        `${rule.heads.map((head) => head.join(scope))} { ${body} }`,
      );
    const twins = rule.replaces
      ? twinsOf(text(""), rule.heads.some((head) => head.length > 1) ? scopes : null, pageRules)
      : [];
    for (const twin of twins) replace(twin, body);
    if (!twins.length) added.push(text(ours));
  }
  sheet.replaceSync(added.join("\n"));
}

function scopesOf(root) {
  const file = root.__svelte_meta?.loc.file;
  if (!file)
    return root
      .getAttributeNames()
      .filter((name) => name.startsWith("data-v-"))
      .slice(0, 1)
      .map((name) => `[${name}]`);
  const own = [root, ...root.querySelectorAll("*")].filter(
    (each) => each.__svelte_meta?.loc.file === file,
  );
  return own
    .flatMap((each) => [...each.classList].filter((name) => name.startsWith("svelte-")))
    .map((name) => `.${name}`);
}

function styleRules(container, within = "") {
  let rules = [];
  try {
    rules = [...(container.cssRules ?? container.styleSheet?.cssRules ?? [])];
  } catch {
    // Another origin's sheet is not the app's source.
  }
  return rules.flatMap((rule) => {
    if (!(rule instanceof CSSStyleRule))
      return styleRules(rule, within + (rule.conditionText ?? rule.name ?? ""));
    return [{ rule, key: `${within} ${rule.selectorText.replace(SCOPE, "")}` }];
  });
}

/** The last rule of the page with this selector, in each of the scopes or in none. */
function twinsOf(text, scopes, pageRules) {
  const parsed = new CSSStyleSheet();
  parsed.replaceSync(text);
  const key = styleRules(parsed)[0]?.key;
  const same = pageRules.filter((each) => each.key === key).map((each) => each.rule);
  const isIn = (scope) => (rule) =>
    scope ? rule.selectorText.includes(scope) : !rule.selectorText.match(SCOPE);
  return (scopes ?? [null]).flatMap((scope) => same.findLast(isIn(scope)) ?? []);
}

function replace(twin, body) {
  const [parent, selector] = [twin.parentRule ?? twin.parentStyleSheet, twin.selectorText];
  const indexOf = (rule) => [...parent.cssRules].indexOf(rule);
  const copy = parent.cssRules[parent.insertRule(`${selector} { ${body} }`, indexOf(twin) + 1)];
  twin.selectorText = ":not(*)";
  undo.push(() => {
    twin.selectorText = selector;
    if (indexOf(copy) >= 0) parent.deleteRule(indexOf(copy));
  });
}
