// What the page can tell of an element, for the helper to find it in the source.

export function describe(element) {
  const chain = [];
  for (let each = element; each && chain.length < 40; each = each.parentElement)
    chain.push(seen(each, !chain.length));
  return { chain, page: location.pathname, ...origin(element) };
}

function seen(element, withText) {
  const kin = [...(element.parentElement?.children ?? [element])].filter(
    (each) => each.localName === element.localName,
  );
  const twins = kin.filter((each) => each.classList.value === element.classList.value);
  const attributes = [...element.attributes].filter(
    ({ name, value }) => name !== "style" && value.length < 2000,
  );
  return {
    tag: element.localName,
    attributes: Object.fromEntries(attributes.map(({ name, value }) => [name, value])),
    text: withText ? element.textContent.slice(0, 20000) : "",
    place: [kin.indexOf(element), kin.length],
    twin_place: [twins.indexOf(element), twins.length],
  };
}

/** Each framework leaves some trace of the file, in development. */
function origin(element) {
  const svelte = element.__svelte_meta?.loc;
  if (svelte) return { file: svelte.file, at: [svelte.line, svelte.column] };
  const vue = element.__vnode?.ctx?.type.__file ?? element.__vueParentComponent?.type.__file;
  if (vue) return { file: vue };
  const fiber = element[Object.keys(element).find((key) => key.startsWith("__reactFiber$"))];
  const caller = fiber?._debugStack?.stack
    .split("\n")
    .find((line) => line.includes("://") && !/node_modules|jsx-dev-runtime/.test(line));
  const isDirect = fiber?._debugStack?.stack.split("\n").slice(2, 3).includes(caller);
  return {
    file:
      fiber?._debugSource?.fileName ??
      (isDirect ? caller.match(/:\/\/[^/]*(\/[^?:]*)/)?.[1] : null),
  };
}
