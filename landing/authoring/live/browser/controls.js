// The controls for a variant's parameters, and for choosing among a few things.

import { h } from "./dom.js";

let groups = 0;

/** Native radio buttons, so the arrow keys and a screen reader already know it. */
export function segments(label, options, choose) {
  const name = `group-${groups++}`;
  const inputs = options.map(({ value, title }) =>
    h("input", { type: "radio", name, "aria-label": title, onchange: () => choose(value) }),
  );
  const labels = options.map(({ text, title }, at) =>
    h("label", { title }, inputs[at], h("span", {}, text)),
  );
  const element = h(
    "div",
    { className: "segments", role: "radiogroup", "aria-label": label },
    labels,
  );
  const set = (value) => {
    inputs[options.findIndex((option) => option.value === value)].checked = true;
  };
  return { element, labels, set };
}

/** `tune(value, isFinal)` is called as it moves. */
export function controlFor(param, tune) {
  const label = param.label || param.id;
  const { element, set } = KINDS[param.kind](param, label, tune);
  return {
    element: h("div", { className: "param" }, h("span", { className: "name" }, label), element),
    set,
  };
}

const KINDS = {
  range({ min, max, step, unit }, label, tune) {
    const output = h("output");
    const input = h("input", {
      type: "range",
      min,
      max,
      step: step ?? (max - min) / 100,
      "aria-label": label,
    });
    input.oninput = () => tune(input.valueAsNumber, false);
    input.onchange = () => tune(input.valueAsNumber, true);
    const set = (value) => {
      input.value = value;
      input.style.setProperty("--filled", `${(100 * (value - min)) / (max - min)}%`);
      output.value = `${Number(value.toFixed(3))}${unit}`;
    };
    return { element: [input, output], set };
  },

  steps({ options }, label, tune) {
    const named = options.map((each) => ({
      value: each.value ?? each,
      text: each.label || (each.value ?? each),
    }));
    return segments(
      label,
      named.map((each) => ({ ...each, title: each.text })),
      (value) => tune(value, true),
    );
  },

  toggle(_, label, tune) {
    const input = h("input", {
      type: "checkbox",
      role: "switch",
      "aria-label": label,
      onchange: () => tune(input.checked, true),
    });
    return { element: input, set: (checked) => Object.assign(input, { checked }) };
  },
};
