// Serves a built app on loopback, opens each route at two widths, and writes down what it finds.
// It judges nothing. The screenshots and visits.json go beside this file.

// biome-ignore-all lint/performance/useDomNodeTextContent: only text that is shown counts

import { spawn } from "node:child_process";
import { writeFileSync } from "node:fs";
// biome-ignore lint/correctness/noUnresolvedImports: it is installed where this runs
import { chromium } from "playwright-core";

const DEVICES = { phone: { width: 390, height: 844 }, desktop: { width: 1280, height: 800 } };
const SECONDS = { server: 180, visit: 120, mount: 30, quiet: 10 };
const TALLEST = 10_000;
const MOST_ERRORS = 5;

const order = JSON.parse(process.argv[2]);
const here = (name) => `${import.meta.dirname}/${name}`;
const tooLong = (seconds, what) =>
  new Promise((_, reject) => {
    setTimeout(() => reject(new Error(`${what} within ${seconds} s.`)), seconds * 1000);
  });

function serve() {
  const [program, ...words] = order.serve;
  const server = spawn(program, words, { cwd: order.folder, stdio: ["ignore", "pipe", "inherit"] });
  const address = new Promise((resolve, reject) => {
    let said = "";
    server.stdout.on("data", (part) => {
      process.stderr.write(part);
      said += part;
      const found = said.match(/(http:\/\/127\.0\.0\.1:\d+)\D/);
      if (found) resolve(found[1]);
    });
    server.on("error", reject);
    server.on("exit", (code) => reject(new Error(`The server exited with ${code}.`)));
  });
  return Promise.race([address, tooLong(SECONDS.server, "The server did not listen")]);
}

// Runs in the page. Scrolling brings on whatever waits to be seen.
async function settle(tallest) {
  const frame = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const bottom = Math.min(document.documentElement.scrollHeight, tallest);
  for (let top = 0; top < bottom; top += innerHeight) {
    scrollTo({ top, behavior: "instant" });
    await frame();
  }
  scrollTo({ top: 0, behavior: "instant" });
  for (const image of document.images) image.loading = "eager";
  await Promise.allSettled([document.fonts.ready, ...[...document.images].map((i) => i.decode())]);
  await new Promise((done) => requestIdleCallback(done, { timeout: 5000 }));
  for (const animation of document.getAnimations()) {
    if (Number.isFinite(animation.effect.getComputedTiming().endTime)) animation.finish();
  }
  return document.documentElement.scrollHeight;
}

// Runs in the page, after the screenshot, as it changes what is shown.
function inspect() {
  const { clientWidth, scrollWidth } = document.documentElement;
  const all = [...document.body.querySelectorAll("*")];
  let overflow = null;
  if (scrollWidth > clientWidth + 1) {
    const isClipped = ({ parentElement: above }) =>
      above !== document.body &&
      (getComputedStyle(above).overflowX !== "visible" || isClipped(above));
    const reach = (it) => it.getBoundingClientRect().left + it.scrollWidth;
    const wide = all.findLast((it) => reach(it) > clientWidth + 1 && !isClipped(it));
    const culprit = wide ? `, as far as ${wide.cloneNode().outerHTML.slice(0, 300)}` : "";
    overflow = `It is ${scrollWidth} px wide in a window of ${clientWidth}${culprit}`;
  }
  for (const details of document.querySelectorAll("details")) {
    details.removeAttribute("name");
    details.open = true;
  }
  // innerText also has what is cut off, off the page or only for screen readers.
  const isCut = (line, axis, above) => {
    if (!above) return axis === "X" ? line.right <= 0 : line.bottom <= 0;
    const rule = getComputedStyle(above)[`overflow${axis}`];
    if (rule === "auto" || rule === "scroll") return false;
    const box = above.getBoundingClientRect();
    const middle = line.top + line.height / 2; // A line's box may be taller than its letters.
    const isOut =
      axis === "X"
        ? line.left < box.left - 2 || line.right > box.right + 2
        : middle < box.top || middle > box.bottom;
    const isClipping = rule !== "visible" && !above.matches("html, body");
    return (isClipping && isOut) || isCut(line, axis, above.parentElement);
  };
  const isUnread = (text) => {
    const range = new Range();
    range.selectNode(text);
    const lines = [...range.getClientRects()];
    return lines.some((it) => ["X", "Y"].some((axis) => isCut(it, axis, text.parentElement)));
  };
  const texts = all.flatMap((it) => [...it.childNodes]).filter((it) => it instanceof Text);
  for (const text of texts.filter((it) => it.data.trim() && isUnread(it))) text.data = " ";
  for (const it of all.filter((each) => getComputedStyle(each).opacity === "0")) {
    it.style.display = "none";
  }
  // It also joins words that only a margin or a box keeps apart.
  const isApart = ({ display, marginInline, paddingInline }) =>
    display === "inline" ? marginInline + paddingInline !== "0px0px" : display.startsWith("inline");
  for (const it of all.filter((each) => isApart(getComputedStyle(each)))) {
    it.before(" ");
    it.after(" ");
  }
  const page = document.querySelector("[data-page]");
  const media = [...(page?.querySelectorAll("img, svg, canvas, video, input") ?? [])];
  const isSeen = (it) => it.checkVisibility({ visibilityProperty: true });
  const links = [...document.links].filter((link) => link.origin === location.origin);
  return {
    overflow,
    is_blank: !(page && isSeen(page) && (page.innerText.trim() || media.some(isSeen))),
    text: document.body.innerText.toWellFormed(),
    links: [...new Set(links.map((link) => link.pathname))],
  };
}

