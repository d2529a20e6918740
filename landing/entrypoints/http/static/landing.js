// One landing: what became of it, and why.

import { get, withQuery } from "./api.js";
import { diffPanel } from "./diff.js";
import { h } from "./dom.js";
import { clock, day, number, words } from "./format.js";
import {
  age,
  awaitsApproval,
  commit,
  landingLinks,
  output,
  overridden,
  panel,
  prose,
  stateOf,
  toneOf,
} from "./parts.js";
import { deployPlan, verificationPlan } from "./plans.js";
import { loadScores, trends } from "./scores.js";
import { act } from "./session.js";

const LOG_PAGE = 64 * 1024;
const MOMENTS = {
  good: ["landing-landed", "landing-approved", "deploy-skipped", "went-live"],
  warn: ["landing-held"],
  bad: ["landing-rejected", "landing-reverted", "rollback-begun", "restart-failed", "blamed"],
};

const outdated = new WeakSet();

export const title = ({ id }) => `Landing ${id}`;

export async function load({ route: { id, query }, earlier }) {
  const story = await get(`landings/${id}/story`);
  const gated = awaitsApproval(story.landing);
  // The diff stays as it was read. If the merge changes meanwhile, the server refuses the approval.
  const kept = earlier?.gated === gated && !outdated.has(earlier.diff) && earlier.diff;
  const scored = story.landing.verification?.checks.some((check) => check.score);
  const [logs, diff, scores] = await Promise.all([
    get(`landings/${id}/logs`, { check: query.check, offset: query.offset, limit: LOG_PAGE }),
    (gated || query.diff) && (kept || get(`landings/${id}/diff`)),
    scored ? loadScores() : [],
  ]);
  return { ...story, logs, diff, gated, scores };
}

export function draw({ route: { query }, status, data }) {
  const { landing, timeline, logs, diff, gated } = data;
  const here = (changes) => withQuery(`#/landings/${landing.id}`, { ...query, ...changes });
  const running = status.lane.checks.filter((each) => each.landings.includes(landing.id));
  const toggle = h(
    "a",
    { href: here({ diff: diff ? null : 1 }) },
    diff ? "Hide the diff" : "Show the diff",
  );
  return [
    heading(landing),
    verdict(landing),
    h(
      "div.columns",
      h(
        "div.stack",
        landing.failure && failure(gated ? "Findings" : "Failure", landing.failure),
        gated && diffPanel(diff, null, decision(data)),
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
    logsPanel(logs, landing, query, here),
  ];
}

function heading(landing) {
  const { agent, branch, merged, priority, after, reverts, reverted_by, repairs } = landing;
  const facts = [
    agent && ["by ", h("a", { href: withQuery("#/landings", { agent }) }, agent)],
    branch && h("code", branch),
    ["commit ", commit(landing.commit)],
    merged && ["merged as ", commit(merged)],
    priority !== 0 && `priority ${priority}`,
    after && ["after ", landingLinks([after])],
    reverts.length > 0 && ["reverts ", landingLinks(reverts)],
    reverted_by && ["reverted by ", landingLinks([reverted_by])],
    repairs && ["repairs ", landingLinks([repairs])],
    [age(landing.submitted_at), " ago"],
  ];
  return h(
    "div.heading",
    h("h1", h("span.number", `#${landing.id}`), " ", landing.title),
    h(
      "ul.byline",
      facts.filter(Boolean).map((fact) => h("li", fact)),
    ),
  );
}

function verdict(landing) {
  const { id, state, reason, message, next, done } = landing;
  const gated = awaitsApproval(landing);
  const button = (key, label) =>
    h("button", { key, onclick: () => act(`${label} ${id}`, `landings/${id}/${key}`) }, label);
  const retries = ["held", "rejected", "rolled-back"].includes(state) && !gated;
  const cancels = ["queued", "verifying", "held"].includes(state) && !gated;
  // For one that is under way, `next` only tells an agent to wait.
  const advice = gated
    ? "Read the diff, then approve or reject it below."
    : (done || state === "held") && next;
  return h(
    `section.verdict.${done && state === "landed" ? "good" : toneOf(state)}`,
    { "aria-label": "State" },
    h(
      "div",
      { role: "status" },
      h("p", stateOf(landing), reason && h("span.qualifier", words(reason))),
      h("p.title", prose(message)),
      landing.override && h("p.note", overridden(landing)),
      advice && h("p.note", prose(advice)),
    ),
    h(
      "div.buttons",
      retries && button("retry", "Retry landing"),
      cancels && button("cancel", "Cancel landing"),
    ),
  );
}

function decision({ landing: { id }, diff }) {
  const approve = async () => {
    const refusal = await act(`Approve landing ${id}`, `landings/${id}/approve`, {
      gate: diff.gate,
    });
    if (refusal === "diff-changed") outdated.add(diff);
  };
  const reject = (event) => {
    event.preventDefault();
    const reason = event.currentTarget.elements.reason.value.trim() || null;
    act(`Reject landing ${id}`, `landings/${id}/reject`, { reason });
  };
  const placeholder = "If you reject it, tell the agent why";
  return h(
    "form.decision",
    { onsubmit: reject },
    h("input", { name: "reason", maxlength: 1000, placeholder, "aria-label": placeholder }),
    h("button.danger", "Reject"),
    h("button.primary", { type: "button", onclick: approve }, "Approve"),
  );
}

function failure(name, { check, failures, more_failures, excerpt, files, reproduce }) {
  const failed = failures.map(({ id, message }) =>
    h("li", h("code", id), message && h("p.note", message)),
  );
  if (more_failures) failed.push(h("li.note", `and ${more_failures} more`));
  if (files.length) failed.push(h("li.note", "Files: ", h("code", files.join(", "))));
  if (reproduce) failed.push(h("li.note", "Reproduce: ", h("code", reproduce)));
  if (!failed.length && !excerpt) return null;
  const isNews = excerpt && !failures.some(({ message }) => message === excerpt.trim());
  const list = failed.length > 0 && h("ul.failures", failed);
  return panel(name, check, list, isNews ? output("Excerpt", excerpt) : null);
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

function logsPanel({ text, offset, next_offset, size }, { verification }, query, here) {
  if (!size && !query.check) return panel("Logs", "nothing has run for it");
  const ran = (verification?.checks ?? []).filter((check) => check.outcome !== "skipped");
  const tab = (check, label) =>
    h(
      "a",
      { href: here({ check, offset: null }), "aria-current": query.check === check && "true" },
      label,
    );
  const tabs = h(
    "nav.tabs",
    { "aria-label": "Checks" },
    tab(undefined, "all"),
    ran.map(({ name }) => tab(name, name)),
  );
  const page = (label, start) =>
    h("a.button", { key: label, href: here({ offset: start }) }, label);
  const pages = [
    h("span.note", `Bytes ${number(offset)} to ${number(next_offset ?? size)} of ${number(size)}`),
    offset > 0 && page("Earlier", Math.max(0, offset - LOG_PAGE)),
    next_offset && [page("Later", next_offset), page("End", size - LOG_PAGE)],
  ];
  return panel(
    "Logs",
    ran.length > 0 && tabs,
    h("div", { key: `${query.check} ${offset}` }, output("Logs", text)),
    (offset > 0 || next_offset) && h("nav.pages", { "aria-label": "Pages of the logs" }, pages),
  );
}
