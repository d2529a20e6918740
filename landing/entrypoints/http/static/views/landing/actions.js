// What an operator can do about a landing. The server says which of these are possible.

import { h } from "../../dom.js";
import { count, listed } from "../../format.js";
import { buttons, order, perform } from "../../frame/actions.js";
import { folded } from "../../parts/parts.js";
import { prose } from "../../parts/prose.js";
import { undo } from "../../parts/ways-back.js";
import { isPartial } from "./diff.js";

const LONGEST_REASON = 1000;

export function landingButtons(landing, possible, status) {
  const wasLive = landing.state === "rolled-back";
  const queues = (explain) => ({ explain: withDelay(explain, status) });
  const all = {
    retry: action(landing, "Retry", wasLive && { explain: () => explainReturn(landing) }),
    override: action(landing, "Override", { look: "danger", ...queues(explainOverride) }),
    cancel: action(landing, "Cancel", { label: "Cancel landing", explain: explainCancel }),
    revert: action(landing, "Revert", queues(explainRevert)),
    undo,
  };
  const offered = possible.map((name) => all[name]);
  return buttons(`landing ${landing.id}`, offered);
}

const action = ({ id }, verb, rest) => ({
  name: `${verb} landing ${id}`,
  label: verb,
  path: `landings/${id}/${verb.toLowerCase()}`,
  ...rest,
});

/** A revert or an override sounds urgent, but goes through the queue. */
function withDelay(explain, { lane, paused, problems }) {
  const letsOperatorsPass = problems.some(({ code }) => code === "rollback-limit");
  const delay = lane.running
    ? paused && !letsOperatorsPass && "The lane is paused, so nothing happens until you resume it."
    : "No lane is running, so nothing happens until one is started.";
  return async (action) => {
    const { content, body } = await explain(action);
    return { content: [content, delay && h("p.warning", delay)], body };
  };
}

const explainCancel = () => ({
  content: h("p", "It leaves the queue, and its checks end. Only a new submission brings it back."),
});

const explainReturn = ({ message }) => ({
  content: [
    h("p", "This change was taken back. ", prose(message)),
    h("p", "If its checks pass, the same commit lands on trunk and goes live again."),
  ],
});

function explainOverride() {
  const field = { name: "reason", required: true, pattern: ".*\\S.*", maxlength: LONGEST_REASON };
  return {
    content: [
      h("p", "It lands on trunk with no check and no guard, and is deployed like any other."),
      h("label", "Why? This goes on record.", h("input", field)),
    ],
    body: ({ reason }) => ({ reason }),
  };
}

async function explainRevert(revert) {
  const { verification, deploy } = await order(revert, { dry_run: true });
  const paths = verification.paths.map(({ path }) => h("li", h("code", path)));
  const checks = verification.checks.filter((each) => each.outcome === "planned");
  const names = listed(checks.map((each) => each.name));
  const ways = { restart: "The agent is restarted.", skip: "The agent needs no restart." };
  return {
    content: [
      h("p", `This queues a new landing, which puts back ${count(paths.length, "file")}:`),
      folded("ul.paths", paths, 5),
      h(
        "p",
        names ? `It must pass ${names}. ` : "It needs no check. ",
        deploy && ways[deploy.action],
      ),
      verification.warnings.map((warning) => h("p.warning", prose(warning))),
    ],
  };
}

/** Approve or reject, beneath the diff. Enter rejects only once a reason has been typed. */
export function decision({ landing, diff }) {
  const onRefusal = ({ code }) => {
    diff.isOutdated ||= code === "diff-changed";
  };
  const approve = { look: "primary", body: () => ({ gate: diff.gate }), onRefusal };
  const reason = () => document.forms.decision.elements.reason.value.trim() || null;
  const reject = action(landing, "Reject", { look: "danger", body: () => ({ reason: reason() }) });
  const onsubmit = (event) => {
    event.preventDefault();
    if (reason()) perform(reject);
  };
  const placeholder = "If you reject it, tell the agent why";
  return h(
    "form.decision",
    { name: "decision", onsubmit },
    isPartial(diff) && h("p.warning", "Some of this change is not shown above."),
    h("input", {
      name: "reason",
      maxlength: LONGEST_REASON,
      placeholder,
      "aria-label": placeholder,
    }),
    buttons(`decision ${landing.id}`, [reject, action(landing, "Approve", approve)], diff.gate),
  );
}
