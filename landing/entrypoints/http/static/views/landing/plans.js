// A landing's two plans, with the path behind each decision.

import { withQuery } from "../../api.js";
import { h } from "../../dom.js";
import { count, duration, figure, words } from "../../format.js";
import { age, badge, folded, landingLinks, panel } from "../../parts/parts.js";
import { prose } from "../../parts/prose.js";
import { term } from "../../parts/terms.js";

const STRICTEST_FIRST = ["policy", "core", "inert", "ui", "hot", "docs"];
const MOST = 6;
const SKIPPED = {
  policy: "not run, by policy",
  "no-affected-tests": "no test is affected",
  "no-files": "no changed file is left to check",
  overridden: "not run, as an operator overrode it",
  revert: "not run, as no score may stop this revert",
  replaced: "replaced by the new policy’s, as it fails on trunk too",
  "earlier-failure": "not finished, as another check had failed",
};

export function verificationPlan({ verification: plan, others, state, done }, running) {
  if (!plan) {
    return panel("Verification plan", done ? "it ended before one was made" : "not made yet");
  }
  const strictness = (each) => STRICTEST_FIRST.indexOf(each.class);
  const isOthers = ({ path }) => Boolean(own(others, path));
  const paths = plan.paths.toSorted(
    (a, b) => strictness(a) - strictness(b) || isOthers(a) - isOthers(b),
  );
  const [first] = paths;
  const why = first && [", set by ", h("code", first.path), " ", whose(first.path, others)];
  const runOf = ({ name }) => running.find((each) => each.check === name);
  return panel(
    "Verification plan",
    [
      state === "queued" && "of its last run ",
      plan.verdict && badge(plan.verdict === "none" ? "no-verdict" : plan.verdict),
    ],
    h(
      "div.part",
      h("p", h("strong", term("tier", `Tier ${plan.tier}`)), why),
      pathLists(paths, others, "It was checked in one batch with other changes:"),
      plan.warnings.map((warning) => h("p.warning", prose(warning))),
    ),
    plan.checks.map((check) => checkPart(check, runOf(check), others)),
  );
}

export function deployPlan({ deploy, verification, others, done, state }) {
  if (!deploy) {
    const never = { landed: "the policy deploys nothing", "rolled-back": "it was taken back" };
    const why = done ? (never[state] ?? "it was not deployed") : "made once it is on trunk";
    return panel("Deploy plan", why);
  }
  const mine = (verification?.paths ?? []).filter(({ path }) => !own(others, path));
  const classes = new Map(verification?.paths.map((each) => [each.path, each.class]));
  const forcing = deploy.because.map((path) => ({ path, class: classes.get(path) }));
  const [way, why, paths] =
    deploy.action === "skip"
      ? ["Skip", whyItIsSkipped(mine), mine]
      : ["Restart", whyItRestarts(deploy.because, others), forcing];
  return panel(
    "Deploy plan",
    deploy.release && `release ${deploy.release}`,
    h(
      "div.part",
      h("p", h("strong", term(deploy.action, way)), why),
      pathLists(paths, others, "It shares the restart with other changes:"),
    ),
  );
}

// Only the revert of what is out of the process already can skip with such a path.
const whyItIsSkipped = (paths) =>
  paths.some((each) => ["core", "ui"].includes(each.class))
    ? ": the live release is already without what it undoes"
    : ": no path needs a restart";

function whyItRestarts(because, others) {
  if (!because.length) return ", which was asked for";
  return because.every((path) => own(others, path))
    ? ", though no path of its own needs one"
    : ", forced by";
}

/** Its own paths, and then those that other changes brought into the same plan. */
function pathLists(paths, others, introduction) {
  const list = (some) =>
    folded(
      "ul.paths",
      some.map((each) => classified(each, others)),
      MOST,
    );
  const theirs = paths.filter(({ path }) => own(others, path));
  return [
    list(paths.filter(({ path }) => !own(others, path))),
    theirs.length > 0 && h("div.others", h("p.note", introduction), list(theirs)),
  ];
}

function classified({ path, class: kind }, others) {
  const href = withQuery("#/landings", { path });
  const link = h("a", { href, title: "Landings that changed it" }, path);
  const label = h("span.class", { "data-class": kind }, kind && term(kind));
  return h("li", label, h("code", link), whose(path, others));
}

function whose(path, others) {
  const ids = own(others, path);
  return (
    ids && h("span.note", ids.length ? ["from ", landingLinks(ids)] : "from an earlier commit")
  );
}

function checkPart(check, run, others) {
  const { name, outcome, choice } = check;
  const state = run ? badge("running", "busy") : badge(outcome);
  const note = run ? [age(run.since), run.worker && ` on ${run.worker}`] : noteOn(check);
  const failed = (test) => check.failures.some((id) => id === test || id.startsWith(`${test}::`));
  const tests = [...check.tests, ...check.files].sort((a, b) => failed(b) - failed(a));
  const chooser = (test) => own(choice?.by, test) ?? "graph";
  const chains = tests.map((test, index) => {
    const by = chooser(test);
    const repeated = by === (index ? chooser(tests[index - 1]) : "graph");
    const files = own(choice?.why, test) ?? [test];
    return h("li", !repeated && h("p.note", `Chosen by ${by}`), chain(files, failed(test), others));
  });
  const spared = Object.entries(choice?.left_out ?? {}).map(([test, why]) =>
    h("li", h("code", test), h("span.note", why)),
  );
  return h(
    "div.part",
    { key: name },
    h("div.check", h("h3", name), h("span.note", note), state),
    choice?.widened && h("p.note", prose(choice.widened)),
    chains.length > 0 && folded("ul.chains", chains, MOST),
    spared.length > 0 &&
      h(
        "details.more",
        { key: "spared" },
        h("summary", `${count(spared.length, "test file")} left out on evidence`),
        h("ul.spared", spared),
      ),
  );
}

// A file may be named `constructor`.
const own = (table, key) => (table && Object.hasOwn(table, key) ? table[key] : undefined);

function noteOn({ outcome, reason, tests, total_tests: total, seconds, score }) {
  if (outcome === "skipped") return SKIPPED[reason] ?? words(reason ?? "");
  const notes = [
    score && `score ${figure(score.mean)} in ${count(score.samples.length, "run")}`,
    score && score.mark !== null && `mark ${figure(score.mark)}`,
    score?.verdict === "accepted" && "accepted by an operator",
    total !== null && `${tests.length} of ${count(total, "test file")}`,
    seconds !== null && duration(seconds),
    reason && words(reason),
  ];
  return notes.filter(Boolean).join(" · ");
}

/** From the changed file, through each file that uses the one before it, to the test. */
function chain(files, failed, others) {
  const last = files.length - 1;
  const links = files.map((file, index) => {
    const role = index === last ? (failed ? "failed" : "test") : index ? "between" : "changed";
    return h("li", h(`code.${role}`, file));
  });
  const owner = whose(files[0], others);
  return h("div.owned", h("ol.chain", links), owner);
}
