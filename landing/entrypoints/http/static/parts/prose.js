// The lane's sentences, which may quote anybody's text.

import { h } from "../dom.js";

const RIGHT_TO_LEFT = "[\\u0590-\\u08ff\\ufb1d-\\ufdff\\ufe70-\\ufefc]";
const PIECES = [
  "“.*”",
  "`[^`\\n]+`",
  "\\b(?:[Ll]anding|[Dd]eploy) \\d+\\b",
  `${RIGHT_TO_LEFT}(?:[^A-Za-z\`“]*${RIGHT_TO_LEFT})?`,
];
const PIECE = new RegExp(`(${PIECES.join("|")})`);

/** Only the lane's own commands lose their backticks. Within a link, there can be no `links`. */
export const prose = (text, { links = true } = {}) =>
  text.split(PIECE).map((piece, index) => (index % 2 ? marked(piece, links) : piece));

function marked(piece, links) {
  if (piece.startsWith("“")) return ["“", h("bdi", piece.slice(1, -1)), "”"];
  if (piece.startsWith("`"))
    return h("code", /^`landing\b/.test(piece) ? piece.slice(1, -1) : piece);
  const [, kind, id] = /^(\w+) (\d+)$/.exec(piece) ?? [];
  if (!kind) return h("bdi", piece);
  return links ? h("a", { href: `#/${kind.toLowerCase()}s/${id}` }, piece) : piece;
}
