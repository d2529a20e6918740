// Reading the values of a Svelte component off what it has rendered, for a stub to show them too.
// The original stays mounted and keeps its state. What is done to the stub is passed on to it.

export class Unreadable extends Error {}

export function valuesOf(shape, original) {
  const { line, column } = original.__svelte_meta.loc;
  const reader = { snippets: shape.snippets, line, column, writes: [] };
  readAll(reader, shape.parts, [original], { 0: [] });
  const values = {};
  for (const [path, value] of reader.writes) {
    const record = path.slice(0, -1).reduce((outer, key) => outer[key], values);
    const key = path.at(-1);
    // The same list may be rendered twice, and each time shows more of it.
    if (value?.constructor === Object || Array.isArray(value)) record[key] ??= value;
    else record[key] = value;
  }
  return values;
}

function readAll(reader, parts, nodes, scopes) {
  if (read(reader, parts, nodes, 0, scopes) !== nodes.length) throw new Unreadable();
}

/** How far the parts reach among the nodes, or -1 with nothing written. */
function read(reader, parts, nodes, from, scopes) {
  const { length } = reader.writes;
  let at = from;
  for (const part of parts) {
    at = PARTS[part.type](reader, part, nodes, at, scopes);
    if (at < 0) {
      reader.writes.length = length;
      break;
    }
  }
  return at;
}

const pathOf = (slot, scopes) => [...scopes[slot.scope], slot.key];

function write(reader, slot, scopes, value) {
  if (slot) reader.writes.push([pathOf(slot, scopes), value]);
}

const PARTS = {
  text(reader, { pieces }, nodes, at, scopes) {
    if (nodes[at] instanceof Text && split(reader, pieces, nodes[at].data, scopes)) return at + 1;
    return pieces.every((piece) => !piece?.trim?.()) ? at : -1;
  },

  element(reader, part, nodes, at, scopes) {
    const [element, [down, across]] = [nodes[at], part.at];
    const loc = element?.__svelte_meta?.loc;
    if (loc?.line !== reader.line + down || loc.column !== across + (down ? 0 : reader.column))
      return -1;
    for (const attribute of part.attributes) {
      const value = (ATTRIBUTES[attribute.read] ?? ATTRIBUTES.attribute)(
        element,
        attribute.name,
        part,
      );
      if (!attribute.pieces) write(reader, attribute.slot, scopes, value);
      else if (!split(reader, attribute.pieces, value ?? "", scopes)) throw new Unreadable();
    }
    const isShown = (node) =>
      node instanceof Text
        ? node.data.trim()
        : node instanceof Element && node.localName !== "landing-live";
    if (part.children)
      readAll(reader, part.children, [...element.childNodes].filter(isShown), scopes);
    return at + 1;
  },

  /** The first branch that rendered something, or else the last that renders nothing. */
  either(reader, { slot, branches }, nodes, at, scopes) {
    const attempt = ({ value, scope, body }, mustRender) => {
      const { length } = reader.writes;
      write(reader, slot, scopes, structuredClone(value));
      const end = read(
        reader,
        body,
        nodes,
        at,
        scope ? { ...scopes, [scope]: pathOf(slot, scopes) } : scopes,
      );
      if (end > at || (end === at && !mustRender)) return end;
      reader.writes.length = length;
      return -1;
    };
    const attempts = [
      ...branches.map((each) => [each, true]),
      ...branches.toReversed().map((each) => [each, false]),
    ];
    for (const [branch, mustRender] of attempts) {
      const end = attempt(branch, mustRender);
      if (end >= 0) return end;
    }
    return -1;
  },

  each(reader, { slot, scope, body, fallback }, nodes, from, scopes) {
    write(reader, slot, scopes, []);
    for (let [at, index] = [from, 0]; ; index++) {
      const [{ length }, path] = [reader.writes, [...pathOf(slot, scopes), index]];
      reader.writes.push([path, { at: index }]);
      const end = read(reader, body, nodes, at, { ...scopes, [scope]: path });
      if (end <= at) {
        reader.writes.length = length;
        return index ? at : read(reader, fallback, nodes, at, scopes);
      }
      at = end;
    }
  },

  render(reader, { slot, name }, nodes, at, scopes) {
    const { scope, body } = reader.snippets[name];
    write(reader, slot, scopes, {});
    return read(reader, body, nodes, at, { ...scopes, [scope]: pathOf(slot, scopes) });
  },

  html(reader, { slot }, nodes, from, scopes) {
    const next = nodes.findIndex((node, at) => at >= from && node.__svelte_meta);
    const [end, box] = [next < 0 ? nodes.length : next, document.createElement("template")];
    for (
      let node = nodes[from];
      end > from && node !== nodes[end - 1].nextSibling;
      node = node.nextSibling
    ) {
      box.content.append(node.cloneNode(true));
    }
    write(reader, slot, scopes, box.innerHTML);
    return end;
  },
};

/** Takes a text apart at its literal pieces. */
function split(reader, pieces, text, scopes) {
  const isLiteral = (piece) => typeof piece === "string";
  const literal = (piece) =>
    piece.replace(/[^\w\s]/gu, (c) => `\\u{${c.codePointAt(0).toString(16)}}`);
  const source = pieces
    .map((piece) => (isLiteral(piece) ? literal(piece) : "(.*?)"))
    .join("")
    .trim();
  const attempt = (gap) =>
    text.match(new RegExp(`^\\s*${source.replace(/\s+/g, gap)}\\s*$`, "su"));
  const found = attempt("\\s+") ?? attempt("\\s*");
  if (found)
    pieces
      .filter((piece) => !isLiteral(piece))
      .forEach((slot, at) => void write(reader, slot, scopes, found[at + 1]));
  return !!found;
}

const ATTRIBUTES = {
  attribute(element, name, { toggled }) {
    // The browser ends a style with a semicolon, whether or not the source does.
    if (name === "style") return element.getAttribute(name)?.replace(/;\s*$/, "");
    if (name === "class")
      return [...element.classList]
        .filter((c) => !c.startsWith("svelte-") && !toggled.includes(c))
        .join(" ");
    return name === "value" && name in element
      ? element.value
      : (element.getAttribute(name) ?? undefined);
  },
  flag: (element, name) =>
    typeof element[name] === "boolean" ? element[name] : element.hasAttribute(name),
  class: (element, name) => element.classList.contains(name),
  style: (element, name) => element.style.getPropertyValue(name),
  binding: (element, name) => new Binding(element, name),
  event: (element) => (event) => {
    event.stopPropagation();
    const isField = event.target.matches("input, select, textarea");
    if (isField && event.type !== "click")
      Object.assign(element, { value: event.target.value, checked: event.target.checked });
    else if (!isField && ["click", "submit"].includes(event.type)) event.preventDefault();
    element.dispatchEvent(new event.constructor(event.type, event));
  },
};

class Binding {
  constructor(element, name) {
    Object.assign(this, { element, name });
  }

  get current() {
    return this.element[this.name];
  }

  set current(value) {
    this.element[this.name] = value;
    for (const type of ["input", "change"]) this.element.dispatchEvent(new Event(type));
  }
}
