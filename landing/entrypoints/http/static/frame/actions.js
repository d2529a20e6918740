// Buttons that do something: each signs in, says what it will do, shows progress and reports.
//
// An action has a `name`, a `label`, and either its own `run` or a `path` to post its `body()` to.
// With `explain`, a dialog asks first. That gives the `content`, and a `body` made from the form.

import { Refusal, post } from "../api.js";
import { h } from "../dom.js";
import { prose } from "../parts/prose.js";
import { lookAgain, redraw } from "../signals.js";
import { openDialog } from "./dialog.js";
import { dismiss, notice, tell } from "./notices.js";
import { loadSession, session, signIn } from "./session.js";

// A second click must not land on a button that has only just taken the first one's place.
const SETTLE = 1200;
const SLOW = 1500;

const underWay = new Map(); // by name: whether it is slow
const offered = new Map(); // by subject: the names of its actions
const settling = new Map();

/** The buttons for one subject, such as a landing. An approval also says what it `binds`. */
export function buttons(subject, actions, binds) {
  const present = actions.filter(Boolean);
  const names = JSON.stringify([binds, present.map((action) => action.name)]);
  if ((binds || offered.has(subject)) && offered.get(subject) !== names) settle(subject);
  offered.set(subject, names);
  return h(
    "div.buttons",
    present.map((action) => button(action, settling.has(subject))),
  );
}

function settle(subject) {
  clearTimeout(settling.get(subject));
  const end = () => settling.delete(subject) && redraw();
  settling.set(subject, setTimeout(end, SETTLE));
}

export function button(action, isSettling = false) {
  const isBusy = underWay.has(action.name);
  const attributes = {
    type: "button",
    class: action.look,
    "aria-disabled": (isBusy || isSettling) && "true",
    onclick: isSettling ? null : () => perform(action),
  };
  return h("button", attributes, isBusy && h("span.spinner"), action.label, action.explain && "…");
}

export async function perform(action) {
  if (underWay.has(action.name)) return;
  if (action.run) return attempt(action, action.run);
  const given = action.body?.() ?? {};
  if (session.role !== "operator" && !(await signIn(action.name))) return;
  const body = action.explain ? await confirm(action) : given;
  if (body) await attempt(action, () => order(action, body));
}

/** The token may have been rotated since the page last looked. */
export async function order({ name, path, patience }, body) {
  try {
    return await post(path, body, patience);
  } catch (error) {
    if (error.code !== "token-needed") throw error;
    await loadSession();
    if (!(await signIn(name))) throw error;
    return post(path, body, patience);
  }
}

async function attempt({ name, report, onRefusal }, work) {
  const slow = setTimeout(() => underWay.set(name, true) && redraw(), SLOW);
  underWay.set(name, false);
  dismiss(name);
  try {
    const answer = await work();
    if (report) tell(name, "busy", name, { message: report(answer) });
  } catch (error) {
    if (!(error instanceof Refusal)) reportError(error);
    onRefusal?.(error);
    tell(name, "bad", `${name}: ${error.code === "no-answer" ? "no answer" : "failed"}`, error);
  } finally {
    clearTimeout(slow);
    underWay.delete(name);
    redraw();
    lookAgain();
  }
}

/** Gives the body to send, or null. */
function confirm(action) {
  const dialog = openDialog(`${action.name}?`);
  const ask = ({ content, body = () => ({}) }, disabled) =>
    dialog.draw(content, h("button.primary", { disabled }, action.label), (form) =>
      dialog.close(body(form)),
    );
  async function explain() {
    const explanation = await action.explain(action);
    ask(explanation, true);
    setTimeout(ask, SETTLE, explanation, false);
  }
  dialog.draw(h("p.waiting", h("span.spinner"), "Finding out what it would do"));
  explain().catch(({ message, next }) =>
    dialog.draw([h("p.fault", { role: "alert" }, prose(message)), next && h("p", prose(next))]),
  );
  return dialog.closed;
}

export function progress() {
  const slow = [...underWay.keys()].filter((name) => underWay.get(name));
  const message = "Waiting for the server. You can go on using the page.";
  return slow.map((heading) => notice({ tone: "busy", heading, message }, h("span.spinner")));
}
