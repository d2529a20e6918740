// A variant's CSS as plain rules, each with the values of the parameters under which it counts.
// The preview and the accept both start from these, so what was seen is what is written.

import {
  compoundsOf,
  ESCAPE,
  joined,
  keyOf,
  masked,
  parseSheet,
  postcss,
  rulesIn,
  tidy,
} from "./css.mjs";
import { print } from "./layout.mjs";

const TEST = String.raw`\[\s*data-p-([\w-]+)\s*(?:=\s*("[^"]*"|'[^']*'|[^\]\s]*)\s*)?\]`;
const CONDITION = new RegExp(String.raw`:not\(${TEST}\)|${TEST}`, "g");
const OFF = ["false", "off", "no", "0"];

/** `existing` is the last rule of the sheets for each key. */
export function rulesOf({ css, params, markup }, existing) {
  const root = parseSheet(css);
  root.walkAtRules("import", () => {
    throw new Error("@import cannot be previewed.");
  });
  const written = rulesIn(root).flatMap(unnested);
  const known = new Set([...existing.values(), ...written].map(({ head }) => tidy(head)));
  const context = { params, known, ...rootOf(markup, css) };
  const rules = written.flatMap((rule) => branchesOf(rule, context));
  // A branch adds to the plain rule, which may be the sheet's.
  const plain = new Set(rules.filter((rule) => !rule.when.length).map(keyOf));
  return rules.flatMap((rule) => {
    const base = !plain.has(keyOf(rule)) && existing.get(keyOf(rule));
    plain.add(keyOf(rule));
    return base ? [{ ...base, when: [] }, rule] : [rule];
  });
}

export function existingIn(sheets, roots = sheets.map((sheet) => parseSheet(sheet.text))) {
  const rules = roots.flatMap((root, at) =>
    rulesIn(root).map((r) => ({ ...r, sheet: sheets[at] })),
  );
  const firstSheetLast = rules.sort((a, b) => sheets.indexOf(b.sheet) - sheets.indexOf(a.sheet));
  return new Map(firstSheetLast.map((rule) => [keyOf(rule), rule]));
}

/** A nested rule that tests a parameter stands alone. */
function unnested(rule) {
  const nested = rule.node.nodes.filter((each) => each.selector?.includes("data-p-"));
  const parents = postcss.list.comma(rule.head);
  const whole = (own, parent) =>
    own.includes("&") ? own.replaceAll("&", parent) : `${parent} ${own}`;
  const lifted = nested.map((node) => {
    const heads = parents.flatMap((parent) => node.selectors.map((own) => whole(own, parent)));
    return { within: rule.within, head: heads.join(", "), node: node.remove() };
  });
  return [...(nested.length && !rule.node.nodes.length ? [] : [rule]), ...lifted.flatMap(unnested)];
}

