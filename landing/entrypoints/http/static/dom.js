// Building and updating elements. Strings only ever become text, never markup.

const SVG = "http://www.w3.org/2000/svg";
const HANDLERS = ["onclick", "onsubmit", "onchange"];
// Controls, undecodable bytes, and the characters that reorder text or hide in it.
const UNSEEN =
  /[\0-\x08\x0b-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2060-\u2069\ufeff\p{Cs}\u{e0000}-\u{e007f}]/gu;

const visible = (text) => text.replace(UNSEEN, (c) => `\\u{${c.codePointAt(0).toString(16)}}`);

/** h("a.row.held", {href}, ...children). The attributes may be left out. */
export const h = (name, ...rest) => build((tag) => document.createElement(tag), name, rest);
export const svg = (name, ...rest) =>
  build((tag) => document.createElementNS(SVG, tag), name, rest);

function build(create, name, rest) {
  const [tag, ...classes] = name.split(".");
  const element = create(tag);
  if (classes.length) element.setAttribute("class", classes.join(" "));
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (HANDLERS.includes(key)) element[key] = value;
    else if (key === "key") element.dataset.key = value;
    else if (isPresent(value)) element.setAttribute(key, value === true ? "" : value);
  }
  for (const node of nodesOf(rest)) element.append(node);
  return element;
}

const isPresent = (value) => value !== null && value !== undefined && value !== false;

function nodesOf(children) {
  const present = children.flat(Infinity).filter(isPresent);
  return present.map((each) => (each instanceof Node ? each : new Text(visible(String(each)))));
}

/** Make `parent` hold `children`. Focus, scroll, typed text and unfolded details survive. */
export function show(parent, ...children) {
  const spare = [...parent.childNodes];
  const wanted = nodesOf(children).map((fresh) => {
    const index = spare.findIndex((old) => isSame(old, fresh));
    return index < 0 ? fresh : update(spare.splice(index, 1)[0], fresh);
  });
  for (const node of spare) node.remove();
  let place = parent.firstChild;
  for (const node of wanted) {
    if (node === place) place = place.nextSibling;
    else parent.insertBefore(node, place);
  }
}

const isSame = (a, b) => a.nodeName === b.nodeName && a.dataset?.key === b.dataset?.key;

function update(old, fresh) {
  if (old instanceof Text) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return old;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  for (const handler of HANDLERS) old[handler] = fresh[handler];
  show(old, [...fresh.childNodes]);
  return old;
}
