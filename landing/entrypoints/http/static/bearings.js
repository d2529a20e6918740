// Keeping the reader's place while the view changes: the scroll, the focus, the end of a log.

const main = document.getElementById("view");
const left = new Map();

history.scrollRestoration = "manual";

const linkTo = (href) =>
  href && [...main.querySelectorAll("a")].find((link) => link.getAttribute("href") === href);

const focusedLink = () => document.activeElement.getAttribute("href");
const logs = () => [...main.querySelectorAll("[data-end]")];

/** Draw news. A row that moves to another list takes the focus along, and a log follows its end. */
export function inPlace(draw) {
  const readers = logs().filter((log) => log.scrollHeight - log.scrollTop > log.clientHeight + 2);
  const [href, around] = [focusedLink(), ancestry(document.activeElement)];
  draw();
  for (const log of logs()) if (!readers.includes(log)) log.scrollTop = log.scrollHeight;
  if (around.length && (document.activeElement !== around[0] || focusedLink() !== href)) {
    focus(linkTo(href) || around.find((each) => each.isConnected));
  }
}

/** An element of the view, and then each that it lies in. */
const ancestry = (element) =>
  main.contains(element) ? [element, ...ancestry(element.parentElement)] : [];

function focus(element) {
  if (element.tabIndex < 0) element.tabIndex = -1;
  element.focus({ preventScroll: true });
}

/** Draw another address. Back returns to where the reader was. */
export function moving(from, to, draw) {
  left.set(from.visit, { top: scrollY, href: focusedLink() });
  inPlace(draw);
  const earlier = from.visit !== to.visit && left.get(to.visit);
  if (earlier || from.place !== to.place || !to.id) {
    scrollTo(0, earlier?.top || 0);
    focus(linkTo(earlier?.href) || main);
  }
  if (!earlier) main.querySelector("[data-wanted]")?.scrollIntoView({ block: "nearest" });
}
