// Every landing, a page at a time. The filters live in the address.

import { get, withQuery } from "../api.js";
import { h } from "../dom.js";
import { count, number, words } from "../format.js";
import { empty, panel } from "../parts/parts.js";
import { landingRows } from "../parts/rows.js";
import { wholeNumber } from "../route.js";

const LONGEST_SEARCH = 400;
const STATES = [
  ...["open", "done", "failed", "queued", "verifying", "held", "landed", "awaiting-restart"],
  ...["probation", "running", "rejected", "cancelled", "rolled-back"],
];

export const title = () => "Landings";

const understood = ({ state, q, agent, path, before }) => ({
  state: STATES.includes(state) && state,
  q: q?.slice(0, LONGEST_SEARCH),
  agent,
  path,
  before: wholeNumber(before) || null,
});

export const load = ({ route }) => get("landings", { ...understood(route.query), count: true });

export function draw({ route, data: { landings, next_before, place } }) {
  const query = understood(route.query);
  const address = (changes) => withQuery("#/landings", { ...query, before: null, ...changes });
  const page = (name, before) => h("a.button", { key: name, href: address({ before }) }, name);
  const span = `${number(place.newer + 1)} to ${number(place.newer + landings.length)}`;
  const pages = [
    h("span.note", landings.length > 0 && `${span} of ${number(place.total)}`),
    place.newer_before && page("Newest"),
    place.newer > 0 && page("Newer", place.newer_before),
    next_before && page("Older", next_before),
  ];
  const unknown = !query.state && route.query.state;
  return [
    h("h1", "Landings"),
    filters(query, address),
    unknown && h("p.warning", "No state is called “", h("bdi", unknown), "”, so all are shown."),
    exactFilters(query, address),
    panel(
      "Newest first",
      count(place.total, "landing"),
      landings.length ? landingRows(landings) : empty("No landing matches."),
      place.total > landings.length && h("nav.pages", { "aria-label": "Pages" }, pages),
    ),
  ];
}

function filters({ state, q }, address) {
  const onsubmit = (event) => {
    event.preventDefault();
    const form = new FormData(event.currentTarget);
    location.hash = address({ state: form.get("state"), q: form.get("q").trim() });
  };
  const option = (value) => h("option", { value, selected: value === state }, words(value));
  const placeholder = "title, branch, agent or path";
  const field = { name: "q", type: "search", value: q, placeholder, autocapitalize: "off" };
  return h(
    "form.filters",
    { key: `${state} ${q}`, onsubmit, role: "search" },
    h("label", "Search", h("input", field)),
    h(
      "label",
      "State",
      h("select", { name: "state" }, h("option", { value: "" }, "any"), STATES.map(option)),
    ),
    h("button", "Filter"),
  );
}

/** Those that a link on a landing has set. */
function exactFilters(query, address) {
  const filter = (name) => {
    const clear = h("a", { href: address({ [name]: null }) }, `Any ${name}`);
    return h("p", { key: name }, `Only the ${name} `, h("code", query[name]), " · ", clear);
  };
  return ["agent", "path"].filter((name) => query[name]).map(filter);
}
