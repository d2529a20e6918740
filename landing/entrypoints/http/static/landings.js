// Every landing, a page at a time. The filters live in the address.

import { get, withQuery } from "./api.js";
import { h } from "./dom.js";
import { words } from "./format.js";
import { empty, landingRows, panel } from "./parts.js";

const STATES = [
  ...["open", "done", "queued", "verifying", "held", "landed", "awaiting-restart"],
  ...["probation", "running", "rejected", "cancelled", "rolled-back"],
];

export const title = () => "Landings";

export const load = ({ route }) => get("landings", route.query);

export function draw({ route: { query }, data: { landings, next_before } }) {
  const page = (name, before) =>
    h("a.button", { key: name, href: withQuery("#/landings", { ...query, before }) }, name);
  const pages = [query.before && page("Newest"), next_before && page("Older", next_before)];
  return [
    h("h1", "Landings"),
    filters(query),
    panel(
      "Newest first",
      null,
      landings.length ? landingRows(landings) : empty("No landing matches."),
      pages.some(Boolean) && h("nav.pages", { "aria-label": "Pages" }, pages),
    ),
  ];
}

function filters(query) {
  const onsubmit = (event) => {
    event.preventDefault();
    const given = [...new FormData(event.currentTarget)].map(([name, value]) => [
      name,
      value.trim(),
    ]);
    location.hash = withQuery("#/landings", Object.fromEntries(given));
  };
  const option = (value) => h("option", { value, selected: value === query.state }, words(value));
  const field = (label, name, placeholder) =>
    h("label", label, h("input", { name, placeholder, value: query[name], autocapitalize: "off" }));
  return h(
    "form.filters",
    { key: JSON.stringify(query), onsubmit, role: "search" },
    h(
      "label",
      "State",
      h("select", { name: "state" }, h("option", { value: "" }, "any"), STATES.map(option)),
    ),
    field("Agent", "agent", "any"),
    field("Changed path", "path", "a whole path, from the root"),
    h("button", "Filter"),
  );
}
