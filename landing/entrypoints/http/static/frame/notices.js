// What the page has to tell. A notice outlasts a reload, and ends when one leaves its view.

import { h } from "../dom.js";
import { prose } from "../parts/prose.js";
import { currentRoute } from "../route.js";
import { redraw } from "../signals.js";

const KEY = "landing-notices";

const kept = () => JSON.parse(sessionStorage.getItem(KEY) ?? "[]");
const keep = (list) => sessionStorage.setItem(KEY, JSON.stringify(list));
const without = (topic) => kept().filter((each) => each.topic !== topic);

/** It takes the place of any earlier one on the same topic. */
export function tell(topic, tone, heading, { message, next }) {
  keep([...without(topic), { topic, tone, heading, message, next, place: currentRoute().place }]);
  redraw();
}

export function dismiss(topic) {
  keep(without(topic));
  redraw();
}

export const leave = (place) => keep(kept().filter((each) => each.place !== place));

/** `trouble` is that of the last load, and stays until one works. */
export function notices(trouble, isStale) {
  const heading = isStale ? "What you see is out of date" : "This cannot be shown";
  const close = ({ topic }) => h("button", { onclick: () => dismiss(topic) }, "Dismiss");
  return [
    trouble && notice({ tone: "bad", heading, ...trouble }),
    kept().map((each) => notice(each, close(each))),
  ];
}

export function notice({ tone, heading, message, next }, aside) {
  const text = h("div", h("p.title", heading), h("p", prose(`${message} ${next ?? ""}`)));
  return h(`div.notice.${tone}`, { key: heading }, text, aside);
}
