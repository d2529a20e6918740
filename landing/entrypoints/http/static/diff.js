// A landing's diff.

import { h } from "./dom.js";
import { count } from "./format.js";
import { badge, commit, panel } from "./parts.js";

const MODES = {
  100644: "file",
  100755: "executable",
  120000: "symbolic link",
  160000: "submodule",
};
const KINDS = { "+": "added", "-": "removed", "\\": "hunk", "@": "hunk" };
const UNFOLDED = 12;

export function diffPanel(diff, aside, footer) {
  if (!diff) return panel("Changes", aside);
  const command = h("code", `git diff ${diff.base.slice(0, 12)} ${diff.commit.slice(0, 12)}`);
  const partial = diff.more_files > 0 || diff.files.some((file) => file.cut);
  const unlisted = diff.more_files > 0 && `, nor are ${diff.more_files} more files listed`;
  return panel(
    "Changes",
    aside ?? [
      count(diff.files.length + diff.more_files, "file"),
      ", as merged onto ",
      commit(diff.base),
    ],
    diff.files.map(fileDiff),
    partial &&
      h(
        "div.part",
        h("p.warning", "Not every line is shown", unlisted, ". To read it all: ", command),
      ),
    footer,
  );
}

function fileDiff(file, index) {
  const lines = file.patch.split("\n").slice(0, -1);
  const tally = (sign) => lines.filter((line) => line[0] === sign).length;
  return h(
    "details.file",
    { key: file.path, open: file.gated || index < UNFOLDED },
    h(
      "summary",
      h("code", file.path),
      file.gated && badge("needs-approval", "warn"),
      h("span.note", notesOn(file)),
      lines.length > 0 &&
        h("span.tally", h("ins", `+${tally("+")}`), " ", h("del", `−${tally("-")}`)),
    ),
    lines.length > 0 && h("table.patch", h("tbody", rows(lines))),
  );
}

function notesOn({ change, old_mode, new_mode, binary, cut }) {
  const [was, is] = [MODES[old_mode], MODES[new_mode]];
  const mode = was && is && was !== is ? `${was} → ${is}` : is !== "file" && is;
  const notes = [
    change !== "modified" && change,
    mode,
    binary && "binary, not shown",
    cut && "cut short",
  ];
  return notes.filter(Boolean).join(" · ");
}

function rows(lines) {
  let [before, after] = [0, 0];
  return lines.map((line) => {
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    if (hunk) [before, after] = [Number(hunk[1]), Number(hunk[2])];
    const kind = line[0] === " " ? "same" : (KINDS[line[0]] ?? "hunk");
    const old = ["same", "removed"].includes(kind) ? before++ : null;
    const fresh = ["same", "added"].includes(kind) ? after++ : null;
    const text = line.endsWith("\r") ? [line.slice(0, -1), h("span.note", "␍")] : line;
    return h(`tr.${kind}`, h("td", old), h("td", fresh), h("td", text));
  });
}
