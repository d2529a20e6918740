// One revision in the page: loading its variants, showing one, and saying how far each got.

import { MOUNTERS } from "./beside.js";
import { adoptedSheet } from "./dom.js";
import { names } from "./helper.js";
import { Unreadable } from "./mirror.js";
import { takeOff, wear } from "./styles.js";

const { attribute, errorAttribute, state } = names;
const marked = (mark) => [...document.querySelectorAll(`[${attribute}="${mark}"]`)];
const GRACE = 3000;
const LEAVING = 1000;

const hiding = adoptedSheet();
let hidden = null;

/** With no mark, only originals show. */
function showOnly(mark) {
  const shown = mark ? `[${attribute}="${mark}"]` : `[${attribute}$=".0"]`;
  if (shown !== hidden)
    hiding.replaceSync(`[${attribute}]:not(${shown}) { display: none !important; }`);
  hidden = shown;
  const early = document.getElementById(names.styleId);
  if (early && !early.disabled) early.disabled = true;
}
showOnly(null);

/** Another helper's bar may follow in this page. */
export const stopHiding = () => hiding.replaceSync("");

let lastError = null;
addEventListener("error", (event) => {
  lastError = { text: event.message, at: performance.now() };
});

// A variant repeats the original's ids, and a label would reach the first, which is hidden.
addEventListener("click", (event) => {
  const label = event.target.closest?.("label[for]");
  const own = label?.closest(`[${attribute}]`)?.querySelector(`#${CSS.escape(label.htmlFor)}`);
  if (!own || own === label.control || own === event.target) return;
  event.preventDefault();
  own.focus();
  own.click();
});

export class Preview {
  loaded = new Map();
  mounts = new Map();
  states = new Map();
  /** The variants that did not reach this page, whatever another has seen of them. */
  undelivered = {};
  steps = [];
  shown = 0;
  values = {};
  /** Whether the element is on this page. */
  isHere = true;

  /** `tell` has `report(steps)`, `unreadable()` and `changed()`. */
  constructor(revision, base, tell) {
    Object.assign(this, {
      revision,
      tell,
      folder: `${base}${revision.folder}/`,
      began: performance.now(),
    });
    this.mounter = revision.mode === names.mode.beside ? MOUNTERS[revision.dialect] : null;
    this.observer = new MutationObserver(() => this.refresh());
    const sound = revision.variants.flatMap((variant, at) => (variant.is_at_fault ? [] : at + 1));
    Promise.all(sound.map((number) => this.load(number))).then(() => this.begin());
  }

  begin() {
    if (this.isOver) return;
    this.observer.observe(document.documentElement, {
      childList: true,
      subtree: true,
      characterData: true,
      attributes: true,
    });
    // Hydration changes no node, and yet only then does Svelte say where each came from.
    this.timer = setInterval(() => this.refresh(), 250);
    this.refresh();
    this.tell.changed();
  }

  async load(number) {
    const module = this.mounter?.module?.(number);
    let url = `${this.folder}v${number}.json`;
    try {
      const content = await (await this.fetch(url)).json();
      if (module) {
        url = this.folder + module;
        // The dev server's 500 is the variant's fault. Any other miss is not.
        if (!(await this.fetch(`${url}?import`, 500)).ok) this.step(number, state.fetched);
        content.module = await import(`${url}?import`);
      }
      this.loaded.set(number, { ...content, url });
      this.step(number, state.fetched);
      if (this.mounter) this.step(number, state.compiled);
    } catch (error) {
      if (!this.states.has(number)) {
        // A page that is being left loses its fetches too, and is gone before it can say so.
        await new Promise((resolve) => setTimeout(resolve, LEAVING));
        this.undelivered[number] = { state: state.failed, error: String(error), url };
      }
      this.step(number, state.failed, String(error), url);
    }
  }

  async fetch(url, tolerated) {
    const reply = await fetch(url, { cache: "no-store", headers: { Accept: "application/json" } });
    if (!reply.ok && reply.status !== tolerated)
      throw new Error(`The dev server answered ${reply.status}.`);
    return reply;
  }

  step(variant, reached, error, url) {
    if (this.states.get(variant) === reached) return;
    if (reached === state.failed) this.loaded.delete(variant);
    this.states.set(variant, reached);
    const is_undelivered = variant in this.undelivered;
    this.steps.push({ variant, state: reached, error, url, is_undelivered });
  }

  show(number, values) {
    if (number !== this.shown) this.unmount();
    Object.assign(this, { shown: number, values });
    if (this.timer) this.refresh();
  }

