// One landing: what became of it, and why.

import { get, withQuery } from "../../api.js";
import { h } from "../../dom.js";
import { clock, day, words } from "../../format.js";
import { healthWarning } from "../../parts/health.js";
import {
  age,
  awaitsApproval,
  commit,
  heading,
  landingLink,
  landingLinks,
  overridden,
  panel,
  stateOf,
  toneOfLanding,
  verdict,
} from "../../parts/parts.js";
import { prose } from "../../parts/prose.js";
import { loadScores, trends } from "../../parts/scores.js";
import { term } from "../../parts/terms.js";
import { decision, landingButtons } from "./actions.js";
import { diffPanel } from "./diff.js";
import { attemptsPanel, failurePanel } from "./failure.js";
import { loadLogs, logsPanel } from "./logs.js";
import { deployPlan, verificationPlan } from "./plans.js";

const MOMENTS = {
  good: ["landing-landed", "landing-approved", "deploy-skipped", "went-live"],
  warn: ["landing-held"],
  bad: ["landing-rejected", "landing-reverted", "rollback-begun", "restart-failed", "blamed"],
};

export const title = ({ id }) => `Landing ${id}`;

export async function load({ route: { id, query }, status, earlier }) {
  const story = await get(`landings/${id}/story`);
  const { landing } = story;
  const gated = awaitsApproval(landing);
  // The diff stays as it was read. If the merge changes meanwhile, the server refuses the approval.
  const kept = earlier?.gated === gated && !earlier.diff?.isOutdated && earlier.diff;
  // What can be done takes a trial merge to tell, so it is asked only when it may have changed.
  const moment = JSON.stringify([landing, status.trunk, status.live]);
  const scored = landing.verification?.checks.some((check) => check.score);
  const [logs, diff, scores, actions] = await Promise.all([
    loadLogs(id, query),
    (gated || query.diff) && (kept || get(`landings/${id}/diff`)),
    scored ? loadScores() : [],
    earlier?.moment === moment ? earlier.actions : get(`landings/${id}/actions`),
  ]);
  return { ...story, logs, diff, gated, scores, moment, actions };
}

export function draw({ route: { query }, status, data }) {
  const { landing, timeline, attempts, logs, diff, gated } = data;
  const here = (changes) => withQuery(`#/landings/${landing.id}`, { diff: query.diff, ...changes });
  const logOf = (check) => logs.sections.includes(check) && here({ check });
  const running = status.lane.checks.filter((each) => each.landings.includes(landing.id));
  const toggle = h("a", { href: here({ diff: !diff }) }, diff ? "Hide the diff" : "Show the diff");
  return [
    heading(`#${landing.id}`, landing.title, facts(landing)),
    standing(data, status),
    h(
      "div.columns",
      h(
        "div.stack",
        failurePanel(landing, logs.sections, logOf),
        gated && diffPanel(diff, null, decision(data)),
        attemptsPanel(attempts, logOf),
        verificationPlan(landing, running),
        deployPlan(landing),
        !gated && diffPanel(diff, toggle),
      ),
      h(
        "div.stack",
        trends(data.scores, landing.id),
        panel("Timeline", day(landing.submitted_at), moments(timeline)),
      ),
    ),
    logsPanel(logs, here),
  ];
}

function facts(landing) {
  const { agent, branch, merged, priority, after, reverts, reverted_by, reverting } = landing;
  return [
    agent && ["by ", h("a", { href: withQuery("#/landings", { agent }) }, h("bdi", agent))],
    branch && h("code", branch),
    ["commit ", commit(landing.commit)],
    merged && ["merged as ", commit(merged)],
    priority !== 0 && `priority ${priority}`,
    after && ["after ", landingLink(after)],
    reverts.length > 0 && ["reverts ", landingLinks(reverts)],
    reverting && ["being reverted by ", landingLink(reverting)],
    !reverting && reverted_by && ["reverted by ", landingLink(reverted_by)],
    landing.repairs && ["repairs ", landingLink(landing.repairs)],
    [age(landing.submitted_at), " ago"],
  ];
}

function standing({ landing, gated, actions }, status) {
  const { state, reason, message, next, done, retry_at } = landing;
  // For one that is under way, `next` only tells an agent to wait.
  const advice = gated
    ? "Read the diff, then approve or reject it below."
    : (done || state === "held") && next;
  const warning = state === "running" && healthWarning(status);
  // "Under way" would not say that the revert is held, or that the lane is paused.
  const revert = status.landings.find(({ id }) => id === landing.reverting);
  const lines = [
    h("p", term(state, stateOf(landing)), reason && h("span.qualifier", words(reason))),
    h("p.title", prose(message)),
    warning,
    revert && h("p.note", "Revert ", landingLink(revert.id), ": ", prose(revert.message)),
    landing.override && h("p.note", overridden(landing)),
    advice && h("p.note", prose(advice), retry_at && ` The next try is at ${clock(retry_at)}.`),
  ];
  const tone = warning ? "warn" : toneOfLanding(landing);
  return verdict(tone, lines, landingButtons(landing, gated ? [] : actions, status));
}

function moments(timeline) {
  const moment = ({ at, type, text }, index) => {
    const tone = Object.keys(MOMENTS).find((each) => MOMENTS[each].includes(type)) ?? "idle";
    const newDay = index > 0 && day(at) !== day(timeline[index - 1].at);
    const when = h("time", { datetime: at }, newDay && `${day(at)} `, clock(at));
    return h(`li.${tone}`, when, h("p", prose(text)));
  };
  return h("ol.timeline", timeline.map(moment));
}
