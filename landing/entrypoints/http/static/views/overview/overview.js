// The first view: trunk, what is live and how it is doing, what needs a person, and the queue.

import { get } from "../../api.js";
import { h } from "../../dom.js";
import { count, listed, words } from "../../format.js";
import { buttons } from "../../frame/actions.js";
import { exitsPanel, healthNote, healthOf } from "../../parts/health.js";
import {
  age,
  badge,
  commit,
  empty,
  folded,
  landingLink,
  landingLinks,
  panel,
} from "../../parts/parts.js";
import { STAGE, landingRows, outcomeOf } from "../../parts/rows.js";
import { loadScores, trends } from "../../parts/scores.js";
import { term } from "../../parts/terms.js";
import { waysBack } from "../../parts/ways-back.js";
import { deployRows } from "../deploys.js";
import { charts } from "./charts.js";
import { needs } from "./needs.js";

const MOST_QUEUED = 30;
const MOST_FINISHED = 5;
const MOST_DEPLOYS = 5;
const PAUSE = { name: "Pause the lane", label: "Pause", path: "pause" };
const RESUME = { name: "Resume the lane", label: "Resume", path: "resume" };

export const title = () => "Overview";

export async function load({ status, earlier }) {
  // The figures and the history move only when a landing or a deploy does.
  const states = status.landings.map(({ id, state }) => [id, state]);
  const { deploy, live, problems, process } = status;
  const moment = JSON.stringify([states, deploy, live, problems, process?.exits]);
  if (earlier?.moment === moment) return earlier;
  const [figures, deploys, scores] = await Promise.all([
    get("figures"),
    get("deploys", { limit: 20 }),
    loadScores(),
  ]);
  return { moment, figures, deploys, scores };
}

export function draw({ status, data }) {
  return [
    h("h1.unseen", "Overview"),
    h("dl.facts", trunk(status), live(status), agent(status), lane(status)),
    needs(status),
    h(
      "div.columns",
      h("div.stack", queue(status), finished(status), exitsPanel(status, data.deploys)),
      h("div.stack", activity(status), deploys(status, data), knownFailures(status)),
    ),
    charts(data.figures),
    trends(data.scores),
  ];
}

const fact = (name, value, note, control) =>
  h(
    "div",
    { key: name },
    h("dt", term(name.toLowerCase(), name)),
    h("dd.value", value),
    h("dd.note", note),
    control && h("dd.control", control),
  );

function trunk({ trunk, landings }) {
  const tip = landings.find((landing) => landing.merged === trunk.commit);
  const note = tip && [landingLink(tip.id), " ", h("bdi", tip.title)];
  const value = [commit(trunk.commit), h("bdi.qualifier", trunk.branch)];
  return fact("Trunk", value, note ?? "The branch that changes land on");
}

function live({ live, trunk, deploy, process }) {
  const link = (id, text) => h("a", { href: `#/deploys/${id}` }, text);
  const stage = deploy && (deploy.rolling_back ? "rolling back" : words(deploy.state));
  const restart = deploy && link(deploy.id, `Deploy ${deploy.id}: ${stage}`);
  if (!live) return fact("Live", "No release", restart ?? "Nothing has been deployed");
  const standing =
    live.commit === trunk.commit ? badge("same-as-trunk") : badge("behind-trunk", "busy");
  const note = restart ?? link(process.deploy, `Release ${live.release}`);
  return fact("Live", [commit(live.commit), standing], note);
}

function agent(status) {
  const { tone, word } = healthOf(status);
  return fact("Agent", h(`span.health.${tone}`, h("span.dot"), word), healthNote(status));
}

function lane({ lane, paused, landings }) {
  const [tone, word] = !lane.running
    ? ["bad", "Stopped"]
    : paused
      ? ["warn", "Paused"]
      : ["good", "Running"];
  const open = landings.filter((landing) => !landing.done).length;
  const note = `${open} open, ${count(lane.checks.length, "check")} running`;
  const value = h(`span.health.${tone}`, h("span.dot"), word);
  return fact("Lane", value, note, buttons("lane", [paused ? RESUME : PAUSE]));
}

function queue({ landings, lane, paused }) {
  const rank = (landing) => (landing.state === "held" ? -1 : STAGE[landing.state]);
  const open = landings
    .filter((landing) => !landing.done)
    .sort((a, b) => rank(b) - rank(a) || b.priority - a.priority || a.id - b.id);
  if (!open.length) {
    const how = [h("code", "landing submit BRANCH"), " adds to it."];
    return panel("Queue", null, empty("The queue is empty. ", how));
  }
  const noteOf = (landing) => {
    const checks = lane.checks.filter((each) => each.landings.includes(landing.id));
    const running = `Running ${listed(checks.map((each) => each.check))}`;
    return checks.length && !paused ? running : outcomeOf(landing);
  };
  const all = h("a", { href: "#/landings?state=open" }, `All ${open.length}`);
  const aside = open.length > MOST_QUEUED ? all : `${open.length} open`;
  return panel("Queue", aside, landingRows(open.slice(0, MOST_QUEUED), { noteOf }));
}

function finished({ landings }) {
  const done = landings
    .filter((landing) => landing.done)
    .sort((a, b) => Date.parse(b.finished_at) - Date.parse(a.finished_at));
  const rows = landingRows(done.slice(0, MOST_FINISHED), { time: "finished_at" });
  const all = h("a", { href: "#/landings" }, "All landings");
  return panel("Finished", all, done.length ? rows : empty("No landing has finished yet."));
}

function knownFailures({ known_failures }) {
  const tests = Object.entries(known_failures).flatMap(([check, ids]) =>
    ids.map((id) => h("li", h("code", id), h("span.note", check))),
  );
  const aside = "they fail on trunk, and stop no landing";
  const list = h("div.part", folded("ul.spared", tests, 5));
  return tests.length > 0 && panel("Known failures", aside, list);
}

/** The live one is shown however many have failed since. */
function deploys(status, { deploys }) {
  const latest = deploys.filter((each, at) => each.is_live || at >= deploys.length - MOST_DEPLOYS);
  const all = h("a", { href: "#/deploys" }, "All deploys");
  return panel("Deploys", all, deployRows(latest, status), waysBack(status));
}

function activity({ lane, deploy }) {
  const jobs = lane.checks.map(({ check, landings, worker, since }) => {
    const whom = landings.length ? landingLinks(landings) : "no landing";
    return job(check, ["for ", whom, worker && ` on ${worker}`], since);
  });
  if (deploy && deploy.state !== "pending") {
    const step = deploy.rolling_back
      ? "rolling back"
      : deploy.state === "probation"
        ? "in probation"
        : deploy.step;
    jobs.push(job(`Deploy ${deploy.id}`, ["by the supervisor, ", step], deploy.updated_at));
  }
  return panel(
    "Running now",
    null,
    jobs.length ? h("ul.jobs", jobs) : empty("No check or deploy is running."),
    lane.workers.length > 0 &&
      h("ul.workers", { "aria-label": "Workers" }, lane.workers.map(worker)),
  );
}

const job = (name, note, since) =>
  h(
    "li",
    h("span.spinner"),
    h("span.what", h("span.title", name), h("span.note", note)),
    age(since),
  );

function worker({ name, slots, busy }) {
  const lights = Array.from({ length: Math.min(slots, 16) }, (_, slot) =>
    h(slot < busy ? "i.past" : "i"),
  );
  return h(
    "li",
    { key: name },
    h("span.title", name),
    h("span.track.busy", { "aria-hidden": "true" }, lights),
    h("span.note", `${busy} of ${slots} busy`),
  );
}
