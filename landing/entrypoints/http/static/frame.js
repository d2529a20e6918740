// What surrounds every view: the masthead, and errors.

import { h } from "./dom.js";
import { countNeeds } from "./needs.js";
import { prose } from "./parts.js";
import { dismiss, notices, session, signIn, signOut } from "./session.js";

const SECTIONS = { "": "Overview", landings: "Landings", deploys: "Deploys", jobs: "Jobs" };

export function masthead(route, status, connected) {
  const needed = status ? countNeeds(status) : 0;
  const link = ([section, name]) =>
    h(
      "a",
      { href: `#/${section}`, "aria-current": section === route.section && "page" },
      name,
      !section && needed > 0 && h("span.count", { title: "Things that need you" }, needed),
    );
  const isUsed = ([section]) => section !== "jobs" || status?.jobs.length > 0;
  const skip = () => document.getElementById("view").focus();
  return h(
    "div.bar",
    h("button.skip", { onclick: skip }, "Skip to content"),
    h(
      "div.brand",
      h("img", { src: "static/icon.svg", alt: "", width: 22, height: 22 }),
      h("strong", "Landing Lane"),
      session.repository && h("span.repository", session.repository),
    ),
    h("nav", { "aria-label": "Sections" }, Object.entries(SECTIONS).filter(isUsed).map(link)),
    h(
      "div.session",
      h(
        "span.link",
        h(`span.dot.${connected ? "good" : "bad"}`),
        h("span", connected ? "Connected" : "Offline"),
      ),
      session.role
        ? h("button", { onclick: signOut, title: `Signed in as the ${session.role}` }, "Sign out")
        : h("button", { onclick: signIn }, "Sign in"),
    ),
  );
}

/** A failed action stays until it is dismissed or succeeds; a failed load, until one works. */
export function errors(trouble, stale) {
  const failed = notices().map(({ what, ...error }) =>
    notice(`${what}: failed`, error, h("button", { onclick: () => dismiss(what) }, "Dismiss")),
  );
  const heading = stale ? "What you see is out of date" : "This cannot be shown";
  return [trouble && notice(heading, trouble), failed];
}

function notice(heading, { message, next }, button) {
  const text = h("div", h("p.title", heading), h("p", prose(`${message} ${next ?? ""}`)));
  return h("div.notice", { key: heading }, text, button);
}

export const locked = () =>
  h(
    "div.locked",
    h("h1", "This lane needs a token"),
    h(
      "p.note",
      "Any role's token can read it. Only the operator's can approve, reject or pause here.",
    ),
    h("button.primary", { onclick: signIn }, "Enter a token"),
  );
