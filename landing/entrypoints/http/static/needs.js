// What needs a person.

import { h } from "./dom.js";
import { count, words } from "./format.js";
import { jobsInNeed, need } from "./jobs.js";
import { age, awaitsApproval, prose } from "./parts.js";
import { act } from "./session.js";

const MOST_HELD = 6;

// One that waits for another landing needs nobody: that other one does. A limit is one problem.
const heldIn = (status) =>
  status.landings.filter(
    ({ state, reason }) => state === "held" && !["dependency", "rate-limit"].includes(reason),
  );

function troubleIn({ problems, lane, paused, landings }) {
  const waiting = landings.filter((landing) => !landing.done).length;
  const stopped = {
    code: "lane-stopped",
    message: "No lane is running, so nothing lands.",
    next: "Start it with `landing up` or `landing run`.",
  };
  const pause = {
    code: "paused",
    message: `The lane is paused, with ${count(waiting, "landing")} open.`,
    next: "Trunk stays where it is until you resume.",
  };
  return [...problems, !lane.running && stopped, paused && waiting > 0 && pause].filter(Boolean);
}

export const countNeeds = (status) =>
  troubleIn(status).length + heldIn(status).length + jobsInNeed(status).length;

export const pauseButton = (paused) =>
  paused
    ? h("button", { onclick: () => act("Resume the lane", "resume") }, "Resume")
    : h("button", { onclick: () => act("Pause the lane", "pause") }, "Pause");

export function needs(status) {
  const total = countNeeds(status);
  const attributes = { key: "needs", "aria-label": "Needs you" };
  if (!total) return h("section.calm", attributes, h("span.dot.good"), "Nothing needs you.");
  const held = heldIn(status).sort((a, b) => awaitsApproval(b) - awaitsApproval(a));
  const all =
    held.length > MOST_HELD && h("a", { href: "#/landings?state=held" }, "All held landings");
  return h(
    "section.panel.needs",
    attributes,
    h("header", h("h2", "Needs you", h("span.count", total)), h("div.aside", all)),
    h(
      "ul",
      troubleIn(status).map(problem),
      jobsInNeed(status).map(need),
      held.slice(0, MOST_HELD).map(hold),
    ),
  );
}

function problem({ code, message, next }) {
  return h(
    "li",
    { key: code },
    h(`span.badge.${code === "paused" ? "warn" : "bad"}`, words(code)),
    h("div", h("p.title", prose(message)), h("p.note", prose(next))),
  );
}

function hold(landing) {
  const { id, title, reason, message, next } = landing;
  const [button, verb] = awaitsApproval(landing)
    ? ["a.button.primary", "Review"]
    : ["a.button", "Open"];
  return h(
    "li",
    { key: id },
    h("span.badge.warn", words(reason)),
    h(
      "div",
      h("p.title", h("span.number", `#${id}`), " ", title),
      h("p.note", prose(awaitsApproval(landing) ? message : `${message} ${next}`)),
    ),
    age(landing.submitted_at),
    h(button, { href: `#/landings/${id}`, "aria-label": `${verb} landing ${id}` }, verb),
  );
}
