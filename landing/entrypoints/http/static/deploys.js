// The deploy history, and the logs of one deploy.

import { get } from "./api.js";
import { h } from "./dom.js";
import { listed } from "./format.js";
import { age, badge, commit, empty, folded, landingLinks, output, panel, prose } from "./parts.js";

const LATEST = 100;

export const title = ({ id }) => (id ? `Deploy ${id}` : "Deploys");

export async function load({ route: { id } }) {
  const [deploys, logs] = await Promise.all([
    get("deploys", { limit: LATEST }),
    id && get(`deploys/${id}/logs`),
  ]);
  return { deploys, logs: logs?.logs };
}

export function draw({ route, data: { deploys, logs } }) {
  const heading = h("h1", title(route));
  if (!logs) {
    const span =
      deploys.length === LATEST ? `the latest ${LATEST}` : "a skipped deploy is not listed";
    return [heading, panel("Restarts", span, deployRows(deploys))];
  }
  const own = deploys.find(({ id }) => id === Number(route.id));
  const ends = Object.entries(logs).map(([kind, text]) =>
    panel(`Log: ${kind}`, "its end", output(`The ${kind} log`, text)),
  );
  return [
    heading,
    own &&
      panel("Restart", own.release && `release ${own.release}`, deployRows([own]), causes(own)),
    ends.length ? ends : panel("Logs", null, empty("No output is kept.")),
  ];
}

function causes({ because, detail, landings }) {
  const paths = because.map((path) => h("li", h("code", path)));
  const parts = [
    detail && h("p.title", prose(detail)),
    landings.length > 0 && h("p", "It carries ", landingLinks(landings, landings.length)),
    paths.length > 0 && [h("p", "Forced by"), folded("ul.paths", paths, 10)],
  ];
  return parts.some(Boolean) && h("div.part", parts.filter(Boolean));
}

export function deployRows(deploys) {
  if (!deploys.length) return empty("There has been no restart.");
  return h("ol.deploys", deploys.toReversed().map(deployRow));
}

function deployRow(deploy) {
  const { id, landings, because, detail } = deploy;
  const why = because.length ? `for ${listed(because, 2)}` : "asked for";
  return h(
    "li",
    { key: id },
    h(
      "span.what",
      h(
        "span.title",
        h("a", { href: `#/deploys/${id}` }, `Deploy ${id}`),
        " ",
        commit(deploy.target),
      ),
      h(
        "span.note",
        landings.length > 0 && [landingLinks(landings, 3), " · "],
        detail ? prose(detail) : why,
      ),
    ),
    stateOf(deploy),
    age(deploy.planned_at),
  );
}

// `live` is the state of every restart that succeeded, and only the last of them still serves.
const stateOf = ({ state, rolling_back }) =>
  rolling_back
    ? badge("rolling-back")
    : state === "live"
      ? badge("went-live", "good")
      : badge(state);
