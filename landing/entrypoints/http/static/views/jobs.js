// Authoring jobs: the list, and one job with what it waits for.

import { get } from "../api.js";
import { h } from "../dom.js";
import { count, duration, words } from "../format.js";
import { buttons } from "../frame/actions.js";
import { output } from "../parts/output.js";
import { badge, empty, heading, landingLink, panel, verdict } from "../parts/parts.js";
import { prose } from "../parts/prose.js";
import { row } from "../parts/rows.js";

const TONES = { working: "busy", waiting: "warn", blocked: "warn", done: "good", failed: "bad" };

const toneOf = ({ state }) => TONES[state] ?? "idle";
const isOpen = ({ state }) => ["working", "waiting", "blocked"].includes(state);
// One that is being driven has no next step.
const isStuck = ({ state, next }) => state === "blocked" || (state === "working" && next !== null);

export const jobsInNeed = ({ jobs }) =>
  jobs.filter((job) => job.reason === "approval" || isStuck(job));

export const title = ({ id }) => (id ? `Job ${id}` : "Jobs");

export async function load({ route: { id } }) {
  if (!id) return { jobs: await get("jobs") };
  const [job, { markdown }] = await Promise.all([get(`jobs/${id}`), get(`jobs/${id}/report`)]);
  return { job, markdown };
}

export function draw({ data: { jobs, job, markdown } }) {
  if (jobs) {
    const rows = jobs.length ? h("ol.rows", jobs.map(jobRow)) : empty("Nothing has been authored.");
    return [h("h1", "Jobs"), panel(count(jobs.length, "job"), "open ones first", rows)];
  }
  return [
    heading(`Job ${job.id}`, job.title, facts(job)),
    standing(job),
    job.approval && approval(job),
    panel("Report", null, output("The report", markdown)),
  ];
}

const jobRow = (job) =>
  row({
    href: `#/jobs/${job.id}`,
    number: job.id,
    title: job.title,
    note: [job.pipeline, " · ", prose(job.message, { links: false })],
    state: badge(job.state, toneOf(job)),
    at: job.updated_at,
  });

const facts = ({ pipeline, stage, agent, branch, landing, metrics }) => [
  stage ? `${pipeline}, at ${stage}` : pipeline,
  agent && ["by ", h("bdi", agent)],
  branch && h("code", branch),
  landing && ["landing ", landingLink(landing)],
  count(metrics.requests, "request"),
  metrics.tokens !== null && count(metrics.tokens, "token"),
  `${duration(metrics.seconds)} of work`,
];

const action = (id, label, rest) => ({
  name: `${label} job ${id}`,
  label,
  path: `jobs/${id}/${label.toLowerCase()}`,
  ...rest,
});

function standing(job) {
  const { id, state, reason, message, next } = job;
  const explain = () => ({ content: h("p", "The job ends for good, and submits nothing.") });
  const lines = [
    h("p", badge(state, toneOf(job)), reason && h("span.qualifier", words(reason))),
    h("p.title", prose(message)),
    next && !job.approval && h("p.note", prose(next)),
  ];
  const actions = [
    isStuck(job) && action(id, "Resume"),
    isOpen(job) && action(id, "Cancel", { label: "Cancel job", explain }),
  ];
  return verdict(toneOf(job), lines, buttons(`job ${id}`, actions));
}

function approval({ id, approval: { subject, digest, text } }) {
  const approve = action(id, "Approve", { look: "primary", body: () => ({ digest }) });
  const button = buttons(`approval ${id}`, [approve], digest);
  return panel(`The ${subject}`, button, output(`The ${subject}`, text));
}
