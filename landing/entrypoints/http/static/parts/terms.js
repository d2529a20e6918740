// The lane's own words, each of which explains itself when pointed at, tapped or pressed.

import { h } from "../dom.js";

const MEANINGS = {
  trunk: "The branch that changes land on. Only the lane should move it.",
  live: "The commit whose files the agent's process has now.",
  agent: "The process that the lane deploys to, as its supervisor last saw it.",
  lane: "The process that merges each change, runs its checks and moves trunk.",
  tier: "How much a change must prove, set by its strictest path. 1: docs and hot files. 2: the UI. 3: all else. The policy names the tiers at which each check runs.",
  mark: "The best score that trunk has held. A change may fall short of it only by the tolerance.",
  skip: "The changed files are written into the live release, and the process keeps running.",
  restart: "A new release is built, and the process is stopped and started in it.",

  core: "Code that the process loads: any path in no other class. Tier 3, and it needs a restart.",
  ui: "Built into the release. Tier 2, and it needs a restart.",
  hot: "Read afresh by the running process, as prompts and skills are. Tier 1, and no restart.",
  docs: "For people to read. Tier 1, and no restart.",
  inert: "Never loaded by the process, as tests are not. Tier 3, but no restart.",
  policy: "landing.toml, which sets the rules. Tier 3, with all tests.",

  queued: "It waits to be merged and checked.",
  verifying: "It has been merged on trial, and its checks decide whether trunk moves.",
  held: "It cannot go on for now, and is not to blame.",
  rejected: "It did not reach trunk.",
  cancelled: "It was taken out of the queue.",
  landed: "It is on trunk.",
  "awaiting-restart": "It is on trunk, and the process must restart to have it.",
  probation: "The new release has started, and is watched for a while before it counts as good.",
  running: "It is where the process reads it. Whether the process is up shows on the overview.",
  "rolled-back": "It reached trunk, and has been taken back.",
  overridden: "An operator had it land without its checks and guards.",
  superseded: "A newer plan took its place before it began.",
};

const bubble = document.getElementById("meaning");

export const meaningOf = (word) => MEANINGS[word];

export function term(word, label = word) {
  const title = meaningOf(word);
  return h("button.term", { type: "button", title, onclick: explain }, label);
}

function explain({ currentTarget: word }) {
  const { left, bottom } = word.getBoundingClientRect();
  bubble.textContent = word.title;
  bubble.style.left = "0";
  bubble.togglePopover(true);
  const room = document.documentElement.clientWidth - bubble.offsetWidth - 8;
  bubble.style.left = `${Math.max(8, Math.min(left, room))}px`;
  bubble.style.top = `${scrollY + bottom + 6}px`;
}

addEventListener("hashchange", () => bubble.togglePopover(false));
