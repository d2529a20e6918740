// Walking Svelte markup, to find each place where it reads a value of the running component.
//
// A hole is such a place, with what a stub has there instead: a look-up in the record of the block
// that the value belongs to. The shape tells the browser where the original shows each value.

const BOOLEAN = /^(checked|disabled|hidden|multiple|open|readonly|required|selected|inert)$/;
const DECLARING = ["ConstTag", "DeclarationTag"];
const SILENT = ["Comment", "SnippetBlock", ...DECLARING];

export class Unsupported extends Error {}

/** `outside` has the words of the rest of the file: any of them may be a variable. */
export function walk(source, nodes, outside) {
  const walker = new Walker(source, nodes[0].start, outside);
  const top = { id: 0, path: "", names: new Map() };
  const parts = walker.fragment({ nodes }, { scopes: [top], guards: [] });
  const { holes, uses, snippets } = walker;
  return { holes: holes.sort((a, b) => a.start - b.start), uses, shape: { parts, snippets } };
}

function identifiers(node) {
  if (Array.isArray(node)) return node.flatMap(identifiers);
  if (!node?.type) return [];
  if (node.type === "Identifier") return [node.name];
  const isName = (key) => !node.computed && (key === "property" || key === "key");
  return Object.entries(node).flatMap(([key, child]) => (isName(key) ? [] : identifiers(child)));
}

class Walker {
  holes = [];
  uses = [];
  snippets = {};
  scopes = 0;

  constructor(source, origin, outside) {
    Object.assign(this, { source, origin, outside });
  }

  text = (node) => (node ? this.source.slice(node.start, node.end).replace(/\s+/g, " ") : "");

  hole({ start, end }, text = this.source.slice(start, end)) {
    this.holes.push({ start, end, text });
  }

  /** Null if it reads nothing of the component's, so that a stub can keep it as it is. */
  slot(kind, node, where, label = this.text(node)) {
    const names = identifiers(node);
    const owner = (name) => where.scopes.findLast((scope) => scope.names.has(name));
    const isFree = (name) =>
      owner(name) ? owner(name).index === name : !this.outside.has(name) && name[0] !== "$";
    if (names.every(isFree)) return null;
    const scope = where.scopes.findLast((each) => names.some((name) => each.names.has(name)));
    const constants = names.map((name) => owner(name)?.names.get(name)).filter(Boolean);
    return this.use(
      scope ?? where.scopes[0],
      [`${kind} ${label}`, ...constants].join(" where "),
      where,
    );
  }

  use(scope, key, where) {
    this.uses.push({ path: `${scope.path}/${key}`, guards: where.guards });
    return { scope: scope.id, key, code: `landing${scope.id}[${JSON.stringify(key)}]` };
  }

  /** The inside of a block that has a record of its own. */
  inside(where, key, patterns, index) {
    const names = new Map(
      [...identifiers(patterns), ...(index ? [index] : [])].map((name) => [name, ""]),
    );
    const scope = { id: ++this.scopes, path: `${where.scopes.at(-1).path}/${key}`, names, index };
    return { scopes: [...where.scopes, scope], guards: [...where.guards, key], id: scope.id };
  }

  fragment(fragment, outer) {
    const nodes = fragment?.nodes ?? [];
    const where = {
      ...outer,
      scopes: outer.scopes.map((s) => ({ ...s, names: new Map(s.names) })),
    };
    for (const node of nodes.filter((each) => DECLARING.includes(each.type))) this.constant(node, where);
    const snippets = nodes.filter((each) => each.type === "SnippetBlock");
    for (const node of snippets) this.snippets[node.expression.name] = null;
    for (const node of snippets) this.snippet(node, where);
    const parts = [];
    for (const node of nodes.filter((each) => !SILENT.includes(each.type))) {
      if (node.type === "Text" || node.type === "ExpressionTag") {
        if (parts.at(-1)?.type !== "text") parts.push({ type: "text", pieces: [] });
        parts.at(-1).pieces.push(this.piece(node, where));
      } else if (this[node.type]) parts.push(this[node.type](node, where));
      else throw new Unsupported(node.type);
    }
    return parts.filter(({ pieces }) => !pieces?.every((each) => each?.trim?.() === ""));
  }

  piece(node, where) {
    if (node.type === "Text") return node.data;
    const slot = this.slot("text", node.expression, where);
    this.hole(node, slot ? `{${slot.code}}` : undefined);
    return slot;
  }

  constant(node, where) {
    const { declarations } = node.declaration;
    const [id, read] = [declarations.map((d) => d.id), identifiers(declarations.map((d) => d.init))];
    const scope = where.scopes.findLast((each) => read.some((name) => each.names.has(name)));
    for (const name of identifiers(id)) (scope ?? where.scopes[0]).names.set(name, this.text(node));
    const keyword = node.type === "ConstTag" ? "@const" : "const";
    this.hole(node, `{${keyword} landingConstant${this.holes.length} = null}`);
  }

  snippet(node, where) {
    const { expression, parameters } = node;
    const key = `snippet ${expression.name}(${parameters.map(this.text)})`;
    const inner = this.inside(where, key, parameters);
    if (parameters.length) {
      this.hole({ start: parameters[0].start, end: parameters.at(-1).end }, `landing${inner.id}`);
    }
    this.snippets[expression.name] = { scope: inner.id, body: this.fragment(node.body, inner) };
  }

