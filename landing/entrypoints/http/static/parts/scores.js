// The trend of each scored check on trunk, over the least that could land.

import { Refusal, get } from "../api.js";
import { h, svg } from "../dom.js";
import { count, figure } from "../format.js";
import { empty, panel } from "./parts.js";
import { term } from "./terms.js";

/** Trunk's policy names the checks. While that is broken, the rest of the page must still show. */
export const loadScores = () =>
  get("scores").then(
    (scores) => scores.checks,
    (error) => (error instanceof Refusal ? [] : Promise.reject(error)),
  );

export const trends = (checks, landing) =>
  checks.length > 0 &&
  h(
    "div.charts.trends",
    checks.map((each) => trend(each, landing)),
  );

function trend({ check, settings, mark, trend: points }, landing) {
  const title = `Score of ${check}`;
  if (!points.length) return panel(title, null, empty("Trunk has not been measured yet."));
  const slack = settings.lower_is_better ? settings.tolerance : -settings.tolerance;
  const stricter = settings.lower_is_better ? Math.min : Math.max;
  const limits = points.map((point) => {
    const limit = (point.mark ?? point.score) + slack;
    return stricter(limit, settings.minimum ?? limit);
  });
  const scores = points.map((point) => point.score);
  const [low, high] = [Math.min(...scores, ...limits), Math.max(...scores, ...limits)];
  const width = 100 / points.length;
  const y = (value) => (high > low ? (100 * (high - value)) / (high - low) : 50);
  const at = (value, index) => `${(index + 0.5) * width} ${y(value)}`;
  const dot = ({ landings, commit, score }, index) =>
    svg(
      "a",
      { href: landings.length > 0 && `#/landings/${landings.at(-1)}`, tabindex: -1 },
      svg("title", `${landings.length ? `#${landings}` : commit.slice(0, 8)}: ${figure(score)}`),
      svg("rect.target", { x: index * width, y: 0, width, height: 100 }),
      svg(`path.dot-on-line${landings.includes(landing) ? ".own" : ""}`, {
        d: `M${at(score, index)}h0`,
      }),
    );
  const steps = limits.map((limit, index) => `${index * width} ${y(limit)}h${width}`);
  const plot = svg(
    "svg",
    { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" },
    points.map(dot),
    svg("path.floor", { d: `M${steps.join("L")}` }),
    svg("path.line", { d: `M${scores.map(at).join("L")}` }),
  );
  const caption = [
    mark === null ? "on trunk" : ["on trunk; the ", term("mark"), ` is ${figure(mark)}`],
    settings.lower_is_better && "; lower is better",
  ];
  const axis = [h("span", figure(high)), h("span", figure(low))];
  const keys = [h("li", h("i.spent"), "trunk"), h("li", h("i.over"), "the worst that may land")];
  return panel(
    title,
    `last ${count(points.length, "score")}`,
    h(
      "figure",
      h("figcaption", h("strong", figure(scores.at(-1))), " ", h("span.note", caption)),
      h("div.plot", h("div.axis", { "aria-hidden": "true" }, axis), plot),
      h("ul.legend", { "aria-hidden": "true" }, keys),
    ),
  );
}
