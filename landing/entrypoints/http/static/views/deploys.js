// The deploy history, and one deploy with its logs.

import { get } from "../api.js";
import { h } from "../dom.js";
import { listed } from "../format.js";
import { exitsPanel, healthOf } from "../parts/health.js";
import { download, output } from "../parts/output.js";
import { age, badge, commit, empty, folded, landingLinks, panel } from "../parts/parts.js";
import { prose } from "../parts/prose.js";
import { meaningOf } from "../parts/terms.js";
import { waysBack } from "../parts/ways-back.js";

const LATEST = 100;
const WHOLE_LOG = 8 * 1024 * 1024;

export const title = ({ id }) => (id ? `Deploy ${id}` : "Deploys");

export async function load({ route: { id } }) {
  if (!id) return { deploys: await get("deploys", { limit: LATEST }) };
  const [deploy, { logs }] = await Promise.all([get(`deploys/${id}`), get(`deploys/${id}/logs`)]);
  return { deploy, logs };
}

export function draw({ route, status, data: { deploys, deploy, logs } }) {
  const heading = h("h1", title(route));
  if (deploys) {
    const span = deploys.length === LATEST ? `the latest ${LATEST}` : "a skipped deploy is not one";
    const restarts = panel("Restarts", span, waysBack(status), deployRows(deploys, status));
    return [heading, restarts, exitsPanel(status, deploys)];
  }
  // The last step comes first: that is the one which failed, or which goes on.
  const ends = Object.entries(logs)
    .toReversed()
    .map(([kind, text], index) => log(deploy.id, kind, text, index === 0 && route.query.log));
  return [
    heading,
    panel(
      "Restart",
      deploy.release && `release ${deploy.release}`,
      deployRows([deploy], status),
      causes(deploy),
      deploy.is_live && waysBack(status),
    ),
    ends.length ? ends : panel("Logs", null, empty(whyNoLogs(deploy))),
  ];
}

function log(id, kind, text, isWanted) {
  const whole = async () => [(await get(`deploys/${id}/logs`, { limit: WHOLE_LOG })).logs[kind]];
  return panel(
    `Log: ${kind}`,
    download(`deploy-${id}-${kind}.log`, whole),
    output(`The ${kind} log`, text, { atEnd: true, isWanted }),
  );
}

const whyNoLogs = ({ step }) => (step ? "It printed nothing that is kept." : "It has not begun.");

function causes({ because, landings, aside }) {
  const paths = because.map((path) => h("li", h("code", path)));
  const parts = [
    landings.length > 0 && h("p", "It carries ", landingLinks(landings, landings.length)),
    paths.length > 0 && [h("p", "Forced by"), folded("ul.paths", paths, 10)],
    aside && h("p", "The failed state is in ", h("code", aside)),
  ];
  return parts.some(Boolean) && h("div.part", parts);
}

export function deployRows(deploys, status) {
  if (!deploys.length) return empty("There has been no restart.");
  const rows = deploys.toReversed().map((deploy) => deployRow(deploy, status));
  return h("ol.deploys", rows);
}

function deployRow(deploy, status) {
  const { id, landings, because, detail, aftermath } = deploy;
  const why = because.length ? `for ${listed(because, 2)}` : "asked for";
  const name = [h("a", { href: `#/deploys/${id}` }, `Deploy ${id}`), " ", commit(deploy.target)];
  const carried = landings.length > 0 && [landingLinks(landings, 3), " · "];
  return h(
    "li",
    { key: id, class: deploy.is_live && "live" },
    h("span.title", name),
    stateOf(deploy, status),
    age(deploy.planned_at),
    h("p.note", carried, prose([detail ?? why, aftermath].filter(Boolean).join(" "))),
  );
}

// `live` is the state of every restart that succeeded, and only one of them is the live release.
function stateOf({ id, state, rolling_back, is_live, reason, landings, blamed }, status) {
  if (rolling_back) return badge("rolling-back");
  if (reason === "by-operator") return badge("rolled-back");
  if (state !== "live") return badge(state, undefined, meaningOf(state));
  if (!is_live) {
    const wentBack = id > status.process?.deploy || blamed.some((each) => landings.includes(each));
    return wentBack ? badge("taken-back", "bad") : badge("no-longer-live");
  }
  const { tone, word } = healthOf(status);
  return tone === "idle" ? badge("live", "busy") : badge(`live, ${word.toLowerCase()}`, tone);
}
