// Picking an element, by pointer or by keys, while the page itself gets neither.

import { h } from "./dom.js";

const SWALLOWED =
  "pointerdown pointerup mousedown mouseup click dblclick contextmenu keydown".split(" ");

export function labelOf(element) {
  const name = [...element.classList].find((each) => !each.startsWith("svelte-"));
  return element.localName + (element.id ? `#${element.id}` : name ? `.${name}` : "");
}

export function createPicker(host, layer) {
  const label = h("span");
  const frame = h("div", { className: "frame", hidden: true }, label);
  layer.append(frame);
  let [framed, listening] = [null, null];

  function draw() {
    frame.hidden = !framed?.isConnected;
    if (frame.hidden) return;
    const { left, top, width, height } = framed.getBoundingClientRect();
    Object.assign(frame.style, {
      left: `${left}px`,
      top: `${top}px`,
      width: `${width}px`,
      height: `${height}px`,
    });
    frame.classList.toggle("high", top < 28);
  }
  addEventListener("scroll", draw, { capture: true, passive: true });
  addEventListener("resize", draw);

  function point(element) {
    framed = element;
    label.textContent = element ? labelOf(element) : "";
    draw();
  }

  const isPickable = (each) =>
    !!each &&
    each !== host &&
    each !== document.body &&
    document.body.contains(each) &&
    each.getClientRects().length > 0;

  function under(x, y) {
    const element = document.elementFromPoint(x, y);
    const whole = element?.closest("svg") ?? element;
    return isPickable(whole) ? whole : null;
  }

  function step(key) {
    const among = (parent) => [...(parent?.children ?? [])].filter(isPickable);
    const row = among(framed?.parentElement);
    const next = {
      ArrowUp: framed?.parentElement,
      ArrowDown: among(framed ?? host.parentNode)[0],
      ArrowLeft: row[row.indexOf(framed) - 1],
      ArrowRight: row[row.indexOf(framed) + 1],
    }[key];
    if (isPickable(next)) point(next);
    framed?.scrollIntoView({ block: "nearest" });
  }

  function stop() {
    listening?.abort();
    listening = null;
  }

  /** Calls `done` with the element, or with null if the person gives up. */
  function start(done) {
    stop();
    listening = new AbortController();
    const options = { capture: true, signal: listening.signal };
    const focused = document.activeElement;
    point(isPickable(focused) ? focused : under(innerWidth / 2, innerHeight / 2));
    let [isPressed, timer] = [false, null];
    const finish = (element) => {
      clearTimeout(timer);
      stop();
      point(element);
      done(element);
    };
    function intercept(event) {
      const isKey = event.type === "keydown";
      if (isKey ? !/^(Arrow|Enter$|Escape$)/.test(event.key) : event.target === host) return;
      event.preventDefault();
      event.stopImmediatePropagation();
      if (event.key === "Escape") finish(null);
      else if (event.key === "Enter" && framed) finish(framed);
      else if (isKey) step(event.key);
      else if (event.type === "pointerdown") {
        isPressed = true;
        point(under(event.clientX, event.clientY));
      } else if (isPressed && framed && event.type === "click") finish(framed);
      // A disabled control sends no click.
      else if (isPressed && framed && event.type === "pointerup")
        timer = setTimeout(finish, 400, framed);
    }
    for (const type of SWALLOWED) addEventListener(type, intercept, options);
    addEventListener(
      "pointermove",
      (event) => event.target === host || point(under(event.clientX, event.clientY)),
      options,
    );
  }

  return { start, stop, point };
}
