// A landing's logs: all as one text, or one section, which opens at its end.

import { get } from "../../api.js";
import { h } from "../../dom.js";
import { number } from "../../format.js";
import { download, output } from "../../parts/output.js";
import { panel } from "../../parts/parts.js";
import { wholeNumber } from "../../route.js";

const PAGE = 64 * 1024;
const LARGEST_PAGE = 4 * 1024 * 1024;

export async function loadLogs(id, { check, offset: asked }) {
  const offset = wholeNumber(asked);
  const last_page = asked === "end" || (Boolean(check) && offset === undefined);
  try {
    const page = await get(`landings/${id}/logs`, { check, offset, last_page, limit: PAGE });
    return { ...page, check, atEnd: last_page };
  } catch (error) {
    if (error.code === "unknown-check") return loadLogs(id, {});
    throw error;
  }
}

async function whole(id, check, offset = 0) {
  const page = await get(`landings/${id}/logs`, { check, offset, limit: LARGEST_PAGE });
  return [page.text, ...(page.next_offset ? await whole(id, check, page.next_offset) : [])];
}

export function logsPanel({ id, text, offset, next_offset, size, sections, check, atEnd }, here) {
  if (!sections.length) return panel("Logs", "nothing has run for it");
  const tab = (name, label = name) =>
    h("a", { href: here({ check: name }), "aria-current": check === name && "true" }, label);
  const page = (label, start) =>
    h("a.button", { key: label, href: here({ check, offset: start }) }, label);
  const pages = [
    h("span.note", `Bytes ${number(offset)} to ${number(next_offset ?? size)} of ${number(size)}`),
    offset > 0 && [page("Start", 0), page("Earlier", Math.max(0, offset - PAGE))],
    next_offset && [
      page("Later", next_offset),
      page("End", check ? Math.max(next_offset, size - PAGE) : "end"),
    ],
    download(`landing-${id}.log`, () => whole(id, check)),
  ];
  const tabs = [tab(undefined, "all"), sections.map((name) => tab(name))];
  const place = { atEnd, isWanted: Boolean(check) };
  return panel(
    "Logs",
    h("nav.tabs", { "aria-label": "Sections of the logs" }, tabs),
    h("div", { key: `${check} ${atEnd || offset}` }, output("Logs", text, place)),
    h("nav.pages", { "aria-label": "Pages of the logs" }, pages),
  );
}
