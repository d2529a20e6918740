// The outline of a Vue component.

import { inCodePoints, withoutBom } from "./offsets.mjs";
import { load } from "./packages.mjs";

const { compileTemplate, parse } = load("vue/compiler-sfc");
const [ELEMENT, TEXT, ATTRIBUTE] = [1, 2, 6];
const [PLAIN, COMPONENT] = [0, 1];

export function outline({ source }) {
  const { descriptor, errors } = parse(withoutBom(source), { sourceMap: false });
  const elements = [];
  function visit(node, parent) {
    const isShown = node.type === ELEMENT && [PLAIN, COMPONENT].includes(node.tagType);
    if (isShown) {
      const literal = node.props.filter((prop) => prop.type === ATTRIBUTE);
      elements.push({
        tag: node.tag,
        start: node.loc.start.offset,
        end: node.loc.end.offset,
        parent,
        is_component: node.tagType === COMPONENT,
        attributes: Object.fromEntries(
          literal.map((prop) => [prop.name, prop.value?.content ?? ""]),
        ),
        text: node.children
          .filter((c) => c.type === TEXT && c.content.trim())
          .map((c) => c.content),
      });
    }
    const inner = isShown ? elements.length - 1 : parent;
    for (const child of node.children ?? []) visit(child, inner);
  }
  visit(descriptor.template?.ast ?? {}, null);
  const faults = errors.length ? errors : compiled(descriptor);
  const error = faults.map((fault) => (fault.message ?? fault).split("\n")[0]).join(" ");
  return {
    elements: inCodePoints(elements, source),
    error: error.replace(/ \(\d+:\d+\)/g, "") || null,
  };
}

function compiled({ template, script, scriptSetup }) {
  if (!template || template.lang) return [];
  const isTS = /^ts/.test((scriptSetup ?? script)?.lang ?? "");
  const compilerOptions = { expressionPlugins: isTS ? ["typescript"] : [], sourceMap: false };
  const given = { source: template.content, filename: "x.vue", id: "x", compilerOptions };
  return compileTemplate(given).errors;
}
