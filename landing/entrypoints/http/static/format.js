// Numbers and times, in words.

let skew = 0;

/** Ages go by the server's clock, whatever this device's says. */
export function setClock(serverNow) {
  skew = Date.parse(serverNow) - Date.now();
}

export const secondsSince = (at) => Math.max(0, (Date.now() + skew - Date.parse(at)) / 1000);

export function duration(seconds) {
  if (seconds < 10 && !Number.isInteger(seconds)) return `${seconds.toFixed(1)} s`;
  if (seconds < 100) return `${Math.round(seconds)} s`;
  if (seconds < 6000) return `${Math.round(seconds / 60)} min`;
  if (seconds < 172800) return `${Math.round(seconds / 3600)} h`;
  return `${Math.round(seconds / 86400)} d`;
}

export const number = (value) => value.toLocaleString("en");
export const figure = (value) => value.toLocaleString("en", { maximumSignificantDigits: 4 });
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const percent = (part, whole) => `${Math.floor((100 * part) / whole)}%`;
export const words = (code) => code.replaceAll("-", " ");

export function listed(items, most = 3) {
  const more = items.length > most ? ` and ${items.length - most} more` : "";
  return items.slice(0, most).join(", ") + more;
}

const CLOCK = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };

export const clock = (at) => new Date(at).toLocaleTimeString(undefined, CLOCK);
export const day = (at) => new Date(at).toLocaleDateString(undefined, { dateStyle: "medium" });
