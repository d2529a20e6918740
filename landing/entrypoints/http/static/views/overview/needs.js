// What needs a person.

import { h } from "../../dom.js";
import { count, words } from "../../format.js";
import { healthOf } from "../../parts/health.js";
import { age, awaitsApproval, logOfDeploy } from "../../parts/parts.js";
import { prose } from "../../parts/prose.js";
import { jobsInNeed } from "../jobs.js";

const MOST_HELD = 6;
// Where to look, for the problems that have no log.
const PLACES = {
  "rollback-limit": "#/deploys",
  "restart-limit": "#/deploys",
  "rate-limit": "#/landings?state=held",
};

// One that waits for another landing needs nobody: that other one does. A limit is one problem.
const heldIn = (status) =>
  status.landings.filter(
    ({ state, reason }) => state === "held" && !["dependency", "rate-limit"].includes(reason),
  );

/** The lane's problems, an outage counting once, and the states that nobody should overlook. */
function troubleIn(status) {
  const { problems, lane, paused, landings, process } = status;
  const waiting = landings.filter((landing) => !landing.done).length;
  const isDown =
    healthOf(status).isDown && !problems.some((each) => each.deploy === process.deploy);
  const isPaused = paused && waiting > 0 && !problems.some(({ code }) => code === "rollback-limit");
  return [
    isDown && {
      code: "agent-down",
      message: `The agent is not serving. ${process.exits[0]?.detail ?? ""}`,
      next:
        process.health === "stopped"
          ? "Run `landing supervise`."
          : (process.search ?? "Its supervisor is trying to start it."),
      deploy: process.deploy,
    },
    ...problems.filter((each) => !each.part_of),
    !lane.running && {
      code: "lane-stopped",
      message: "No lane is running, so nothing lands.",
      next: "Start it with `landing up` or `landing run`.",
    },
    isPaused && {
      code: "paused",
      message: `The lane is paused, with ${count(waiting, "landing")} open.`,
      next: "Trunk stays where it is until you resume.",
    },
  ].filter(Boolean);
}

export const countNeeds = (status) =>
  troubleIn(status).length + heldIn(status).length + jobsInNeed(status).length;

export function needs(status) {
  const total = countNeeds(status);
  const attributes = { key: "needs", "aria-label": "Needs you" };
  if (!total) {
    const tone = healthOf(status).tone === "warn" ? "idle" : "good";
    return h("section.calm", attributes, h(`span.dot.${tone}`), "Nothing needs you.");
  }
  const held = heldIn(status).sort((a, b) => awaitsApproval(b) - awaitsApproval(a));
  const all =
    held.length > MOST_HELD && h("a", { href: "#/landings?state=held" }, "All held landings");
  return h(
    "section.panel.needs",
    attributes,
    h("header", h("h2", "Needs you", h("span.count", total)), h("div.aside", all)),
    h(
      "ul",
      troubleIn(status).map((each) => problem(each, status.problems)),
      jobsInNeed(status).map(job),
      held.slice(0, MOST_HELD).map(hold),
    ),
  );
}

function need({ key, code, tone = "warn", title, notes, at, link }) {
  const lines = notes.map((note) => h("p.note", prose(note)));
  const text = h("div", h("p.title", title), lines);
  return h("li", { key }, h(`span.badge.${tone}`, words(code)), text, at && age(at), link);
}

function problem({ code, message, next, deploy }, all) {
  const parts = all.filter((each) => each.part_of === code).map((each) => each.message);
  const [href, label] = deploy ? [logOfDeploy(deploy), "Open the log"] : [PLACES[code], "Open"];
  return need({
    key: code,
    code,
    tone: code === "paused" ? "warn" : "bad",
    title: prose(message),
    notes: [next, ...parts],
    link: href && h("a.button", { href }, label),
  });
}

function opener(kind, id, isReview) {
  const [name, verb] = isReview ? ["a.button.primary", "Review"] : ["a.button", "Open"];
  return h(name, { href: `#/${kind}s/${id}`, "aria-label": `${verb} ${kind} ${id}` }, verb);
}

const hold = (landing) =>
  need({
    key: landing.id,
    code: landing.reason,
    title: [h("span.number", `#${landing.id}`), " ", h("bdi", landing.title)],
    notes: [awaitsApproval(landing) ? landing.message : `${landing.message} ${landing.next}`],
    at: landing.submitted_at,
    link: opener("landing", landing.id, awaitsApproval(landing)),
  });

const job = ({ id, reason, title, message, updated_at }) =>
  need({
    key: `job-${id}`,
    code: reason ?? "interrupted",
    title: [h("span.number", `Job ${id}`), " ", h("bdi", title)],
    notes: [message],
    at: updated_at,
    link: opener("job", id, reason === "approval"),
  });
