// A modal form. The browser keeps the focus in it, and gives that back afterwards.

import { h, show } from "../dom.js";

/** `closed` gives the value that `close` was called with, or null if the reader declined. */
export function openDialog(title) {
  const dialog = h("dialog", { "aria-label": title });
  const decline = () => dialog.close();
  let value = null;
  let wasShown = false;
  const closed = new Promise((resolve) => {
    dialog.onclose = () => {
      removeEventListener("hashchange", decline);
      dialog.remove();
      resolve(value);
    };
  });
  addEventListener("hashchange", decline);
  document.body.append(dialog);

  /** With no `submit`, it can only be left. That button takes the focus, unless there is a field. */
  function draw(content, submit, onSubmit) {
    const onsubmit = (event) => {
      event.preventDefault();
      if (submit) onSubmit(Object.fromEntries(new FormData(event.currentTarget)));
    };
    const leave = h("button", { type: "button", onclick: decline }, submit ? "Not now" : "Close");
    const body = h("div.stack", content);
    show(dialog, h("form", { onsubmit }, h("h2", title), body, h("div.buttons", leave, submit)));
    if (!wasShown) dialog.showModal();
    wasShown = true;
    dialog.querySelector("input[required]")?.focus();
  }

  function close(given) {
    value = given;
    dialog.close();
  }

  return { draw, close, closed };
}
