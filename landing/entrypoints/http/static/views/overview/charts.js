// Time to land, tests avoided and restarts avoided. Each chart is 100 by 100, and stretched.

import { h, svg } from "../../dom.js";
import { count, duration, listed, number, percent } from "../../format.js";
import { empty, panel } from "../../parts/parts.js";

const FEWEST_COLUMNS = 12;

export const charts = (figures) =>
  h("div.charts", timeToLand(figures), testsAvoided(figures), restartsAvoided(figures));

function timeToLand({ time_to_land: times, median_seconds: median, p90_seconds: p90 }) {
  if (!times.length) return panel("Time to land", null, empty("Nothing has landed yet."));
  // One landing that waited all night for approval must not flatten the rest.
  const longest = Math.max(...times.map((each) => each.seconds));
  const top = Math.min(longest, 2 * p90) || 1;
  const columns = times.map(({ landing, seconds }) => ({
    landing,
    tip: `#${landing}: ${duration(seconds)}`,
    bars: [[seconds > top ? "over" : "spent", Math.min(1, seconds / top)]],
  }));
  return chart("Time to land", `last ${count(times.length, "landing")}`, {
    figure: duration(median),
    caption: `median; 9 in 10 within ${duration(p90)}`,
    top: duration(top),
    columns,
    legend: { spent: "submit to trunk", ...(longest > top && { over: "off the scale" }) },
  });
}

function testsAvoided({ tests }) {
  if (!tests.length)
    return panel("Tests avoided", null, empty("No check has chosen among test files yet."));
  const sum = (key) => tests.reduce((total, each) => total + each[key], 0);
  const [avoided, all] = [sum("avoided"), sum("avoided") + sum("chosen")];
  const top = Math.max(...tests.map((each) => each.chosen + each.avoided));
  const columns = tests.map(({ landings, chosen, avoided }) => ({
    landing: landings.at(-1),
    tip: `${listed(landings.map((id) => `#${id}`))}: ${chosen} of ${chosen + avoided} test files ran`,
    bars: [
      ["saved", (chosen + avoided) / top],
      ["spent", chosen / top],
    ],
  }));
  return chart("Tests avoided", `last ${count(tests.length, "candidate")}`, {
    figure: percent(avoided, all),
    caption: `${number(avoided)} of ${count(all, "test file")}`,
    top: number(top),
    columns,
    legend: { spent: "run", saved: "avoided" },
  });
}

function restartsAvoided({ deploys }) {
  if (!deploys.length)
    return panel("Restarts avoided", null, empty("No landing has been deployed yet."));
  const total = deploys.reduce((sum, each) => sum + each.restarts, 0);
  const failures = deploys.filter((each) => each.failed).length;
  const top = Math.max(deploys.length, total);
  const free = { skip: "no restart", "shared-restart": "shared a restart" };
  let soFar = 0;
  const columns = deploys.map(({ landing, by, restarts, failed }, index) => {
    soFar += restarts;
    return {
      landing,
      tip: `#${landing}: ${free[by] ?? count(restarts, "restart")}${failed ? ", rolled back" : ""}`,
      bars: [
        ["saved", (index + 1) / top],
        ["spent", soFar / top],
      ],
    };
  });
  return chart("Restarts avoided", `last ${count(deploys.length, "landing")}`, {
    figure: percent(top - total, deploys.length),
    caption: [
      `${count(total, "restart")} for ${count(deploys.length, "landing")}`,
      failures > 0 && `; ${failures} rolled back`,
    ],
    top: number(top),
    columns,
    legend: { spent: "restarts so far", saved: "avoided so far" },
  });
}

function chart(title, span, { figure, caption, top, columns, legend }) {
  const width = 100 / Math.max(columns.length, FEWEST_COLUMNS);
  const plot = svg(
    "svg",
    { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" },
    columns.map((each, index) => column(each, index * width, width)),
  );
  const keys = Object.entries(legend).map(([kind, meaning]) => h("li", h(`i.${kind}`), meaning));
  return panel(
    title,
    span,
    h(
      "figure",
      h("figcaption", h("strong", figure), " ", h("span.note", caption)),
      h("div.plot", h("div.axis", { "aria-hidden": "true" }, h("span", top), h("span", "0")), plot),
      h("ul.legend", { "aria-hidden": "true" }, keys),
    ),
  );
}

function column({ landing, tip, bars }, x, width) {
  const rectangle = (kind, share) => {
    const height = share && Math.max(1.5, 100 * share);
    return svg(`rect.${kind}`, { x, y: 100 - height, width: 0.78 * width, height });
  };
  return svg(
    "a",
    { href: `#/landings/${landing}`, tabindex: -1 },
    svg("title", tip),
    rectangle("target", 1),
    bars.map(([kind, share]) => rectangle(kind, share)),
  );
}
