// The bar above every view: the sections, the connection, and who is signed in.

import { h } from "../dom.js";
import { session, signIn, signOut } from "./session.js";

const SECTIONS = { "": "Overview", landings: "Landings", deploys: "Deploys", jobs: "Jobs" };
const CONNECTIONS = {
  connected: ["span.dot.good", "Connected"],
  slow: ["span.spinner", "Loading"],
  offline: ["span.dot.bad", "Offline"],
};

export function masthead(route, status, needed, connection) {
  const link = ([section, name]) =>
    h(
      "a",
      { href: `#/${section}`, "aria-current": section === route.section && "page" },
      name,
      !section && needed > 0 && h("span.count", { title: "Things that need you" }, needed),
    );
  const isUsed = ([section]) => section !== "jobs" || status?.jobs.length > 0;
  const skip = () => document.getElementById("view").focus();
  const [sign, word] = CONNECTIONS[connection];
  return h(
    "div.bar",
    h("button.skip", { onclick: skip }, "Skip to content"),
    h(
      "div.brand",
      h("img", { src: "static/icon.svg", alt: "", width: 22, height: 22 }),
      h("strong", "Landing Lane"),
      session.repository && h("bdi.repository", session.repository),
    ),
    h("nav", { "aria-label": "Sections" }, Object.entries(SECTIONS).filter(isUsed).map(link)),
    h("div.session", h("span.link", h(sign), h("span", word)), identity(session)),
  );
}

function identity({ role, hasToken }) {
  const [tone, rights] = role === "operator" ? ["busy", ""] : ["warn", ", read only"];
  return [
    role && h(`span.badge.role.${tone}`, h("span.unseen", "Signed in as "), role, rights),
    hasToken
      ? h("button", { onclick: signOut }, "Sign out")
      : h("button", { onclick: () => signIn() }, "Sign in"),
  ];
}

export const locked = () =>
  h(
    "div.locked",
    h("h1", "This lane needs a token"),
    h("p.note", "Any role's token can read it. Only the operator's can act here."),
    h("button.primary", { onclick: () => signIn() }, "Enter a token"),
  );
