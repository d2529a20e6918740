// The first view: trunk, what is live, what needs a person, and the queue.

import { get } from "./api.js";
import { charts } from "./charts.js";
import { deployRows } from "./deploys.js";
import { h } from "./dom.js";
import { count, listed, words } from "./format.js";
import { needs, pauseButton } from "./needs.js";
import { STAGE, age, commit, empty, landingLinks, landingRows, outcomeOf, panel } from "./parts.js";
import { loadScores, trends } from "./scores.js";

const MOST_QUEUED = 30;
const MOST_FINISHED = 5;

export const title = () => "Overview";

export async function load({ status, earlier }) {
  // The figures and the history move only when a landing or a deploy does.
  const states = status.landings.map(({ id, state }) => [id, state]);
  const moment = JSON.stringify([states, status.deploy, status.live, status.problems]);
  if (earlier?.moment === moment) return earlier;
  const [figures, deploys, scores] = await Promise.all([
    get("figures"),
    get("deploys", { limit: 7 }),
    loadScores(),
  ]);
  return { moment, figures, deploys, scores };
}

export function draw({ status, data }) {
  const history = h("a", { href: "#/deploys" }, "All deploys");
  return [
    h("h1.unseen", "Overview"),
    h("dl.facts", trunk(status), live(status), lane(status)),
    needs(status),
    h(
      "div.columns",
      h("div.stack", queue(status), finished(status)),
      h("div.stack", activity(status), panel("Deploys", history, deployRows(data.deploys))),
    ),
    charts(data.figures),
    trends(data.scores),
  ];
}

const fact = (name, value, note, control) =>
  h(
    "div",
    h("dt", name),
    h("dd.value", value),
    h("dd.note", note),
    control && h("dd.control", control),
  );

function trunk({ trunk, landings }) {
  const tip = landings.find((landing) => landing.merged === trunk.commit);
  const note = tip ? [landingLinks([tip.id]), " ", tip.title] : "The branch that changes land on";
  return fact("Trunk", [commit(trunk.commit), h("span.qualifier", trunk.branch)], note);
}

function live({ live, trunk, deploy, process }) {
  const restart =
    deploy && `Deploy ${deploy.id}: ${deploy.rolling_back ? "rolling back" : words(deploy.state)}`;
  if (!live) return fact("Live", "No release", restart ?? "Nothing has been deployed");
  const [tone, standing] =
    live.commit === trunk.commit ? ["good", "same as trunk"] : ["busy", "behind trunk"];
  const value = [commit(live.commit), h(`span.badge.${tone}`, standing)];
  const uptime = process?.since && [" for ", age(process.since)];
  const health = process && [", ", words(process.health), uptime];
  return fact("Live", value, process?.search ?? restart ?? [`Release ${live.release}`, health]);
}

function lane({ lane, paused, landings }) {
  const [tone, word] = !lane.running
    ? ["bad", "Stopped"]
    : paused
      ? ["warn", "Paused"]
      : ["good", "Running"];
  const open = landings.filter((landing) => !landing.done).length;
  const note = `${open} open, ${count(lane.checks.length, "check")} running`;
  return fact("Lane", [h(`span.dot.${tone}`), word], note, pauseButton(paused));
}

function queue({ landings, lane }) {
  const rank = (landing) => (landing.state === "held" ? -1 : STAGE[landing.state]);
  const open = landings
    .filter((landing) => !landing.done)
    .sort((a, b) => rank(b) - rank(a) || b.priority - a.priority || a.id - b.id);
  if (!open.length) {
    return panel(
      "Queue",
      null,
      empty("The queue is empty. ", h("code", "landing submit BRANCH"), " adds to it."),
    );
  }
  const noteOf = (landing) => {
    const checks = lane.checks.filter((each) => each.landings.includes(landing.id));
    return checks.length
      ? `Running ${listed(checks.map((each) => each.check))}`
      : outcomeOf(landing);
  };
  const all = h("a", { href: "#/landings?state=open" }, `All ${open.length}`);
  const aside = open.length > MOST_QUEUED ? all : `${open.length} open`;
  return panel("Queue", aside, landingRows(open.slice(0, MOST_QUEUED), noteOf));
}

function finished({ landings }) {
  const done = landings.filter((landing) => landing.done).slice(0, MOST_FINISHED);
  const all = h("a", { href: "#/landings" }, "All landings");
  return panel(
    "Finished",
    all,
    done.length ? landingRows(done) : empty("No landing has finished yet."),
  );
}

function activity({ lane, deploy }) {
  const jobs = lane.checks.map(({ check, landings, worker, since }) =>
    job(check, ["for ", landingLinks(landings), worker && ` on ${worker}`], since),
  );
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
    jobs.length ? h("ul.jobs", jobs) : empty("Nothing is running."),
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
