// A landing's two plans, with the path behind each decision.

import { withQuery } from "./api.js";
import { h } from "./dom.js";
import { count, duration, figure, words } from "./format.js";
import { age, badge, folded, panel, prose } from "./parts.js";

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

export function verificationPlan({ verification: plan, done }, running) {
  if (!plan) {
    return panel("Verification plan", done ? "it ended before one was made" : "not made yet");
  }
  const strictness = (each) => STRICTEST_FIRST.indexOf(each.class);
  const paths = plan.paths.toSorted((a, b) => strictness(a) - strictness(b));
  const why = paths.length > 0 && [", set by ", h("code", paths[0].path)];
  return panel(
    "Verification plan",
    plan.verdict && badge(plan.verdict === "none" ? "no-verdict" : plan.verdict),
    h(
      "div.part",
      h("p", h("strong", `Tier ${plan.tier}`), why),
      folded("ul.paths", paths.map(classified), MOST),
      plan.warnings.map((warning) => h("p.warning", prose(warning))),
    ),
    plan.checks.map((check) =>
      checkPart(
        check,
        running.find((each) => each.check === check.name),
      ),
    ),
  );
}

export function deployPlan({ deploy, verification, done, state }) {
  if (!deploy) {
    const never = state === "landed" ? "the policy deploys nothing" : "it was not deployed";
    return panel("Deploy plan", done ? never : "made once it is on trunk");
  }
  const paths = verification?.paths ?? [];
  const classes = new Map(paths.map((each) => [each.path, each.class]));
  const skips = deploy.action === "skip";
  const behind = skips ? paths : deploy.because.map((path) => ({ path, class: classes.get(path) }));
  const why = skips
    ? ": no path needs a restart"
    : behind.length
      ? ", forced by"
      : ", which was asked for";
  return panel(
    "Deploy plan",
    deploy.release && `release ${deploy.release}`,
    h(
      "div.part",
      h("p", h("strong", skips ? "Skip" : "Restart"), why),
      folded("ul.paths", behind.map(classified), MOST),
    ),
  );
}

function classified({ path, class: kind }) {
  const link = h(
    "a",
    { href: withQuery("#/landings", { path }), title: "Landings that changed it" },
    path,
  );
  return h("li", h("span.class", { "data-class": kind }, kind ?? "earlier"), h("code", link));
}

function checkPart(check, run) {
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
    return h("li", !repeated && h("p.note", `Chosen by ${by}`), chain(files, failed(test)));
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
function chain(files, failed) {
  const last = files.length - 1;
  const links = files.map((file, index) => {
    const role = index === last ? (failed ? "failed" : "test") : index ? "between" : "changed";
    return h("li", h(`code.${role}`, file));
  });
  return h("ol.chain", links);
}