async function look(page, origin, route, screenshot, found) {
  const thrown = new Promise((resolve) => page.once("pageerror", resolve));
  const complain = (text) => {
    const plain = text.replaceAll(origin, "").slice(0, 1000).toWellFormed();
    if (found.errors.size < MOST_ERRORS) found.errors.add(plain);
  };
  page.on("pageerror", (error) => complain(String(error)));
  page.on("console", (said) => {
    // A failed load is told below, with its address.
    if (said.type() === "error" && !said.text().startsWith("Failed to load resource")) {
      complain(said.text());
    }
  });
  page.on("response", (response) => {
    const { pathname } = new URL(response.url());
    // A server for a single-page app answers with that page where another would say 404.
    const isPage = response.headers()["content-type"]?.startsWith("text/html");
    const isStandIn = isPage && response.ok() && !response.request().isNavigationRequest();
    if (response.status() === 404 || isStandIn) found.missing.add(pathname);
    else if (response.status() >= 400) complain(`${pathname} answered ${response.status()}.`);
  });
  await page.route(
    (url) => url.origin !== origin,
    (request) => {
      found.outside.add(request.request().url());
      return request.abort();
    },
  );
  await page.routeWebSocket(/./, (socket) => found.outside.add(socket.url()));

  await page.goto(origin + route);
  const mounted = page.waitForSelector("[data-page]", {
    state: "attached",
    timeout: SECONDS.mount * 1000,
  });
  await Promise.race([mounted.catch(() => {}), thrown]);
  await page.waitForLoadState("networkidle", { timeout: SECONDS.quiet * 1000 }).catch(() => {});
  const height = Math.min(await page.evaluate(settle, TALLEST), TALLEST);
  const clip = { x: 0, y: 0, width: page.viewportSize().width, height };
  await page.screenshot({ path: here(screenshot), fullPage: true, clip });
  return { screenshot, ...(await page.evaluate(inspect)) };
}

async function visit(browser, origin, route, device) {
  const slug = route.slice(1).replaceAll("/", "-").slice(0, 60) || "home";
  const screenshot = `${order.routes.indexOf(route) + 1}-${slug}-${device}.png`;
  const context = await browser.newContext({
    viewport: DEVICES[device],
    reducedMotion: "reduce",
    serviceWorkers: "block",
  });
  context.setDefaultTimeout(0);
  const found = { errors: new Set(), missing: new Set(), outside: new Set() };
  const seen = await Promise.race([
    look(await context.newPage(), origin, route, screenshot, found),
    tooLong(SECONDS.visit, "The page did not settle"),
  ]).catch((error) => {
    if (!browser.isConnected() || /ERR_CONNECTION/.test(error.message)) throw error;
    found.errors.add(error.message.split("\n")[0]);
    return { is_blank: true };
  });
  const lists = Object.entries(found).map(([name, set]) => [name, [...set]]);
  await context.close();
  return { route, device, ...seen, ...Object.fromEntries(lists) };
}

const [address, browser] = await Promise.all([
  serve(),
  chromium.launch({
    executablePath: order.browser,
    args: ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  }),
]);
const visits = [];
for (const route of order.routes) {
  const devices = Object.keys(DEVICES);
  visits.push(...(await Promise.all(devices.map((it) => visit(browser, address, route, it)))));
}
writeFileSync(here("visits.json"), JSON.stringify(visits));
await browser.close();
process.exit(); // Whoever started this ends the server with it.
