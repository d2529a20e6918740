// Merging a variant's CSS into stylesheets. Every byte outside the rules that it names stays.

import {
  headOf,
  isGroup,
  keyOf,
  parseSheet,
  postcss,
  removeWithEmptyParents,
  tidy,
} from "./css.mjs";
import { isOneLine, marginOf, print } from "./layout.mjs";
import { withoutBom } from "./offsets.mjs";
import { existingIn, rulesOf } from "./variant.mjs";

/** A rule replaces its namesake. New ones go into the first sheet. */
export function merge({ sheets, variant, values }) {
  const roots = sheets.map((sheet) => parseSheet(sheet.text));
  const existing = existingIn(sheets, roots);
  const [replaced, placed] = [[], []];
  for (const rule of baked(rulesOf(variant, existing), values)) {
    const old = existing.get(keyOf(rule));
    if (old) replaced.push(`${keyOf(old)} {${old.node.nodes.map(String).map(tidy).join(";")}}`);
    placed.push(old ? replace(old, rule.node) : add(roots[0], rule, sheets[0], placed));
  }
  const bom = (text) => text.slice(0, text.length - withoutBom(text).length);
  return { texts: sheets.map((sheet, at) => bom(sheet.text) + roots[at]), replaced };
}

/** One rule for each selector: the plain one, with the chosen branches folded into it. */
function baked(rules, values) {
  const chosen = rules.filter(({ when }) =>
    when.every((test) => test.values.includes(values[test.id])),
  );
  const folded = new Map(chosen.map((rule) => [keyOf(rule), null]));
  for (const rule of chosen.sort((a, b) => a.when.length - b.when.length)) {
    const first = folded.get(keyOf(rule));
    if (first && rule.node.selector) fold(first.node, rule.node);
    else {
      const node = rule.node.clone(rule.node.selector ? { selector: rule.head } : {});
      folded.set(keyOf(rule), { ...rule, node });
    }
  }
  return [...folded.values()];
}

function fold(into, rule) {
  const family = (node) => node.prop?.split("-")[0];
  const earlier = [...into.nodes];
  for (const node of rule.clone().nodes.slice()) {
    const same = earlier.findLast((each) => each.parent && each.prop && each.prop === node.prop);
    if (same?.important && !node.important) continue;
    // It keeps its place, unless a later shorthand or longhand would then override it.
    const later = into.nodes.slice(into.nodes.indexOf(same) + 1);
    if (same && !later.some((each) => family(each) === family(node))) same.replaceWith(node);
    else {
      same?.remove();
      into.append(node);
    }
  }
}

function replace({ node: old, sheet }, node) {
  const said = (rule) => rule.nodes.map((each) => print(each, "", sheet, true)).join();
  if (!node.nodes.length) return removeWithEmptyParents(old);
  if (said(old) === said(node)) return old;
  const margin = marginOf(old) ?? "";
  const fresh = postcss.parse(
    print(node, margin, layoutOf(old, margin, sheet), isOneLine(old)),
  ).first;
  const { before, between } = old.raws;
  old.removeAll();
  for (const child of fresh.nodes.slice()) {
    const gap = child.raws.before;
    old.append(child);
    child.raws.before = gap;
  }
  Object.assign(old.raws, { before, between, after: fresh.raws.after, semicolon: true });
  return old;
}

function layoutOf(rule, margin, sheet) {
  const unit = marginOf(rule?.nodes?.[0])?.slice(margin.length);
  return { unit: unit || sheet.unit, newline: sheet.newline };
}

/** After the last plain rule, so that the queries below still override it, as they do the others. */
function add(root, { within, node }, sheet, placed) {
  if (!node.nodes.length) return undefined;
  let [container, missing] = [root, within];
  for (; missing.length; missing = missing.slice(1)) {
    const isIt = (each) => isGroup(each) && tidy(headOf(each)) === tidy(missing[0]);
    const group = container.nodes.findLast(isIt);
    // A group above a rule that the variant wrote first could not override that rule.
    const isPassed =
      group &&
      placed.some(
        (rule) => rule?.parent === container && container.index(rule) > container.index(group),
      );
    if (!group || (isPassed && group.name !== "layer")) break;
    container = group;
  }
  const text = missing.reduceRight((inner, head) => `${head}{${inner}}`, String(node));
  const plain = container.nodes.findLast((each) => each.type === "rule");
  const previous =
    missing.length || !node.selector
      ? container.last
      : (plain ?? container.nodes.findLast((each) => !isGroup(each)));
  const outer = container === root ? null : (marginOf(container) ?? "") + sheet.unit;
  const margin = marginOf(container.last) ?? outer ?? (root.first ? "" : sheet.margin);
  const isTerse = isOneLine(plain) && (!missing.length || isOneLine(container.last));
  const fresh = postcss.parse(
    print(postcss.parse(text).first, margin, layoutOf(plain, margin, sheet), isTerse),
  ).first;
  const isDense =
    container.nodes.length > 1 &&
    !container.nodes.slice(1).some((each) => /\n\s*\n/.test(each.raws.before));
  const gap =
    isOneLine(container) && container !== root
      ? " "
      : sheet.newline.repeat(isDense ? 1 : 2) + margin;
  insert(container, previous, fresh, gap, sheet.start ? sheet.newline + margin : "");
  if (!sheet.text) root.raws.after = sheet.newline;
  return fresh;
}

/** postcss would copy its neighbours' white space. */
function insert(container, previous, node, gap, firstGap) {
  const { first } = container;
  const opening = first?.raws.before ?? firstGap;
  // A comment on a rule's last line, or at the very end, belongs to what is above it.
  const trails = (each) => each?.type === "comment" && (!each.next() || marginOf(each) === undefined);
  if (previous) container.insertAfter(trails(previous.next()) ? previous.next() : previous, node);
  else container.prepend(node);
  node.raws.before = previous ? gap : opening;
  if (first && !previous) first.raws.before = gap;
}
