// Landings as a list.

import { h } from "../dom.js";
import { figure, listed } from "../format.js";
import { age, overridden, stateOf, toneOf } from "./parts.js";
import { prose } from "./prose.js";

// How many of the four stages lie behind it: the queue, the checks, trunk, the process.
export const STAGE = {
  queued: 0,
  held: 0,
  verifying: 1,
  landed: 2,
  "awaiting-restart": 2,
  probation: 3,
};

export function landingRows(landings, { noteOf = outcomeOf, time = "submitted_at" } = {}) {
  const rows = landings.map((landing) =>
    row({
      href: `#/landings/${landing.id}`,
      number: `#${landing.id}`,
      title: landing.title,
      note: [
        landing.agent && [h("bdi", landing.agent), " · "],
        overridden(landing),
        noteOf(landing),
      ],
      state: [stateOf(landing), !landing.done && track(landing)],
      at: landing[time],
    }),
  );
  return h("ol.rows", rows);
}

export function row({ href, number, title, note, state, at }) {
  const link = h(
    "a.row",
    { href },
    h("span.number", number),
    h("span.what", h("span.title", h("bdi", title)), h("span.note", note)),
    h("span.state", state),
    age(at),
  );
  return h("li", { key: href }, link);
}

function track({ state }) {
  const stages = [0, 1, 2, 3].map((stage) =>
    h(stage < STAGE[state] ? "i.past" : stage === STAGE[state] ? "i.now" : "i"),
  );
  return h(`span.track.${toneOf(state)}`, { "aria-hidden": "true" }, stages);
}

/** What a landing cost, or else how it stands. */
export function outcomeOf(landing) {
  const { state, reason, done, verification, deploy, reverting, reverted_by } = landing;
  const stands = done && ["running", "landed"].includes(state) && !reverting && !reverted_by;
  if (!stands || !verification) return prose(landing.message, { links: false });
  const ran = verification.checks.filter((check) => check.outcome === "pass").map(checkInBrief);
  const way = deploy && (reason === "deploy-skipped" ? "no restart" : "restarted");
  return [listed(ran) || "no check ran", way].filter(Boolean).join(" · ");
}

function checkInBrief({ name, tests, total_tests: total, score }) {
  if (score) return `${name} ${figure(score.mean)}`;
  return total === null ? name : `${name} ${tests.length}/${total}`;
}
