// Why a landing failed, and how its earlier attempts did.

import { h } from "../../dom.js";
import { clock, day, number } from "../../format.js";
import { output } from "../../parts/output.js";
import { awaitsApproval, badge, panel } from "../../parts/parts.js";
import { prose } from "../../parts/prose.js";

/** `logOf` gives the address of a section of the logs, if there is such a section. */
export function failurePanel(landing, sections, logOf) {
  const { failure, verification } = landing;
  if (!failure) return null;
  const failed = verification?.checks.find(({ name }) => name === failure.check)?.failures;
  const parts = report(failure, failed);
  const lastOfDeploy = sections.findLast((name) => name.startsWith("deploy "));
  const log = logLink(logOf(landing.state === "rolled-back" ? lastOfDeploy : failure.check));
  const name = awaitsApproval(landing) ? "Findings" : "Failure";
  return (
    parts.length > 0 && panel(name, [failure.check, failure.check && log && " · ", log], parts)
  );
}

export function attemptsPanel(attempts, logOf) {
  const attempt = ({ state, message, failure, retried_at: at }, index) => {
    const name = `attempt ${index + 1}`;
    const log = failure && logLink(logOf(`${name}: ${failure.check}`) || logOf(failure.check));
    return h(
      "details.file",
      { key: at, open: index === attempts.length - 1 },
      h("summary", h("strong", `Attempt ${index + 1}`), badge(state), h("span.note", retried(at))),
      h("p.part", h("span", prose(message), " ", log)),
      failure && report(failure),
    );
  };
  return attempts.length > 0 && panel("Earlier attempts", null, attempts.map(attempt));
}

const retried = (at) => `tried again ${day(at)} ${clock(at)}`;
const logLink = (href) => href && h("a", { href }, "Open the log");

/** The report has only the first few failures. `all` names every one, if that is known. */
function report({ failures, more_failures, excerpt, files, reproduce }, all = []) {
  const line = ({ id, message }) => h("li", h("code", id), message && h("p.note", message));
  const rest = all.slice(failures.length).map((id) => line({ id }));
  const unnamed = more_failures - rest.length;
  const more = h(
    "details.more",
    h("summary", `${number(more_failures)} more`),
    h("ul.spared", rest, unnamed > 0 && h("li.note", `${number(unnamed)} are only in the log.`)),
  );
  const lines = [
    ...failures.map(line),
    more_failures > 0 && h("li", more),
    files.length > 0 && h("li.note", "Files: ", h("code", files.join(", "))),
    reproduce && h("li.note", "Reproduce: ", h("code", reproduce)),
  ].filter(Boolean);
  const isNews = excerpt && !failures.some(({ message }) => message === excerpt.trim());
  const list = lines.length > 0 && h("ul.failures", lines);
  return [list, isNews && output("Excerpt", excerpt, { atEnd: true })].filter(Boolean);
}
