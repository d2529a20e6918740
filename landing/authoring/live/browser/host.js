// Where the bar lives: in a shadow root, in the top layer, and inside whatever modal is open.

import { adoptedSheet, h } from "./dom.js";
import { barCss } from "./helper.js";

const KEPT_IN =
  "keydown keyup keypress input change click pointerdown pointerup mousedown mouseup touchstart focusin focusout";

export function createHost() {
  const host = h("landing-live");
  const layer = h("div", { popover: "manual", className: "layer" });
  const root = host.attachShadow({ mode: "open" });
  adoptedSheet(root).replaceSync(barCss);
  root.append(layer);
  // The page's shortcuts, and its "a click outside closes me", must not see what is done here.
  for (const type of KEPT_IN.split(" "))
    host.addEventListener(type, (event) => event.stopPropagation());

  /** A modal makes all else inert, and a focus trap takes focus back from all else. */
  function settle() {
    const open = document.querySelectorAll(
      'dialog:modal, [aria-modal="true"], [role="dialog"][data-state="open"]',
    );
    const home = [...open].findLast((each) => each.checkVisibility()) ?? document.body;
    if (home && host.parentNode !== home) home.append(host);
    if (host.isConnected && !layer.matches(":popover-open")) layer.showPopover();
  }
  const observer = new MutationObserver(settle);
  const attributeFilter = ["open", "aria-modal", "data-state", "hidden"];
  observer.observe(document.documentElement, { childList: true, subtree: true, attributeFilter });
  const timer = setInterval(settle, 500);
  settle();

  function remove() {
    observer.disconnect();
    clearInterval(timer);
    host.remove();
  }
  return { host, layer, remove };
}
