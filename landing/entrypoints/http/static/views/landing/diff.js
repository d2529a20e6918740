// A landing's diff.

import { Refusal, get } from "../../api.js";
import { h } from "../../dom.js";
import { count, number } from "../../format.js";
import { button } from "../../frame/actions.js";
import { badge, commit, panel } from "../../parts/parts.js";

const MODES = {
  100644: "file",
  100755: "executable",
  120000: "symbolic link",
  160000: "submodule",
};
const KINDS = { "+": "added", "-": "removed", "\\": "hunk", "@": "hunk" };
const UNFOLDED = 12;

export const isPartial = ({ more_files, files }) =>
  more_files > 0 || files.some((file) => file.cut);

export function diffPanel(diff, aside, footer) {
  if (!diff) return panel("Changes", aside);
  const total = count(diff.files.length + diff.more_files, "file");
  const moreFiles = readOn(diff, "Show more files", { skip: diff.files.length }, (more) =>
    Object.assign(diff, { files: [...diff.files, ...more.files], more_files: more.more_files }),
  );
  return panel(
    "Changes",
    aside ?? [total, ", as merged onto ", commit(diff.base)],
    diff.files.map((file, index) => fileDiff(diff, file, index < UNFOLDED)),
    diff.more_files > 0 && rest(`${count(diff.more_files, "more file")} to come.`, moreFiles),
    footer,
  );
}

const rest = (text, control) => h("div.pages", { key: "rest" }, h("p.warning", text), control);

/** A button that adds to the diff, provided that it is still of the same merge. */
function readOn(diff, label, query, add) {
  async function run() {
    const more = await get(`landings/${diff.id}/diff`, query);
    diff.isOutdated =
      JSON.stringify([more.base, more.gate]) !== JSON.stringify([diff.base, diff.gate]);
    if (diff.isOutdated)
      throw new Refusal({ message: "The merge has changed.", next: "Read it anew." });
    add(more);
  }
  return button({ name: query.path ? `${label} of ${query.path}` : label, label, run });
}

function fileDiff(diff, file, isUnfolded) {
  const { path, patch, added, removed } = file;
  const tally = () => [h("ins", `+${number(added)}`), " ", h("del", `−${number(removed)}`)];
  return h(
    "details.file",
    { key: path, open: file.gated || isUnfolded },
    h(
      "summary",
      h("code", path),
      file.gated && badge("needs-approval", "warn"),
      h("span.note", notesOn(file)),
      added !== null && h("span.tally", tally()),
    ),
    patch !== "" && h("table.patch", h("tbody", rows(patch.replace(/\n$/, "").split("\n")))),
    file.cut && restOf(diff, file),
  );
}

function restOf(diff, file) {
  if (file.next_offset === null) {
    const ends = `${diff.base.slice(0, 12)} ${diff.commit.slice(0, 12)}`;
    return rest(["It is too large to compare here. Use ", h("code", `git diff ${ends}`)]);
  }
  const query = { path: file.path, offset: file.next_offset };
  const more = readOn(diff, "Show more", query, ({ files: [next] }) =>
    Object.assign(file, next, { patch: file.patch + next.patch }),
  );
  return rest("This file goes on.", more);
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