  refresh() {
    const wasHere = this.isHere;
    try {
      if (this.mounter) this.mountBeside();
      else this.findWrapped();
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error;
      this.end();
      this.tell.unreadable();
      return;
    }
    this.dress();
    this.observer.takeRecords();
    if (this.steps.length) this.tell.report(this.steps.splice(0));
    if (wasHere !== this.isHere) this.tell.changed();
  }

  unproven = () =>
    [...this.loaded.keys()].filter((number) => this.states.get(number) !== state.mounted);

  markOf = (number) => this.revision.variants[number - 1].mark;

  findWrapped() {
    const isThere = this.revision.variants.some(({ mark }) => marked(mark).length);
    const hasCrashed =
      lastError?.at > this.began &&
      performance.now() > lastError.at + GRACE &&
      !marked(this.revision.original).length;
    this.isHere = isThere || !this.loaded.size;
    // One that suspends, or whose error is yet to be shown, comes later than the others.
    if (!isThere || document.readyState !== "complete") this.thereSince = null;
    else this.thereSince ??= performance.now();
    const isOverdue = this.thereSince && performance.now() > this.thereSince + GRACE;
    for (const [number, { url }] of this.loaded) {
      const found = marked(this.markOf(number));
      const error = found
        .find((each) => each.hasAttribute(errorAttribute))
        ?.getAttribute(errorAttribute);
      const isNew = this.states.get(number) !== state.mounted;
      if (found.length && isNew) this.step(number, state.compiled);
      if (error) this.step(number, state.failed, error, url);
      else if (found.length) this.step(number, state.mounted);
      else if (isNew && isOverdue) this.step(number, state.failed, "It renders nothing.", url);
      else if (isNew && hasCrashed) this.step(number, state.failed, lastError.text, url);
    }
  }

  mountBeside() {
    const { anchor, original: mark } = this.revision;
    const originals = anchor ? this.mounter.originals(anchor, mark) : [];
    this.isHere = originals.length > 0;
    for (const each of originals.filter((e) => !e.hasAttribute(attribute)))
      each.setAttribute(attribute, mark);
    // Each is mounted once and taken away before the next paint, which shows that it can be.
    for (const number of this.isHere ? this.unproven() : []) {
      this.attempt(number, () => {
        this.mount(number, originals[0]).remove();
        this.step(number, state.mounted);
      });
    }
    for (const [original, { nodes, remove }] of this.mounts) {
      // Its list may have dropped or moved the original.
      if (originals.includes(original) && nodes.at(-1).nextSibling === original) continue;
      remove();
      this.mounts.delete(original);
    }
    this.attempt(this.shown, () => {
      for (const original of originals) {
        if (this.mounts.has(original)) this.mounts.get(original).update();
        else this.mounts.set(original, this.mount(this.shown, original));
      }
    });
  }

  attempt(number, work) {
    const url = this.loaded.get(number)?.url;
    try {
      if (url) work();
    } catch (error) {
      if (error instanceof Unreadable) throw error;
      this.unmount();
      this.step(number, state.failed, String(error), url);
    }
  }

  mount(number, original) {
    const mounted = this.mounter.mount(this.loaded.get(number), original);
    const elements = mounted.nodes.filter((node) => node instanceof Element);
    for (const element of elements) element.setAttribute(attribute, this.markOf(number));
    if (elements.length) return mounted;
    mounted.remove();
    throw new Error("It renders nothing.");
  }

  unmount() {
    for (const { remove } of this.mounts.values()) remove();
    this.mounts.clear();
  }

  /** Again only if something that it depends on is new, such as a sheet after a hot update. */
  dress() {
    const variant = this.loaded.get(this.shown);
    const roots = variant ? marked(this.markOf(this.shown)) : [];
    const now = [roots[0], JSON.stringify(this.values), ...document.styleSheets];
    showOnly(roots.length ? this.markOf(this.shown) : null);
    if (now.length === this.worn?.length && now.every((each, at) => each === this.worn[at])) return;
    this.worn = now;
    const { params } = this.revision.variants[this.shown - 1] ?? {};
    if (roots.length)
      wear(variant.rules, params, this.values, [...marked(this.revision.original), roots[0]]);
    else takeOff();
  }

  end() {
    this.isOver = true;
    this.observer.disconnect();
    clearInterval(this.timer);
    this.timer = null;
    this.unmount();
    for (const each of this.mounter ? marked(this.revision.original) : [])
      each.removeAttribute(attribute);
    takeOff();
    showOnly(null);
  }
}
