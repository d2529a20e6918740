// The page keeps nothing: the address says which view, and the server says what is in it.

import { Refusal, get, listen } from "./api.js";
import { inPlace, moving } from "./bearings.js";
import { h, show } from "./dom.js";
import { progress } from "./frame/actions.js";
import { locked, masthead } from "./frame/masthead.js";
import { leave, notices } from "./frame/notices.js";
import { loadSession, session, takeTokenFromLink } from "./frame/session.js";
import { outOfTouch } from "./parts/health.js";
import { advanceAges } from "./parts/parts.js";
import { currentRoute } from "./route.js";
import * as deploys from "./views/deploys.js";
import * as jobs from "./views/jobs.js";
import * as landing from "./views/landing/landing.js";
import * as landings from "./views/landings.js";
import { countNeeds } from "./views/overview/needs.js";
import * as overview from "./views/overview/overview.js";

const CALM = 300; // the least time between two looks, in a burst of events
const LOOK_EVERY = 4000; // for what makes no event, such as a lane that has died
const RETRY = 1000;
const SLOW = 1000;

const main = document.getElementById("view");
let shown = { route: currentRoute(), status: null, data: null, trouble: null };
let drawn = null;
let looking = null; // the latest look, until it ends
let nextLook = 0;
let stream = null;

const viewOf = ({ section, id }) =>
  ({ landings: id ? landing : landings, deploys, jobs })[section] ?? overview;

async function load(route) {
  const earlier = route.place === shown.route.place ? shown.data : null;
  try {
    await loadSession();
    const status = session.may_read ? await get("status") : null;
    const data = status && (await viewOf(route).load({ route, status, earlier }));
    return { route, status, data, trouble: null };
  } catch (error) {
    if (!(error instanceof Refusal)) reportError(error);
    const { code, message, next } = error;
    const status = code === "no-answer" ? outOfTouch(shown.status) : shown.status;
    return { route, status, data: earlier, trouble: { code, message, next } };
  }
}

/** A newer look takes the place of this one, so one that hangs holds nobody up. */
async function look() {
  takeTokenFromLink();
  const own = { isSlow: false };
  [looking, nextLook] = [own, Infinity];
  const slow = setTimeout(() => {
    own.isSlow = true;
    drawFrame();
  }, SLOW);
  const found = await load(currentRoute());
  clearTimeout(slow);
  if (looking !== own) return;
  const from = shown.route;
  [shown, looking] = [found, null];
  nextLook = Math.min(nextLook, Date.now() + (isOffline() ? RETRY : LOOK_EVERY));
  if (from.place !== found.route.place) leave(from.place);
  if (from.visit === found.route.visit) inPlace(draw);
  else moving(from, found.route, draw);
  follow();
}

const isOffline = () => shown.trouble?.code === "no-answer";
const readable = () => (session.may_read ? shown : { ...shown, status: null, data: null });

function drawFrame() {
  const { route, status, data, trouble } = readable();
  const needed = status ? countNeeds(status) : 0;
  const name = [viewOf(route).title(route), session.repository, "Landing Lane"].filter(Boolean);
  const connection = isOffline() ? "offline" : looking?.isSlow ? "slow" : "connected";
  document.title = `${needed ? `(${needed}) ` : ""}${name.join(" · ")}`;
  show(document.getElementById("masthead"), masthead(route, status, needed, connection));
  show(document.getElementById("notices"), notices(trouble, Boolean(data)), progress());
  main.classList.toggle("stale", Boolean(trouble));
}

function draw() {
  drawFrame();
  const now = readable();
  const content = JSON.stringify([now, session.may_read]);
  if (content === drawn) return;
  drawn = content;
  const view = now.data && h("div.stack", { key: now.route.place }, viewOf(now.route).draw(now));
  show(main, view ?? (session.may_read === false && locked()));
}

// A browser allows six connections to a server, so a hidden tab gives up its stream.
function follow() {
  if (document.hidden || !session.may_read) return stream?.abort();
  if (stream || shown.trouble) return;
  const soon = () => (nextLook = 0);
  stream = new AbortController();
  listen(soon, stream.signal).then(() => {
    stream = null;
    soon();
  });
}

for (const type of ["hashchange", "storage", "look-again"]) addEventListener(type, look);
document.addEventListener("visibilitychange", look);
addEventListener("redraw", () => {
  drawn = null;
  inPlace(draw);
});
setInterval(() => !looking && Date.now() >= nextLook && look(), CALM);
setInterval(advanceAges, 1000);
shown.route.visit = null; // The first view is arrived at like any other.
look();
