"""What `landing doctor` finds, and the faults that a policy shows against a list of files."""

from collections.abc import Iterator, Sequence
from typing import Literal

from affected_tests.globs import matcher
from deploy.model.text import listed
from eventstore import Frozen
from landing.evals.rules.exposure import eval_files
from landing.model.jobs import Result
from landing.model.known_failures import is_tolerable
from landing.model.verification import applies
from landing.onboarding.rules.drafting import usage
from landing.onboarding.rules.drafting.survey import CODE, Sources
from landing.policy.classify import Change, classify, protected
from landing.policy.tables import POLICY_FILE, Check, Policy


class Finding(Frozen):
    subject: str
    outcome: Literal["ok", "warning", "problem"]
    code: str | None = None
    message: str
    next: str | None = None
    log: str | None = None


class DoctorView(Frozen):
    ok: bool
    """No finding is a problem. There may be warnings."""
    findings: tuple[Finding, ...]
    next: str
    """The next step on the way to a running agent."""

    @classmethod
    def of(cls, findings: Sequence[Finding]) -> "DoctorView":
        ok = all(each.outcome != "problem" for each in findings)
        return cls(ok=ok, findings=tuple(findings), next=_next_step(findings))


def _next_step(findings: Sequence[Finding]) -> str:
    codes = {each.code for each in findings}
    if {each.code for each in findings if each.outcome == "problem"} - {"policy-uncommitted"}:
        return "Mend each problem, and run this again."
    if "deploy-drafted" in codes:
        return "Run `landing doctor --deploy --write`, which starts the agent once."
    if codes & {"policy-uncommitted", "policy-differs", "policy-written"}:
        commit = f"git add {POLICY_FILE} && git commit -m 'Set the policy'"
        return f"Run `{commit}` on trunk, push if that is remote, and run `landing up`."
    return "Run `landing up`, unless it is running."


def sound(subject: str, message: str) -> Finding:
    return Finding(subject=subject, outcome="ok", message=message)


def warning(subject: str, code: str, message: str, next_step: str) -> Finding:
    return Finding(subject=subject, outcome="warning", code=code, message=message, next=next_step)


def problem(subject: str, code: str, message: str, next_step: str) -> Finding:
    return Finding(subject=subject, outcome="problem", code=code, message=message, next=next_step)


def of_class(policy: Policy, files: Sequence[str], kind: str) -> list[str]:
    unchanged = (Change(path, "100644", "100644", "", "") for path in files)
    return [each.path for each in classify(unchanged, policy.paths) if each.kind == kind]


def never_read(policy: Policy, files: Sequence[str]) -> list[str]:
    """Those that the policy says the process has no use for. Git reads .gitignore afresh."""
    paths = (path for kind in ("docs", "inert") for path in of_class(policy, files, kind))
    return [path for path in paths if path != ".gitignore"]


def of_policy(policy: Policy, files: Sequence[str]) -> Iterator[Finding]:
    """What is allowed, but seldom meant."""
    yield from _unchecked(policy)
    yield from _idle_globs(policy, files)
    yield from _open_evals(policy, files)
    if code := [path for path in of_class(policy, files, "hot") if path.endswith(CODE)]:
        yield warning(
            "policy",
            "hot-code",
            f"Code is classed as hot: {listed(code)}. If the process imports it, "
            "a change is called running while the old code still runs.",
            f'Unless it runs only as a script, add "!**/*.{code[0].rpartition(".")[2]}" to `hot`.',
        )


def of_usage(policy: Policy, sources: Sources) -> Iterator[Finding]:
    """Files that the policy says the process never reads, and that its code names."""
    unread = never_read(policy, sources.nameable)
    process = usage.of_process(sources, set(unread).__contains__)
    if named := [f"{path} ({user})" for path in unread if (user := process.user_of(path))]:
        yield warning(
            "policy",
            "misclassed",
            f"The code seems to use {listed(named)}, yet a change there restarts nothing.",
            "If the process does, take that out of `docs` and `inert`, as with `!PATH`.",
        )