function rootOf(markup, css) {
  const [opening, tag] = markup.match(/<([\w-]+)(?:"[^"]*"|'[^']*'|\{[^}]*\}|[^>])*/) ?? ["", "*"];
  const named = opening.match(/\sclass(?:Name)?=(?:["']|\{`)([^"'`]*)/)?.[1] ?? "";
  const classes = named
    .replace(/\S*\{.*\}\S*/g, "")
    .split(/\s+/)
    .filter((c) => /^[a-z][\w-]*$/i.test(c));
  const styled = classes.findLast((name) => new RegExp(`\\.${name}(?![\\w-])`).test(css));
  const id = opening.match(/\sid=["']([a-z][\w-]*)["']/i)?.[1];
  const root = styled ? `.${styled}` : id ? `#${id}` : classes.length ? `.${classes[0]}` : tag;
  return { root, tag: markup.split(new RegExp(`<${tag}[\\s>]`)).length === 2 ? tag : null };
}

function branchesOf(rule, context) {
  if (!rule.node.selector || !rule.head.includes("data-p-")) return [{ ...rule, when: [] }];
  const branches = new Map();
  for (const selector of postcss.list.comma(rule.head)) {
    const { head, when } = branchOf(selector, context);
    const other = branches.get(JSON.stringify(when));
    const heads = new Set([...(other?.heads ?? []), head]);
    branches.set(JSON.stringify(when), { ...rule, heads, head: [...heads].join(", "), when });
  }
  return [...branches.values()];
}

/** A test that it cannot read stays in the selector, where the gate finds it. */
function branchOf(selector, context) {
  const when = [];
  const compounds = compoundsOf(selector).map(({ lead, text }) => {
    const rest = text.replace(CONDITION, (test, notId, notValue, id, value) => {
      const param = context.params.find((each) => each.id === (notId ?? id));
      if (!param || param.kind === "range") return test;
      when.push({ id: param.id, values: allowed(param, notValue ?? value, !!notId) });
      return "";
    });
    return { lead, hadTest: rest !== text, text: rest.replace(/:(global|where|is)\(\s*\)/g, "") };
  });
  if (/\(\s*,|,\s*\)|:\w+\(\s*\)/.test(joined(compounds))) return { head: selector, when: [] };
  return { head: plain(compounds, context), when };
}

function allowed(param, quoted, isNegated) {
  const wanted = quoted?.replace(/^["']|["']$/g, "");
  const all = param.kind === "toggle" ? [true, false] : param.options.map((o) => o.value ?? o);
  const is = (value) =>
    param.kind === "toggle" ? value !== OFF.includes(wanted) : (wanted ?? value) === value;
  return all.filter((value) => is(value) !== isNegated);
}

/** Where a test stood alone it meant the variant's root, which is named if the rest is too wide. */
function plain(compounds, { root, tag, known }) {
  const named = compounds.map(({ lead, text, hadTest }) => ({
    lead,
    text: hadTest && /^(:|$)/.test(text) && !text.match(ESCAPE) ? root + text : text,
  }));
  const [first, second, ...others] = compounds;
  if (first.text || !second || second.lead.trim() || known.has(tidy(joined(named))))
    return joined(named);
  const rest = [{ ...second, lead: "" }, ...others];
  if (/[.#]/.test(masked(second.text)) || (second.text === tag && known.has(tag)))
    return joined(rest);
  return joined(second.text === tag ? [named[0], ...others] : named);
}

/** For the browser, which puts each rule where an accept would. */
export function preview({ sheets, variant }) {
  const existing = existingIn(sheets);
  // The page knows a scoped sheet's keyframes by another name.
  const keyframes = [...existing.values()]
    .filter(({ sheet, node }) => sheet.is_scoped && /keyframes$/.test(node.name))
    .map((rule) => ({ ...rule, when: [] }));
  const own = rulesOf(variant, existing);
  const rules = [...keyframes.filter((k) => !own.some((r) => keyOf(r) === keyOf(k))), ...own];
  const described = (rule) => {
    const old = existing.get(keyOf(rule));
    const isScoped = (old?.sheet ?? sheets[0]).is_scoped && !!rule.node.selector;
    const heads = rule.node.selector ? postcss.list.comma(rule.head) : [rule.head];
    const body = rule.node.nodes.map((node) => print(node, "", { unit: "", newline: " " }));
    return {
      key: keyOf(rule),
      within: rule.within,
      heads: heads.map((head) => (isScoped ? aroundScope(head) : [head])),
      body: body.join(" ").replace(ESCAPE, "$1"),
      when: rule.when,
      replaces: !!old && !!rule.node.selector,
    };
  };
  return { rules: rules.map(described) };
}

/** The selector in two, for the component's scope to go between. In one if it has none. */
function aroundScope(selector) {
  const compounds = compoundsOf(selector);
  const last = compounds.findLastIndex(({ text }) => !/^:(global|deep|slotted|root)\b/.test(text));
  if (last < 0) return [selector.replace(ESCAPE, "$1")];
  const { lead, text } = compounds[last];
  const at = masked(text).search(/::|:(before|after|global|deep)\b|$/);
  const head = joined(compounds.slice(0, last)) + lead + text.slice(0, at);
  const tail = text.slice(at) + joined(compounds.slice(last + 1));
  return [head, tail].map((half) => half.replace(ESCAPE, "$1"));
}
