// Talking to the server.

const TOKEN = "landing-token";
const PATIENCE = 20; // seconds

export class Refusal extends Error {
  constructor({ code, message, next }) {
    super(message);
    Object.assign(this, { code, next });
  }
}

const NO_ANSWER = {
  code: "no-answer",
  message: "The server did not answer.",
  next: "Check that `landing serve` or `landing up` is running.",
};

const tooSlow = (seconds, method) => ({
  code: "no-answer",
  message: `The server did not answer within ${seconds} s.`,
  next: method ? "It may still do it, so look before you try again." : NO_ANSWER.next,
});

export const keptToken = () => localStorage.getItem(TOKEN);

export function keepToken(token) {
  if (token) localStorage.setItem(TOKEN, token);
  else localStorage.removeItem(TOKEN);
}

// Encoded, so that a mistyped token is refused by the server and not by fetch.
const credentials = (token = keptToken()) =>
  token ? { Authorization: `Bearer ${encodeURIComponent(token)}` } : {};

export function withQuery(path, query) {
  const given = Object.entries(query).filter(([, value]) => value || value === 0);
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

export const get = (path, query = {}, token = undefined) =>
  call(withQuery(path, query), { headers: credentials(token) }, PATIENCE);

export function post(path, body = {}, patience = PATIENCE) {
  const headers = { ...credentials(), "Content-Type": "application/json" };
  return call(path, { method: "POST", headers, body: JSON.stringify(body) }, patience);
}

async function call(path, options, patience) {
  const limit = new AbortController();
  const timer = setTimeout(() => limit.abort(), patience * 1000);
  let response, answer;
  try {
    response = await fetch(`api/${path}`, { ...options, signal: limit.signal });
    answer = await response.json();
  } catch {
    throw new Refusal(limit.signal.aborted ? tooSlow(patience, options.method) : NO_ANSWER);
  } finally {
    clearTimeout(timer);
  }
  if (!response.ok) throw new Refusal(answer.error ?? NO_ANSWER);
  return answer;
}

/** Call `onNews` whenever the log grows, until the connection or `signal` ends. */
export async function listen(onNews, signal) {
  try {
    // Not EventSource, which cannot send a token.
    const response = await fetch("api/events?after=now", { headers: credentials(), signal });
    const reader = response.body.getReader();
    while (!(await reader.read()).done && response.ok) onNews();
  } catch {
    // The next refresh shows whether the server is gone.
  }
}
