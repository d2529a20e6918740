// Talking to the server.

const TOKEN = "landing-token";
const PATIENCE = 20_000;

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

export function keepToken(token) {
  if (token) localStorage.setItem(TOKEN, token);
  else localStorage.removeItem(TOKEN);
}

// Encoded, so that a mistyped token is refused by the server and not by fetch.
const credentials = (token = localStorage.getItem(TOKEN)) =>
  token ? { Authorization: `Bearer ${encodeURIComponent(token)}` } : {};

export function withQuery(path, query) {
  const given = Object.entries(query).filter(([, value]) => value);
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

export const get = (path, query = {}, token = undefined) =>
  call(withQuery(path, query), {
    headers: credentials(token),
    signal: AbortSignal.timeout(PATIENCE),
  });

export const post = (path, body = {}) =>
  call(path, {
    method: "POST",
    headers: { ...credentials(), "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });

async function call(path, options) {
  let response, answer;
  try {
    response = await fetch(`api/${path}`, options);
    answer = await response.json();
  } catch {
    throw new Refusal(NO_ANSWER);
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
