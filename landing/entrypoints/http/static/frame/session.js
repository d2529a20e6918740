// Who is signed in. A token is kept only once the server has accepted it.

import { get, keepToken, keptToken } from "../api.js";
import { h } from "../dom.js";
import { setClock } from "../format.js";
import { prose } from "../parts/prose.js";
import { lookAgain, redraw } from "../signals.js";
import { openDialog } from "./dialog.js";
import { dismiss, tell } from "./notices.js";

const LINK = "#token=";
const TOPIC = "token";
const NOBODY = { role: null, may_read: null, repository: null, hasToken: false };
const OUT_OF_DATE = "It has been rotated, or is another lane's.";
const HOW = "Run `landing token operator` in the repository, and paste what it prints.";
let offered = null;

/** `may_read` is null until the server has said. */
export const session = { ...NOBODY, hasToken: Boolean(keptToken()) };

/** `landing serve` prints a link that signs in. Its token must not stay in the address. */
export function takeTokenFromLink() {
  if (!location.hash.startsWith(LINK)) return;
  offered = location.hash.slice(LINK.length);
  history.replaceState(null, "", "#/");
}

export async function loadSession() {
  if (offered) await tryTheLink(offered);
  const token = keptToken();
  const { now, ...answer } = await get("session");
  if (token !== keptToken()) return;
  setClock(now);
  Object.assign(session, answer, { hasToken: Boolean(answer.role) });
  if (token && !answer.role) {
    keepToken(null);
    const message = `Your token no longer works. ${OUT_OF_DATE}`;
    tell(TOPIC, "warn", "You have been signed out", { message, next: "Sign in with the new one." });
  }
}

async function tryTheLink(token) {
  const { role } = await get("session", {}, token);
  offered = null;
  if (role) return accept(token);
  const message = `The token in that link does not work. ${OUT_OF_DATE}`;
  const next = keptToken() ? "The one that you had is kept." : "Sign in with the new one.";
  tell(TOPIC, "warn", "That link is out of date", { message, next });
}

function accept(token) {
  keepToken(token);
  dismiss(TOPIC);
}

/** Ask for a token: the operator's, if it is for an action. Gives whether one was accepted. */
export function signIn(action) {
  const dialog = openDialog("Sign in");
  const why = action && `${action}: ${lacking(session.role)} It goes ahead once you sign in.`;
  const field = { name: "token", type: "password", autocomplete: "one-time-code", required: true };
  const draw = (fault) =>
    dialog.draw(
      [
        why && h("p", why),
        h("p", prose(HOW)),
        h("label", "Token", h("input", field)),
        h("p.fault", { role: "alert" }, fault),
      ],
      h("button.primary", "Sign in"),
      ({ token }) => check(token.trim()).catch((error) => draw(error.message)),
    );
  async function check(token) {
    const { role } = await get("session", {}, token);
    if (!role) return draw("That token is not this lane's.");
    if (action && role !== "operator") return draw(`That is the ${role}'s token.`);
    accept(token);
    session.role = role;
    dialog.close(true);
    lookAgain();
  }
  draw();
  return dialog.closed;
}

const lacking = (role) =>
  role
    ? `you are signed in as the ${role}, and only the operator may do that here.`
    : "only the operator may do that, and you are not signed in.";

/** This needs no server. */
export function signOut() {
  keepToken(null);
  offered = null;
  Object.assign(session, NOBODY);
  redraw();
  lookAgain();
}
