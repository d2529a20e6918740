// Svelte markup as a component of its own, which the bar can mount with no edit of the source.

import {
  compoundsOf,
  ESCAPE,
  joined,
  parseSheet,
  removeWithEmptyParents,
  rulesIn,
} from "./css.mjs";
import { Unsupported, walk } from "./holes.mjs";
import { keepMatching } from "./matching.mjs";
import { withoutBom } from "./offsets.mjs";
import { parse } from "./svelte.mjs";

const script = (lang) => `<script module${lang}>
  export { flushSync, mount, unmount } from "svelte";
</script>

<script${lang}>
  let { landingValues } = $props();
  let landing0 = $state.raw((() => landingValues)());
  export const landingUpdate = (values) => (landing0 = values);

  function landingSettled(record) {
    if (record.outcome === "pending") return new Promise(() => {});
    return record.outcome === "catch" ? Promise.reject(record) : record;
  }
</script>

`;

/** A component for each variant, or null where the original does not show all that it reads. */
export function scaffoldAll({ before, original, after, variants }) {
  const given = faithful(before, original, after);
  const isShown = (use) =>
    given.uses.some(
      (has) => has.path === use.path && has.guards.every((g) => use.guards.includes(g)),
    );
  const components = variants.map((markup) => {
    const stub = given && faithful(before, markup, after);
    return stub?.uses.every(isShown) ? stub.component : null;
  });
  return { components, shape: given?.shape };
}

function faithful(before, markup, after) {
  try {
    const stub = scaffold(before, markup, after);
    return restore(stub) === markup ? stub : null;
  } catch (error) {
    if (error instanceof Unsupported || error.name === "CompileError") return null;
    throw error;
  }
}

export function scaffold(before, markup, after) {
  const { root, start, ...walked } = walkPart(withoutBom(before), markup, after);
  const lang = [root.instance, root.module].some((each) =>
    each?.attributes.some((a) => a.name === "lang"),
  );
  const head = script(lang ? ' lang="ts"' : "");
  const body = filled(markup, start, walked.holes, (hole) => hole.text);
  const originals = walked.holes.map((hole) => markup.slice(hole.start - start, hole.end - start));
  const tail = root.css ? styleOf(root.css, withoutBom(before) + markup + after, markup) : "\n";
  return { ...walked, component: head + body + tail, head, tail, originals };
}

/** Reads the component afresh, and gives each of its holes back what stood there. */
export function restore({ component, head, tail, originals }) {
  const body = component.slice(head.length, -tail.length);
  const { holes, start } = walkPart(head, body, tail);
  return holes.length === originals.length
    ? filled(body, start, holes, (_, at) => originals[at])
    : null;
}

function walkPart(before, markup, after) {
  const [source, start] = [before + markup + after, before.length];
  const root = parse(source);
  const nodes = nodesIn(root.fragment, start, start + markup.length);
  if (!nodes.length) throw new Unsupported("nothing");
  const outside = new Set(`${before} ${after}`.match(/[\p{ID_Continue}$]+/gu));
  return { root, start, ...walk(source, nodes, outside) };
}

function nodesIn(node, start, end) {
  if (Array.isArray(node)) return node.flatMap((each) => nodesIn(each, start, end));
  if (!node?.type || node.end <= start || node.start >= end) return [];
  if (node.start >= start && node.end <= end) return [node];
  return Object.values(node).flatMap((child) => nodesIn(child, start, end));
}

function filled(markup, start, holes, textOf) {
  let [text, done] = ["", 0];
  holes.forEach((hole, at) => {
    text += markup.slice(done, hole.start - start) + textOf(hole, at);
    done = hole.end - start;
  });
  return text + markup.slice(done);
}

/** The rules that match. Whatever they ask of ancestors may be outside the stub, so that is global. */
function styleOf({ start, content }, source, markup) {
  const root = parseSheet(source.slice(content.start, content.end));
  keepMatching(root, markup, true);
  for (const { node } of rulesIn(root).filter((rule) => rule.node.selector)) {
    const selectors = node.selectors.flatMap((selector) => {
      const compounds = compoundsOf(selector);
      const own = compounds.findLastIndex(({ text }) => !text.startsWith(":global"));
      const above = joined(compounds.slice(0, own)).replace(ESCAPE, "$1");
      if (own < 0) return [];
      return own ? `:global(${above})${joined(compounds.slice(own))}` : selector;
    });
    if (selectors.length) node.selectors = selectors;
    else removeWithEmptyParents(node);
  }
  return `\n\n${source.slice(start, content.start)}${root}\n</style>\n`;
}
