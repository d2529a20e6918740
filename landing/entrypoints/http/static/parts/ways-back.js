// Undo and rollback. Each shows its dry run, and is refused if that no longer holds.

import { h } from "../dom.js";
import { clock, day, listed } from "../format.js";
import { buttons, order } from "../frame/actions.js";
import { commit, landingLink } from "./parts.js";

const PATIENCE = 180; // The answer comes once the earlier release has started.
const UNFINISHED = "It has begun. Its supervisor has yet to finish it.";

export const undo = {
  name: "Undo the latest change",
  label: "Undo",
  path: "deploys/undo",
  patience: PATIENCE,
  report: ({ done }) => (done ? "It is out of the process." : UNFINISHED),
  async explain(action) {
    const seen = await order(action, { dry_run: true });
    const what = h("p", "This takes the latest change out of the process at once, with no checks.");
    return { content: [what, consequences(seen)], body: () => ({ seen }) };
  },
};

const rollback = {
  name: "Roll back the release",
  label: "Roll back",
  path: "deploys/rollback",
  patience: PATIENCE,
  report: ({ rolling_back, aftermath }) =>
    rolling_back ? UNFINISHED : (aftermath ?? "It is done."),
  async explain(action) {
    const plan = await order(action, { dry_run: true });
    const restores = plan.restores.length > 0;
    const keeping = restores && (await order(action, { dry_run: true, keep_state: true }));
    const box = h("input", { type: "checkbox", name: "keep" });
    return {
      content: [
        h(
          "p",
          "This restarts the agent in the previous release. It does not wait for work to end.",
        ),
        consequences(plan),
        restores && h("label.choice", box, "Keep the state as it is instead"),
      ],
      body: ({ keep }) => ({ keep_state: Boolean(keep), seen: keep ? keeping : plan }),
    };
  },
};

export const waysBack = ({ live }) => live && h("footer", buttons("live", [undo, rollback]));

function consequences({ to, reverts, returns, restores, restores_from: then, crosses_migration }) {
  const migrated = crosses_migration && ", though a migration may have changed it";
  const state = then
    ? `${listed(restores)} goes back to ${day(then)} ${clock(then)}. What was written since is put aside.`
    : ["It stays as it is", migrated, "."];
  const fact = (name, value) => [h("dt", name), h("dd", value)];
  return h(
    "dl.consequences",
    fact("Back to", to ? commit(to) : "no release"),
    fact("Reverted on trunk", titles(reverts) ?? "nothing"),
    titles(returns) && fact("Deployed again", titles(returns)),
    fact("State", state),
  );
}

function titles(byId) {
  const line = ([id, title]) => h("p", landingLink(id), " ", h("bdi", title));
  return Object.keys(byId).length ? Object.entries(byId).map(line) : null;
}
