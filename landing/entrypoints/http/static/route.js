// The address says which view is shown.

const ADDRESS = /^#\/(landings|deploys|jobs)(?:\/(\d+))?(?:\?(.*))?$/;

/** Two routes have the same `place` if only their queries differ. */
export function currentRoute() {
  const address = location.hash;
  const [, section = "", id, search] = ADDRESS.exec(address) ?? [];
  const query = Object.fromEntries(new URLSearchParams(search));
  return { address, section, id, query, place: `${section}/${id}`, visit: currentVisit() };
}

/** Names this entry of the browser's history. Back comes to it again, and a link does not. */
function currentVisit() {
  if (!history.state) history.replaceState(Math.random(), "");
  return history.state;
}

/** A query's whole number. Anybody can type anything into an address. */
export const wholeNumber = (text) => (/^\d{1,15}$/.test(text) ? Number(text) : undefined);
