// Authoring jobs: the list, and one job with what it waits for.

import { get } from "./api.js";
import { h } from "./dom.js";
import { count, duration, words } from "./format.js";
import { age, badge, empty, landingLinks, output, panel, prose } from "./parts.js";
import { act } from "./session.js";

const TONES = { working: "busy", waiting: "warn", blocked: "warn", done: "good", failed: "bad" };

const toneOf = ({ state }) => TONES[state] ?? "idle";
const isOpen = ({ state }) => ["working", "waiting", "blocked"].includes(state);
// One that is being driven has no next step.
const isStuck = ({ state, next }) => state === "blocked" || (state === "working" && next !== null);

export const jobsInNeed = ({ jobs }) =>
  jobs.filter((job) => job.reason === "approval" || isStuck(job));

export function need(job) {
  const [button, verb] =
    job.reason === "approval" ? ["a.button.primary", "Review"] : ["a.button", "Open"];
  return h(
    "li",
    { key: `job-${job.id}` },
    badge(job.reason ?? "interrupted", "warn"),
    h("div", h("p.title", `Job ${job.id}: ${job.title}`), h("p.note", prose(job.message))),
    age(job.updated_at),
    h(button, { href: `#/jobs/${job.id}`, "aria-label": `${verb} job ${job.id}` }, verb),
  );
}

export const title = ({ id }) => (id ? `Job ${id}` : "Jobs");

export async function load({ route: { id } }) {
  if (!id) return { jobs: await get("jobs") };
  const [job, { markdown }] = await Promise.all([get(`jobs/${id}`), get(`jobs/${id}/report`)]);
  return { job, markdown };
}

export function draw({ data: { jobs, job, markdown } }) {
  if (jobs) {
    const rows = jobs.length ? h("ol.rows", jobs.map(row)) : empty("Nothing has been authored.");
    return [h("h1", "Jobs"), panel("Jobs", "open ones first", rows)];
  }
  return [
    heading(job),
    standing(job),
    job.approval && approval(job),
    panel("Report", null, output("The report", markdown)),
  ];
}

function row(job) {
  const link = h(
    "a.row",
    { href: `#/jobs/${job.id}` },
    h("span.number", job.id),
    h("span.what", h("span.title", job.title), h("span.note", prose(job.message))),
    h("span.state", badge(job.state, toneOf(job))),
    age(job.updated_at),
  );
  return h("li", { key: job.id }, link);
}

function heading({ id, title, pipeline, stage, agent, branch, landing, metrics }) {
  const facts = [
    stage ? `${pipeline}, at ${stage}` : pipeline,
    agent && `by ${agent}`,
    branch && h("code", branch),
    landing && ["landing ", landingLinks([landing])],
    count(metrics.requests, "request"),
    metrics.tokens !== null && count(metrics.tokens, "token"),
    `${duration(metrics.seconds)} of work`,
  ];
  return h(
    "div.heading",
    h("h1", h("span.number", `Job ${id}`), " ", title),
    h(
      "ul.byline",
      facts.filter(Boolean).map((fact) => h("li", fact)),
    ),
  );
}

function standing(job) {
  const { id, state, reason, message, next } = job;
  const button = (key, label) =>
    h("button", { key, onclick: () => act(`${label} job ${id}`, `jobs/${id}/${key}`) }, label);
  return h(
    `section.verdict.${toneOf(job)}`,
    { "aria-label": "State" },
    h(
      "div",
      { role: "status" },
      h("p", badge(state, toneOf(job)), reason && h("span.qualifier", words(reason))),
      h("p.title", prose(message)),
      next && !job.approval && h("p.note", prose(next)),
    ),
    isOpen(job) &&
      h("div.buttons", isStuck(job) && button("resume", "Resume"), button("cancel", "Cancel")),
  );
}

function approval({ id, approval: { subject, digest, text } }) {
  const approve = () => act(`Approve job ${id}`, `jobs/${id}/approve`, { digest });
  return panel(
    `The ${subject}`,
    h("button.primary", { key: digest, onclick: approve }, "Approve"),
    output(`The ${subject}`, text),
  );
}
