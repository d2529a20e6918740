// Talking to the helper. Its names are defined there, and fetched.

const here = (path) => new URL(path, import.meta.url);

export const names = await (await fetch(here("names.json"))).json();
export const barCss = await (await fetch(here("bar.css"))).text();

let token = null;

/** The helper said no. `next` says what to do about it. */
export class Refusal extends Error {}

export async function call(name, body = {}) {
  const sent = { method: "POST", body: JSON.stringify({ ...body, token }, wellFormed) };
  const { error, ...reply } = await (await fetch(here(name), sent)).json();
  if (error) throw Object.assign(new Refusal(), error);
  return reply;
}

const wellFormed = (_, value) => (typeof value === "string" ? value.toWellFormed() : value);

/** Shows that this dev server serves the app that the helper assumes. Returns its base. */
export async function attach() {
  const { probe, bases } = await call(names.call.attach, { path: location.pathname });
  let [base, proof] = [bases[0], null];
  for (const each of bases) {
    const reply = await fetch(each + probe, {
      cache: "no-store",
      headers: { Accept: "application/json" },
    });
    proof = (await reply.json().catch(() => null))?.proof ?? null;
    if (proof) {
      base = each;
      break;
    }
  }
  ({ token } = await call(names.call.probed, { url: location.origin + base + probe, proof }));
  return location.origin + base;
}

/** Each view in turn, until the helper is gone. */
export async function* views() {
  let [seen, misses] = [-1, 0];
  while (misses < 3) {
    const view = await call(names.call.watch, { seen }).catch(() => null);
    misses = view ? 0 : misses + 1;
    if (!view) await new Promise((resolve) => setTimeout(resolve, 400));
    else if (view.version !== seen) {
      seen = view.version;
      yield view;
    }
  }
}
