// Who is signed in, what they ask of the lane, and the errors that they have yet to dismiss.

import { get, keepToken, post } from "./api.js";
import { setClock } from "./format.js";

const NOTICES = "landing-notices";
const dialog = document.getElementById("sign-in");
const form = dialog.querySelector("form");
const fault = dialog.querySelector(".fault");
let acting = false;

export const session = { role: null, may_read: false, repository: null };

/** Have the page look again. */
export const changed = () => dispatchEvent(new Event("lane-changed"));

export async function loadSession() {
  const { now, ...rest } = await get("session");
  setClock(now);
  Object.assign(session, rest);
}

/** `landing serve` prints a link that signs in. Its token must not stay in the address. */
export function takeTokenFromLink() {
  if (!location.hash.startsWith("#token=")) return;
  keepToken(location.hash.slice("#token=".length));
  history.replaceState(null, "", "#/");
}

export function signIn() {
  fault.textContent = "";
  dialog.showModal();
}

export function signOut() {
  keepToken(null);
  changed();
}

form.elements.dismiss.onclick = () => dialog.close();
form.onsubmit = async (event) => {
  event.preventDefault();
  const token = form.elements.token.value.trim();
  try {
    const { role } = await get("session", {}, token);
    if (!role) throw new Error("That token is not this lane's.");
  } catch (error) {
    fault.textContent = error.message;
    return;
  }
  keepToken(token);
  form.reset();
  dialog.close();
  changed();
};

/** Ask the lane to do something, as its operator. If it fails: a notice, and the error's code. */
export async function act(what, path, body) {
  if (session.role !== "operator") return signIn();
  if (acting) return;
  acting = true;
  try {
    await post(path, body);
    dismiss(what);
  } catch ({ code, message, next }) {
    const others = notices().filter((each) => each.what !== what);
    sessionStorage.setItem(NOTICES, JSON.stringify([...others, { what, message, next }]));
    return code;
  } finally {
    acting = false;
    changed();
  }
}

export const notices = () => JSON.parse(sessionStorage.getItem(NOTICES) ?? "[]");

export function dismiss(what) {
  sessionStorage.setItem(NOTICES, JSON.stringify(notices().filter((each) => each.what !== what)));
  changed();
}