def of_result(check: Check, result: Result, passed: str) -> Finding:
    """What a check's run on trunk means for the landings to come."""
    subject = f"check {check.name}"
    if result.outcome == "pass":
        scored = f" It scores {result.sample.score:.4g}." if result.sample else ""
        return sound(subject, passed + scored)
    failed = listed([failure.id for failure in result.failures])
    last_words = result.excerpt.strip().rpartition("\n")[2].strip()
    said = " ".join(filter(None, [result.detail, failed or last_words]))
    if result.outcome == "fail" and check.tolerates and is_tolerable(result):
        message = f"These tests fail on trunk, and will not count against a change: {failed}."
        return warning(subject, "known-failures", message, "Mend them, and they count again.")
    if result.outcome == "fail":
        again = f" To see it fail: {result.reproduce}" if result.reproduce else ""
        next_step = (
            f"Land a repair, or correct the check; until then it holds what it judges.{again}"
        )
        return problem(subject, "trunk-red", f"It fails on trunk. {said}", next_step)
    if result.outcome == "empty":
        next_step = "If the tests skip for want of a variable, give it in `env` or `pass_env`."
        return problem(subject, "no-test-ran", "Its tests were found, but none ran.", next_step)
    next_step = (
        "Install what it needs, or correct it or its [[setup]]. It runs on a clean copy "
        "of the commit, without ignored files and with an empty HOME."
    )
    return problem(subject, "no-verdict", f"It gives no verdict on trunk. {said}", next_step)


def of_setup(result: Result, complaint: str | None) -> Finding:
    """What it means that the set-up steps were run afresh, and held against the cache."""
    if complaint is None:
        return sound("setup", "A fresh set-up works, and the cache holds nothing different.")
    if result.outcome != "pass":
        next_step = "Correct the step, or what it installs from: a fresh clone would fail too."
        return problem("setup", "setup-failed", complaint, next_step)
    next_step = "Pin the versions that it installs. If it cannot be cached, remove its `inputs`."
    return warning("setup", "setup-stale", complaint, next_step)


def _unchecked(policy: Policy) -> Iterator[Finding]:
    tiers = {tier for check in policy.checks for tier in check.tiers}
    if 3 not in tiers:
        next_step = f"Add a [[check]] to {POLICY_FILE}."
        yield warning("policy", "unchecked", "No check runs on a change to core.", next_step)
    if policy.paths.ui and 2 not in tiers:
        next_step = "Add a [[check]] that builds it, with `tiers = [2, 3]` and `paths`."
        yield warning("policy", "unchecked", "No check runs on a change to the UI.", next_step)
    for check in (check for check in policy.checks if 3 not in check.tiers):
        yield warning(
            "policy",
            "tier-gap",
            f"{check.name} does not run when its paths change together with core.",
            "Add 3 to its `tiers`, and say with `paths` when it matters.",
        )


def _open_evals(policy: Policy, files: Sequence[str]) -> Iterator[Finding]:
    for check in (check for check in policy.checks if check.score):
        parts = eval_files(check, files)
        safe = protected((Change(path, "", "", "", "") for path in parts), policy.paths)
        if (editable := sorted({*parts} - {*safe})) or not (parts or policy.paths.protected):
            yield warning(
                f"check {check.name}",
                "eval-unprotected",
                f"The agent can raise its score by editing {listed(editable) or 'the eval'}.",
                "List the eval's code and cases under `protected` in [paths].",
            )
        hot = [Change(path, "", "", "", "") for path in of_class(policy, files, "hot")]
        if hot and not applies(check, classify(hot, policy.paths)):
            message = "It does not run when only hot files, such as prompts, change."
            next_step = "Add 1 to its `tiers`, and the prompts to its `paths`."
            yield warning(f"check {check.name}", "prompts-unscored", message, next_step)


def _idle_globs(policy: Policy, files: Sequence[str]) -> Iterator[Finding]:
    keys = {f"paths.{name}": globs for name, globs in policy.paths}
    keys |= {f"check {check.name}": check.paths for check in policy.checks}
    keys |= {f"affected.{key}": getattr(policy.affected, key) for key in ("guards", "foundations")}
    for key, globs in keys.items():
        # Stubs are named beside their modules, for the day that there are some.
        meant = (g for g in globs if g[:1] != "!" and not (g.endswith(".pyi") and g[:-1] in globs))
        idle = [glob for glob in meant if not any(map(matcher([glob]), files))]
        if idle:
            next_step = "Globs start at the root, and a folder's files are `folder/**`."
            message = f"In {key}, no file of trunk matches {listed(idle)}."
            yield warning("policy", "idle-glob", message, next_step)