  RenderTag(node, where) {
    const name = node.expression.callee?.name;
    if (!Object.hasOwn(this.snippets, name)) throw new Unsupported("a snippet from elsewhere");
    const slot = this.use(where.scopes.at(-1), `render ${this.text(node.expression)}`, where);
    this.hole(node, `{@render ${name}(${slot.code})}`);
    return { type: "render", slot, name };
  }

  HtmlTag(node, where) {
    const slot = this.slot("html", node.expression, where);
    this.hole(node.expression, slot?.code);
    return { type: "html", slot };
  }

  KeyBlock(node, where) {
    this.hole(node.expression, "null");
    return { type: "either", branches: [{ body: this.fragment(node.fragment, where) }] };
  }

  IfBlock(node, where) {
    const slot = this.slot("test", node.test, where);
    this.hole(node.test, slot?.code);
    const branch = (fragment, value) => {
      const guards = [...where.guards, `${value} ${this.text(node.test)}`];
      return { value, body: this.fragment(fragment, { ...where, guards }) };
    };
    return {
      type: "either",
      slot,
      branches: [branch(node.consequent, true), branch(node.alternate, false)],
    };
  }

  EachBlock(node, where) {
    if (!node.context) throw new Unsupported("an each with no item");
    const key = `each ${this.text(node.expression)} as ${this.text(node.context)}`;
    const slot = this.use(where.scopes.at(-1), key, where);
    const inner = this.inside(where, key, node.context, node.index);
    this.hole(node.expression, slot.code);
    this.hole(node.context, `landing${inner.id}`);
    if (node.key) this.hole(node.key, `landing${inner.id}.at`);
    const body = this.fragment(node.body, inner);
    const fallback = this.fragment(node.fallback, {
      ...where,
      guards: [...where.guards, `no ${key}`],
    });
    return { type: "each", slot, scope: inner.id, body, fallback };
  }

  AwaitBlock(node, where) {
    const slot = this.use(where.scopes.at(-1), `await ${this.text(node.expression)}`, where);
    this.hole(node.expression, `landingSettled(${slot.code})`);
    const branch = (outcome, fragment, pattern) => {
      const inner = this.inside(where, `${slot.key} ${outcome} ${this.text(pattern)}`, pattern);
      if (pattern) this.hole(pattern, `landing${inner.id}`);
      return { value: { outcome }, scope: inner.id, body: this.fragment(fragment, inner) };
    };
    const settled = [
      branch("then", node.then, node.value),
      branch("catch", node.catch, node.error),
    ];
    return { type: "either", slot, branches: [branch("pending", node.pending), ...settled] };
  }

  RegularElement(node, where) {
    const attributes = node.attributes.flatMap((each) => this.attribute(each, where) ?? []);
    const before = this.holes.length;
    const children = this.fragment(node.fragment, where);
    const toggled = node.attributes.filter((each) => each.type === "ClassDirective");
    // Where it is from the picked element, so that an edit elsewhere in the file changes nothing.
    const lines = this.source.slice(this.origin, node.start).split("\n");
    return {
      type: "element",
      at: [lines.length - 1, lines.at(-1).length],
      attributes,
      toggled: toggled.map((each) => each.name),
      children: this.holes.length > before ? children : null,
    };
  }

  attribute(node, where) {
    const { type, name } = node;
    const whole = (read, slot, written = `${name}={${slot?.code}}`) => {
      this.hole(node, slot ? written : undefined);
      return slot && { read, name, slot };
    };
    const directive = (read, kind, expression, suffix = "") => {
      const slot = this.slot(kind, expression, where);
      const prefix = this.text(node).split("=")[0];
      return whole(read, slot, `${prefix}={${slot?.code}${suffix}}`);
    };
    if (type === "ClassDirective") return directive("class", "test", node.expression);
    if (type === "OnDirective")
      return node.expression && directive("event", `on${name}`, node.expression);
    if (type === "BindDirective" && ["value", "checked"].includes(name)) {
      return directive("binding", `bind:${name}`, node.expression, ".current");
    }
    const parts = [node.value].flat().filter((part) => part?.type);
    const expressions = parts.flatMap((part) => part.expression ?? []);
    if (type === "StyleDirective") {
      const read = node.value === true ? { type: "Identifier", name } : expressions;
      const slot = this.slot("css", read, where, this.text(node));
      return whole("style", slot, `${this.text(node).split("=")[0]}={${slot?.code}}`);
    }
    if (type !== "Attribute") throw new Unsupported(type);
    if (!expressions.length) return null;
    if (name === "style" && parts.at(-1).data) parts.at(-1).data = parts.at(-1).data.replace(/;\s*$/, "");
    if (parts.length > 1)
      return { read: "pieces", name, pieces: parts.map((p) => this.piece(p, where)) };
    if (name.startsWith("on")) {
      const handler = whole("event", this.slot(name, expressions[0], where));
      return handler && { ...handler, name: name.slice(2) };
    }
    if (BOOLEAN.test(name)) return whole("flag", this.slot("test", expressions[0], where));
    return whole("attribute", this.slot("text", expressions[0], where));
  }
}
