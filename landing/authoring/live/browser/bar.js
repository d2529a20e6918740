// The bar. Its parts are made once and then shown or hidden, so typing and dragging survive news.

import { controlFor, segments } from "./controls.js";
import { h } from "./dom.js";
import { names } from "./helper.js";

const button = (text, onclick, className = "", more = {}) =>
  h("button", { type: "button", className, onclick, ...more }, text);
const row = (className, ...children) => h("div", { className: `line ${className}` }, ...children);

/** `on` has a function for each thing that a person can do. */
export function createBar(layer, on) {
  const submitting = (action, input) => async (event) => {
    event.preventDefault();
    if (input.value.trim() && (await action(input.value))) input.value = "";
  };
  const field = (label) =>
    h("input", {
      type: "text",
      placeholder: label,
      "aria-label": label,
      maxLength: 4000,
      autocomplete: "off",
    });

  const pick = button("Pick an element", on.pick, "pick", { "aria-keyshortcuts": "Alt+L" });
  pick.append(h("kbd", { "aria-hidden": "true" }, "Alt L"));
  const keys = (text, ...glyphs) =>
    h(
      "span",
      { className: "keys" },
      glyphs.map((each) => h("kbd", {}, each)),
      text,
    );
  const picking = row(
    "",
    h("strong", {}, "Click an element"),
    keys("move", "←", "↑", "↓", "→"),
    keys("pick", "Enter"),
    button("Cancel", on.cancel, "quiet"),
  );

  const [tag, place, wish] = [
    h("strong"),
    h("span", { className: "place" }),
    field("What should change?"),
  ];
  const counts = Array.from({ length: names.mostVariants }, (_, at) =>
    h("option", { value: at + 1, selected: at === 2 }, `${at + 1} variant${at ? "s" : ""}`),
  );
  const count = h("select", { "aria-label": "How many" }, counts);
  const go = h("button", { className: "primary" }, "Go");
  const asking = h(
    "form",
    { onsubmit: submitting((text) => on.ask(text, Number(count.value)), wish) },
    row(
      "head",
      tag,
      place,
      button("Pick again", on.pick, "quiet"),
      button("Cancel", on.cancel, "quiet"),
    ),
    row("", wish, count, go),
  );

  const [tabs, title, params] = [h("div"), h("span", { className: "caption" }), row("params")];
  const followUp = field("Ask for a change…");
  const accepts = [
    button("Accept and submit", () => on.accept(true)),
    button("Accept", () => on.accept(false), "primary"),
  ];
  const discard = () => button("Discard", on.discard, "quiet");
  const comparing = h(
    "form",
    { onsubmit: submitting(on.refine, followUp) },
    row("head", tabs, title, discard()),
    params,
    row("", followUp, accepts),
  );

  const [news, leave, resume] = [
    h("span", { role: "status" }),
    discard(),
    button("Retry", on.retry),
  ];
  const status = row("status", news, resume, leave);
  status.tabIndex = -1; // Focus waits here, and not on Discard, where a second Enter would land.
  const cards = h("div", { className: "notices", role: "alert" });
  const bar = h(
    "section",
    { className: "bar", "aria-label": "Live variants" },
    pick,
    picking,
    asking,
    comparing,
    status,
  );
  const dock = h("div", { className: "dock" }, cards, bar);
  layer.append(dock);

  let [drawn, chooser, controls] = [{}, null, []];
  const isNew = (name, value) => {
    const was = drawn[name];
    drawn[name] = JSON.stringify(value);
    return was !== drawn[name];
  };

  function drawComparison({ open, variants, shown, values, isBusy }) {
    const { folder } = open.revision;
    if (isNew("tabs", folder)) {
      const options = variants.map((_, at) => ({
        value: at + 1,
        text: `${at + 1}`,
        title: `Variant ${at + 1}`,
      }));
      chooser = segments(
        "Variants",
        [{ value: 0, text: "Original", title: "Original" }, ...options],
        on.show,
      );
      tabs.replaceChildren(chooser.element);
    }
    chooser.set(shown);
    variants.forEach(
      ({ state }, at) => void Object.assign(chooser.labels[at + 1].dataset, { state }),
    );
    const variant = variants[shown - 1];
    title.replaceChildren(
      h("strong", {}, variant?.label ?? ""),
      h("span", { className: "place" }, short(open.place)),
    );
    if (isNew("params", [folder, shown])) {
      controls = (variant?.params ?? []).map((param) => ({
        param,
        ...controlFor(param, (value, isFinal) => on.tune(param.id, value, isFinal)),
      }));
      params.replaceChildren(...controls.map((each) => each.element));
    }
    for (const { param, set } of controls) set(values[param.id]);
    for (const each of accepts) each.disabled = isBusy || variant?.state !== names.state.mounted;
  }

  function drawCards({ open, variants, notice }) {
    const failed = variants.flatMap(({ state, error, url }, at) =>
      state === names.state.failed
        ? { title: `Variant ${at + 1} did not render`, text: error, url }
        : [],
    );
    if (!isNew("cards", [failed, notice, open?.setback])) return;
    const card = ({ title, text, url, tone = "bad" }, action) =>
      h(
        "div",
        { className: `notice ${tone}` },
        h("div", {}, h("strong", {}, title), h("p", {}, text ?? ""), url && h("code", {}, url)),
        action,
      );
    const notices = notice ? [card(notice, button("Dismiss", on.dismiss, "quiet"))] : [];
    if (open?.setback) notices.push(card({ title: "Nothing has changed", text: open.setback }));
    cards.replaceChildren(
      ...failed.map((each) => card(each, button("Retry", on.retry))),
      ...notices,
    );
  }

  function draw(state) {
    const { open, picked, isPicking, isAttached } = state;
    const part = open
      ? open.revision
        ? comparing
        : status
      : isPicking
        ? picking
        : picked
          ? asking
          : pick;
    const hadFocus = layer.matches(":focus-within") || part === asking;
    for (const each of [pick, picking, asking, comparing]) each.hidden = each !== part;
    bar.hidden = !isAttached;
    if (!open) dock.classList.toggle("top", !!picked?.isLow);
    bar.classList.toggle("wide", part !== pick && part !== picking);
    if (part === comparing) drawComparison(state);
    tag.textContent = picked?.label ?? "";
    place.textContent = picked?.place ? short(picked.place) : "Finding its source…";
    go.disabled = state.isBusy;
    news.textContent = open ? waitingFor(state) : "";
    status.hidden = !news.textContent;
    status.classList.toggle("busy", open?.doing !== names.doing.stuck);
    resume.hidden = open?.doing !== names.doing.stuck;
    leave.hidden = part !== status;
    drawCards(state);
    const first = () => part.querySelector("input:checked") ?? part.querySelector("input") ?? part;
    if (
      isNew("part", [pick, picking, asking, comparing, status].indexOf(part)) &&
      hadFocus &&
      part !== picking
    )
      first().focus();
  }

  return {
    draw,
    focus: () =>
      bar
        .querySelector(":scope > :not([hidden]) :is(input:checked, button:not([hidden]))")
        ?.focus(),
  };
}

const short = (place) => place.split("/").slice(-2).join("/");

function waitingFor({ open, variants, isHere, shown }) {
  if (open.doing !== names.doing.choice) return open.message;
  if (!isHere) return "Waiting for the element to appear on this page.";
  const state = variants[shown - 1]?.state;
  return [undefined, names.state.mounted, names.state.failed].includes(state)
    ? ""
    : "Waiting for the dev server…";
}
