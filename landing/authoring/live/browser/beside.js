// Mounting a variant next to the original, with no edit of the source. One way for each dialect.
// `mount` gives the new nodes, a way to bring them up to date, and a way to take them away.

import { names } from "./helper.js";
import { Unreadable, valuesOf } from "./mirror.js";

const isOurs = (element, mark) =>
  ![undefined, mark].includes(
    element.closest(`[${names.attribute}]`)?.getAttribute(names.attribute),
  );

const svelte = {
  module: (number) => `v${number}.svelte`,

  originals({ tag, file, at: [line, column] }) {
    return [...document.getElementsByTagName(tag)].filter((element) => {
      const loc = element.__svelte_meta?.loc;
      const path = `/${loc?.file.replace(/^(\.\.\/)+/, "")}`;
      return (
        loc?.line === line &&
        loc.column === column &&
        (`/${file}`.endsWith(path) || path.endsWith(`/${file}`))
      );
    });
  },

  mount({ module, shape }, original) {
    const [before, end] = [original.previousSibling, document.createComment("")];
    const props = { landingValues: valuesOf(shape, original) };
    original.before(end);
    let component = null;
    const nodes = () => {
      const found = [];
      for (let node = end; node && node !== before; node = node.previousSibling)
        found.unshift(node);
      return found;
    };
    const remove = () => {
      if (component) module.unmount(component);
      end.remove();
    };
    try {
      component = module.mount(module.default, {
        target: original.parentNode,
        anchor: end,
        props,
        intro: false,
      });
      module.flushSync();
    } catch (error) {
      for (const node of nodes()) node.remove();
      throw error;
    }
    return {
      nodes: nodes(),
      remove,
      update: () => module.flushSync(() => component.landingUpdate(valuesOf(shape, original))),
    };
  },
};

const html = {
  originals({ selector, place: [index, count] }, mark) {
    const found = [...document.querySelectorAll(selector)].filter(
      (element) => !isOurs(element, mark),
    );
    // A script has added or taken some, so counting no longer tells which is meant.
    if (found.length && found.length !== count) throw new Unreadable();
    return found.slice(index, index + 1);
  },

  mount({ markup }, original) {
    const box = document.createElement("template");
    box.innerHTML = markup;
    const nodes = [...box.content.childNodes];
    original.before(...nodes);
    return { nodes, update() {}, remove: () => nodes.forEach((node) => void node.remove()) };
  },
};

export const MOUNTERS = { svelte, html };
