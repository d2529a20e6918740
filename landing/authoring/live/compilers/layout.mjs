// Writing a rule in a stylesheet's own indentation and line ends.

import { headOf } from "./css.mjs";

/** The first line is left for the caller to indent. */
export function print(node, margin, layout, isOneLine = false) {
  const { unit, newline } = layout;
  if (node.type === "comment") return `/* ${node.text} */`;
  if (node.type === "decl") {
    const value = node.value.replace(/\s*\n\s*/g, newline + margin + unit);
    return `${node.prop}: ${value}${node.important ? " !important" : ""};`;
  }
  const head = headOf(node).replace(/\s*\n\s*/g, newline + margin);
  if (!node.nodes) return `${head};`;
  const inner = node.nodes.map((each) => print(each, margin + unit, layout, isOneLine));
  if (isOneLine) return `${head} { ${inner.join(" ")} }`;
  const gap = (at) => (at && node.nodes[at].nodes ? newline : "") + newline + margin + unit;
  return `${head} {${inner.map((text, at) => gap(at) + text).join("")}${newline}${margin}}`;
}

/** The white space at the start of a node's line, if the node is first on it. */
export const marginOf = (node) => node?.raws.before?.match(/\n([ \t]*)$/)?.[1];

export const isOneLine = (node) => !!node?.nodes?.length && !String(node).includes("\n");
