// The pieces that several views share.

import { h } from "./dom.js";
import { clock, day, duration, figure, listed, secondsSince, words } from "./format.js";

const TONES = {
  good: ["running", "live", "pass"],
  busy: ["verifying", "landed", "awaiting-restart", "probation", "claimed", "pending"],
  warn: ["held", "no-verdict", "none", "overridden"],
  bad: ["rejected", "rolled-back", "failed", "fail", "rolling-back"],
};
// How many of the four stages lie behind it: the queue, the checks, trunk, the process.
export const STAGE = {
  queued: 0,
  held: 0,
  verifying: 1,
  landed: 2,
  "awaiting-restart": 2,
  probation: 3,
};

export const toneOf = (state) =>
  Object.keys(TONES).find((tone) => TONES[tone].includes(state)) ?? "idle";

export const badge = (state, tone = toneOf(state)) => h(`span.badge.${tone}`, words(state));

export const stateOf = ({ state, done }) =>
  badge(state, done && state === "landed" ? "good" : toneOf(state));

export const awaitsApproval = ({ state, reason }) =>
  state === "held" &&
  ["likely-secret", "protected-path", "shared-path", "tests-weakened"].includes(reason);

export const overridden = ({ override }) => override && [badge("overridden"), ` ${override} `];

export const commit = (id) => h("code.commit", { title: id }, id.slice(0, 8));

export const landingLink = (id) => h("a.number", { href: `#/landings/${id}` }, `#${id}`);

export function landingLinks(ids, most = 6) {
  const links = ids.slice(0, most).map((id, index) => [index ? " " : null, landingLink(id)]);
  return [links, ids.length > most && ` and ${ids.length - most} more`];
}

/** A sentence of the lane's, in which `this` is a command. */
export const prose = (text) =>
  text.split(/`([^`]+)`/).map((piece, index) => (index % 2 ? h("code", piece) : piece));

const ageOf = (at) => duration(Math.floor(secondsSince(at)));

export const age = (at) =>
  h("time.age", { datetime: at, title: `${day(at)} ${clock(at)}` }, ageOf(at));

export function advanceAges() {
  for (const time of document.querySelectorAll("time.age")) {
    const text = ageOf(time.dateTime);
    if (time.textContent !== text) time.textContent = text;
  }
}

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

/** What a program printed, without its colour codes. */
export function output(label, text) {
  const plain = text.replace(/\x1b\[[0-9;?]*[A-Za-z]/g, "").replace(/\r+\n?/g, "\n");
  return h("pre.output", { tabindex: 0, role: "group", "aria-label": label }, plain);
}

export function landingRows(landings, noteOf = outcomeOf) {
  return h(
    "ol.rows",
    landings.map((landing) => landingRow(landing, noteOf(landing))),
  );
}

function landingRow(landing, note) {
  const link = h(
    "a.row",
    { href: `#/landings/${landing.id}` },
    h("span.number", `#${landing.id}`),
    h(
      "span.what",
      h("span.title", landing.title),
      h("span.note", landing.agent && [landing.agent, " · "], overridden(landing), note),
    ),
    h("span.state", stateOf(landing), !landing.done && track(landing)),
    age(landing.submitted_at),
  );
  return h("li", { key: landing.id }, link);
}

function track({ state }) {
  const stages = [0, 1, 2, 3].map((stage) =>
    h(stage < STAGE[state] ? "i.past" : stage === STAGE[state] ? "i.now" : "i"),
  );
  return h(`span.track.${toneOf(state)}`, { "aria-hidden": "true" }, stages);
}

/** What a landing cost, or else why it has not landed. */
export function outcomeOf({ state, reason, done, verification, deploy, message }) {
  if (!done || !verification || !["running", "landed"].includes(state)) return prose(message);
  const ran = verification.checks.filter((check) => check.outcome === "pass").map(checkInBrief);
  const way = deploy && (reason === "deploy-skipped" ? "no restart" : "restarted");
  return [listed(ran) || "no check ran", way].filter(Boolean).join(" · ");
}

function checkInBrief({ name, tests, total_tests: total, score }) {
  if (score) return `${name} ${figure(score.mean)}`;
  return total === null ? name : `${name} ${tests.length}/${total}`;
}
