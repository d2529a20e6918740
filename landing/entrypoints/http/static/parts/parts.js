// The small pieces that several views share.

import { h } from "../dom.js";
import { clock, day, duration, secondsSince, words } from "../format.js";
import { meaningOf } from "./terms.js";

const TONES = {
  good: ["running", "pass"],
  busy: ["verifying", "landed", "awaiting-restart", "probation", "claimed", "pending"],
  warn: ["held", "no-verdict", "none", "overridden"],
  bad: ["rejected", "rolled-back", "failed", "fail", "rolling-back"],
};

export const toneOf = (state) =>
  Object.keys(TONES).find((tone) => TONES[tone].includes(state)) ?? "idle";

export const badge = (state, tone = toneOf(state), title = null) =>
  h(`span.badge.${tone}`, { title }, words(state));

export function toneOfLanding({ state, done, reverting }) {
  if (reverting && done && state !== "rolled-back") return "warn";
  return done && state === "landed" ? "good" : toneOf(state);
}

export const stateOf = (landing) =>
  badge(landing.state, toneOfLanding(landing), meaningOf(landing.state));

export const awaitsApproval = ({ state, reason }) =>
  state === "held" &&
  ["likely-secret", "protected-path", "shared-path", "tests-weakened"].includes(reason);

export const overridden = ({ override }) =>
  override && [badge("overridden", "warn", meaningOf("overridden")), " ", h("bdi", override), " "];

export const commit = (id) => h("code.commit", { title: id }, id.slice(0, 8));

export const landingLink = (id) => h("a.number", { href: `#/landings/${id}` }, `#${id}`);

export function landingLinks(ids, most = 6) {
  const links = ids.slice(0, most).map((id, index) => [index ? " " : null, landingLink(id)]);
  return [links, ids.length > most && ` and ${ids.length - most} more`];
}

export const logOfDeploy = (id) => `#/deploys/${id}?log=end`;

const ageOf = (at) => duration(Math.floor(secondsSince(at)));

export const age = (at) =>
  h("time.age", { datetime: at, title: `${day(at)} ${clock(at)}` }, ageOf(at));

export function advanceAges() {
  for (const time of document.querySelectorAll("time.age")) {
    const text = ageOf(time.dateTime);
    if (time.textContent !== text) time.textContent = text;
  }
}

export function heading(label, title, facts) {
  const byline = facts.filter(Boolean).map((fact) => h("li", fact));
  const name = h("h1", h("span.number", label), " ", h("bdi", title));
  return h("div.heading", name, h("ul.byline", byline));
}

/** How something stands, with what can be done about it. */
export const verdict = (tone, lines, buttons) =>
  h(
    `section.verdict.${tone}`,
    { "aria-label": "State" },
    h("div", { role: "status" }, lines),
    buttons,
  );

export function panel(title, aside, ...content) {
  const head = h("header", h("h2", title), aside && h("div.aside", aside));
  return h("section.panel", { key: title, "aria-label": title }, head, content);
}

export const empty = (...content) => h("p.empty", content);

/** The first few items, with the rest folded away. */
export function folded(name, items, most) {
  if (items.length <= most + 2) return h(name, items);
  const rest = h(
    "details.more",
    h("summary", `${items.length - most} more`),
    h(name, items.slice(most)),
  );
  return [h(name, items.slice(0, most)), rest];
}
