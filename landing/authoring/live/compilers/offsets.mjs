// Parsers count UTF-16 units and skip a byte order mark. Python counts code points, and does not.

export const withoutBom = (source) => source.replace(/^\uFEFF/, "");

/** Takes the offsets of elements in `withoutBom(source)` to those that Python has in `source`. */
export function inCodePoints(elements, source) {
  const text = withoutBom(source);
  const pairs = [...text.matchAll(/[\u{10000}-\u{10FFFF}]/gu)].map((pair) => pair.index);
  const point = (unit) =>
    unit + source.length - text.length - pairs.filter((at) => at < unit).length;
  return elements.map((each) => ({ ...each, start: point(each.start), end: point(each.end) }));
}
