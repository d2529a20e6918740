// Joins the bar, the picker and the preview to the helper, which holds the truth.

import { createBar } from "./bar.js";
import { describe } from "./describe.js";
import { attach, call, names, Refusal, views } from "./helper.js";
import { createHost } from "./host.js";
import { createPicker, labelOf } from "./picker.js";
import { Preview, stopHiding } from "./preview.js";

/** What the bar needs at the foot of the window. It goes to the top for an element there. */
const ROOM = 180;

const state = { open: null, shown: 0, values: {}, picked: null, notice: null, isHere: true };
const { host, layer, remove } = createHost();
const picker = createPicker(host, layer);
let [preview, told] = [null, null];
/** While this page has changes that the helper has not heard of, its own values count. */
let [unsent, isTuning, sending] = [0, false, Promise.resolve()];

function update(changes = {}) {
  Object.assign(state, changes);
  preview?.show(state.shown, state.values);
  const variants = (state.open?.revision?.variants ?? []).map((each, at) => ({
    ...each,
    ...preview?.undelivered[at + 1],
  }));
  bar.draw({ ...state, variants, isHere: preview?.isHere ?? true });
}

const about = () => ({ job: state.open.job, revision: state.open.revision?.number });

function complain(error) {
  const isRefusal = error instanceof Refusal;
  const title = isRefusal ? error.message : "`landing live` does not answer.";
  update({ notice: { title, text: isRefusal ? error.next : "Start it again, and reload." } });
}

/** Says whether it went well. */
async function act(name, body) {
  update({ isBusy: true, notice: null });
  try {
    await sending;
    await call(name, body);
    return true;
  } catch (error) {
    complain(error);
    return false;
  } finally {
    update({ isBusy: false });
  }
}

/** In order, so that the last change is the one that the helper keeps. */
function remember() {
  const body = { ...about(), variant: state.shown, values: state.values };
  if (state.shown) state.open.revision.variants[state.shown - 1].values = state.values;
  unsent++;
  sending = sending
    .then(() => call(names.call.show, body))
    .catch(complain)
    .finally(() => unsent--);
}

async function picked(element) {
  const box = element?.getBoundingClientRect();
  const isLow = box?.top > ROOM && box.bottom > innerHeight - ROOM;
  const found = element && { label: labelOf(element), pick: describe(element), isLow };
  update({ isPicking: false, picked: found });
  try {
    if (found) Object.assign(found, await call(names.call.locate, found.pick));
    update();
  } catch (error) {
    if (state.picked === found) on.cancel();
    complain(error);
  }
}

const on = {
  pick() {
    update({ isPicking: true, notice: null });
    picker.start(picked);
  },
  cancel() {
    picker.stop();
    picker.point(null);
    update({ isPicking: false, picked: null });
  },
  show(shown) {
    update({ shown, values: state.open.revision.variants[shown - 1]?.values ?? {} });
    remember();
  },
  tune(id, value, isFinal) {
    isTuning = !isFinal;
    update({ values: { ...state.values, [id]: value } });
    if (isFinal) remember();
  },
  ask: (instruction, count) => act(names.call.ask, { ...state.picked.pick, instruction, count }),
  refine: (instruction) => act(names.call.refine, { ...about(), instruction }),
  accept: (submit) =>
    act(names.call.accept, { ...about(), variant: state.shown, values: state.values, submit }),
  retry: () => act(names.call.retry, about()),
  discard: () => act(names.call.discard, about()),
  dismiss: () => update({ notice: null }),
};
const bar = createBar(layer, on);

addEventListener(
  "keydown",
  (event) => {
    const isShortcut = event.altKey && event.code === "KeyL" && state.isAttached;
    const isEscape = event.key === "Escape" && state.picked;
    if (!isShortcut && !isEscape) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    if (isEscape || state.isPicking) on.cancel();
    else if (state.open) bar.focus();
    else on.pick();
  },
  { capture: true },
);

function follow({ open, ended }, base) {
  const revision = open?.revision;
  const isNew = revision?.folder !== preview?.revision.folder;
  if (isNew) {
    preview?.end();
    const which = { job: open?.job, revision: revision?.number };
    const tell = {
      report: (steps) => call(names.call.report, { ...which, steps }).catch(complain),
      unreadable: () => call(names.call.wrap, which).catch(complain),
      changed: () => update(),
    };
    preview = revision ? new Preview(revision, base, tell) : null;
  } else if (preview) preview.revision = revision;
  if (open && (state.picked || state.isPicking)) on.cancel();
  if (!revision) Object.assign(state, { shown: 0, values: {} });
  else if (isNew || !(unsent || isTuning)) {
    Object.assign(state, {
      shown: revision.shown,
      values: revision.variants[revision.shown - 1]?.values ?? {},
    });
  }
  if (ended && ended.job !== told && ended.state !== "cancelled") {
    const isDone = ended.state === "done";
    state.notice = {
      title: isDone ? "Accepted" : "It failed",
      text: ended.message,
      tone: isDone ? "good" : "bad",
    };
  }
  told = ended?.job;
  update({ open });
}

try {
  update();
  const base = await attach();
  update({ isAttached: true });
  for await (const view of views()) follow(view, base);
  on.cancel();
  preview?.end();
  stopHiding();
  remove();
} catch (error) {
  complain(error);
}
