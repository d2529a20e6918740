// The page keeps nothing: the address says which view, and the server says what is in it.

import { Refusal, get, listen } from "./api.js";
import * as deploys from "./deploys.js";
import { h, show } from "./dom.js";
import { errors, locked, masthead } from "./frame.js";
import * as jobs from "./jobs.js";
import * as landing from "./landing.js";
import * as landings from "./landings.js";
import { countNeeds } from "./needs.js";
import * as overview from "./overview.js";
import { advanceAges } from "./parts.js";
import { loadSession, session, takeTokenFromLink } from "./session.js";

const CALM = 300; // the least time between two refreshes, in a burst of events
const LOOK_EVERY = 4000; // for what makes no event, such as a lane that has died
const RETRY = 1000;

const main = document.getElementById("view");
let shown = { route: currentRoute(), status: null, data: null };
let trouble = null;
let drawn = null;
let stream = null;
let due = false;
let wake = () => {};

function currentRoute() {
  takeTokenFromLink();
  const address = location.hash;
  const [, section = "", id, search] =
    /^#\/(landings|deploys|jobs)(?:\/(\d+))?(?:\?(.*))?$/.exec(address) ?? [];
  const query = Object.fromEntries(new URLSearchParams(search));
  return { address, section, id, query, place: `${section}/${id}` };
}

const viewOf = ({ section, id }) =>
  ({ landings: id ? landing : landings, deploys, jobs })[section] ?? overview;

async function refresh() {
  const route = currentRoute();
  const moved = route.place !== shown.route.place;
  const earlier = moved ? null : shown.data;
  let next = { route, status: shown.status, data: earlier };
  try {
    await loadSession();
    const status = session.may_read ? await get("status") : null;
    next = {
      route,
      status,
      data: status && (await viewOf(route).load({ route, status, earlier })),
    };
    trouble = null;
  } catch (error) {
    if (!(error instanceof Refusal)) reportError(error);
    trouble = error;
  }
  if (route.address !== location.hash) return; // They have gone elsewhere, and that is due.
  shown = next;
  draw();
  if (moved) {
    scrollTo(0, 0);
    main.focus({ preventScroll: true });
  }
}

function draw() {
  const { route, status, data } = shown;
  const needed = status ? countNeeds(status) : 0;
  const name = [viewOf(route).title(route), session.repository, "Landing Lane"].filter(Boolean);
  document.title = `${needed ? `(${needed}) ` : ""}${name.join(" · ")}`;
  show(document.getElementById("masthead"), masthead(route, status, trouble?.code !== "no-answer"));
  show(document.getElementById("notices"), errors(trouble, Boolean(data)));
  main.classList.toggle("stale", Boolean(trouble));
  const content = JSON.stringify([shown, Boolean(trouble)]);
  if (content === drawn) return;
  drawn = content;
  show(
    main,
    data ? h("div.stack", { key: route.place }, viewOf(route).draw(shown)) : !trouble && locked(),
  );
}

// A browser allows six connections to a server, so a hidden tab gives up its stream.
function follow() {
  if (document.hidden || !session.may_read) return stream?.abort();
  if (stream || trouble) return;
  stream = new AbortController();
  listen(() => (due = true), stream.signal).then(() => {
    stream = null;
    due = true;
  });
}

function refreshNow() {
  due = true;
  wake();
}

const rest = (time) =>
  new Promise((resolve) => {
    wake = resolve;
    setTimeout(resolve, time);
  });

addEventListener("hashchange", refreshNow);
addEventListener("lane-changed", refreshNow);
document.addEventListener("visibilitychange", refreshNow);
setInterval(advanceAges, 1000);

for (;;) {
  due = false;
  await refresh().catch(reportError);
  follow();
  const until = Date.now() + (trouble?.code === "no-answer" ? RETRY : LOOK_EVERY);
  if (location.hash !== shown.route.address) continue;
  do await rest(CALM);
  while (!due && Date.now() < until);
}
