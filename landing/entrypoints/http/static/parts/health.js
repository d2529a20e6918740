// How the agent's process is doing. Green means that it serves, and has not gone down of late.

import { h } from "../dom.js";
import { count, secondsSince } from "../format.js";
import { age, logOfDeploy, panel } from "./parts.js";
import { prose } from "./prose.js";

const DAY = 86_400;
const SWITCHING = ["drained", "stopped", "saved", "migrating", "migrated"];

/** A tone, a word for it, and whether the agent is down when it should not be. */
export function healthOf({ process, deploy, problems }) {
  const is = (tone, word, isDown = false) => ({ tone, word, isDown });
  if (!process) return is("idle", "Not deployed");
  if (process.health === "out-of-touch") return is("idle", "Unknown");
  if (process.health === "unknown") return is("idle", "Not watched");
  if (process.health === "stopped") return is("bad", "Stopped", true);
  if (process.health === "down") {
    const isMeant =
      deploy && !deploy.blocked && !deploy.rolling_back && SWITCHING.includes(deploy.step);
    return isMeant ? is("busy", "Restarting") : is("bad", "Down", true);
  }
  if (problems.some(({ code }) => code === "crash-loop")) return is("bad", "Crashing");
  if (process.recent_exits) return is("warn", "Unsteady");
  return process.search ? is("warn", "On trial") : is("good", "Serving");
}

/** The agent may have ended with the server, so its health is not carried over. */
export const outOfTouch = (status) =>
  status?.process
    ? { ...status, process: { ...status.process, health: "out-of-touch", since: null } }
    : status;

export function healthNote({ process }) {
  if (!process) return "No release has started";
  const { health, since, recent_exits: exits, deploy } = process;
  const facts = [
    health === "unknown" && "Nothing here probes it",
    since && ["Up for ", age(since)],
    exits > 0 && count(exits, "recent exit"),
    h("a", { href: logOfDeploy(deploy) }, "Log"),
  ];
  return facts.filter(Boolean).map((fact, index) => [index > 0 && " · ", fact]);
}

/** For beside a `running`, which says only where the change is. */
export function healthWarning(status) {
  const { tone, word } = healthOf(status);
  const log = () => h("a", { href: logOfDeploy(status.process.deploy) }, "Open its log");
  return tone === "bad" && h("p.fault", `But the agent is ${word.toLowerCase()}. `, log());
}

export function exitsPanel({ process }, deploys) {
  const exits = process?.exits.filter(({ at }) => secondsSince(at) < DAY) ?? [];
  if (!exits.length && !process?.search) return null;
  const exit = ({ at, release, detail }) => {
    const maker = deploys.find((each) => each.release === release);
    const log = maker && [" · ", h("a", { href: logOfDeploy(maker.id) }, "Log")];
    const what = h(
      "span.what",
      h("span", prose(detail)),
      h("span.note", `Release ${release}`, log),
    );
    return h("li", { key: at }, what, age(at));
  };
  return panel(
    "Recent exits",
    null,
    process.search && h("p.part.warning", process.search),
    exits.length > 0 && h("ol.jobs.exits", exits.map(exit)),
  );
}
