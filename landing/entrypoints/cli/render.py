"""Views as text for people. Whatever came from a user is added as plain text, never as markup."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime

from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from deploy.model.text import listed
from landing.entrypoints.terminal import one_line, printable
from landing.model.events import FailureReport
from landing.model.landing import DeployPlan
from landing.model.prechecks import CheckView
from landing.model.verification import Choice, PlannedCheck, Verification
from landing.model.views import LandingView, StoryView
from landing.policy.classify import TIERS
from landing.reports.rules.narration import outcome_of
from landing.reports.rules.status import StatusView
from landing.rollout.rules.views import ProcessView

_Owners = Mapping[str, Sequence[int]]

_MOST_ROWS = 12
_COLOURS = {
    **dict.fromkeys(("running", "landed", "pass"), "green"),
    **dict.fromkeys(("rejected", "rolled-back", "fail"), "red"),
    **dict.fromkeys(("held", "no-verdict"), "yellow"),
    **dict.fromkeys(("cancelled", "skipped"), "dim"),
}


def console() -> Console:
    out = Console(highlight=False, markup=False, emoji=False)
    if not out.is_terminal:
        out.width = 200  # a pipe's reader is better served by whole lines
    return out


def brief(view: LandingView) -> None:
    console().print(Group(*_summary(view)), soft_wrap=True)


def plans(verification: Verification, deploy: DeployPlan | None) -> None:
    console().print(Group(*_verification(verification, {}), *_deploy(deploy, {})))


def checked(view: CheckView) -> None:
    if view.verification:
        plans(view.verification, None)
    parts = [_text(view.message), *(_failure(view.failure) if view.failure else ())]
    parts += [_line(_text("Log: ", "bold"), log) for log in view.logs]
    parts += [_line(_text("Warning: ", "yellow"), warning) for warning in view.warnings]
    console().print(Group("", *parts, _line(_text("Next: ", "bold"), view.next)), soft_wrap=True)


def story(view: StoryView) -> None:
    landing = view.landing
    brief(landing)
    parts: list[RenderableType] = [""]
    if landing.verification:
        parts += _verification(landing.verification, landing.others)
        parts += [*_deploy(landing.deploy, landing.others), ""]
    for number, attempt in enumerate(view.attempts, start=1):
        parts.append(_line(_text(f"Attempt {number}: ", "bold"), attempt.message))
        parts += [*(_failure(attempt.failure) if attempt.failure else ()), ""]
    moments = [(_text(f"{m.at.astimezone():%b %d %H:%M:%S}", "dim"), m.text) for m in view.timeline]
    console().print(Group(*parts, _text("Timeline", "bold"), _rows(moments)))


def status(view: StatusView, now: datetime) -> RenderableType:
    lane = "paused" if view.paused else "running" if view.lane.running else "not running"
    facts = [("Trunk", f"{view.trunk.commit[:12]}  {view.trunk.branch}")]
    if view.live:
        behind = "" if view.live.commit == view.trunk.commit else "  (trunk has moved on)"
        facts += [("Live", f"{view.live.commit[:12]}{behind}"), ("Release", view.live.path)]
    if view.process:
        facts += _process(view.process, now)
    if view.deploy:
        restart = view.deploy
        facts.append(("Restart", f"{restart.id} is {restart.state}, to {restart.target[:12]}"))
    facts.append(("Lane", lane))
    facts += [("Worker", f"{w.name}, {w.busy} of {w.slots} slots busy") for w in view.lane.workers]
    for each in view.lane.checks:
        where = f" on {each.worker}" if each.worker else ""
        whom = listed(each.landings, 8) or "no landing"
        doing = f"{each.check} for {whom}{where}, {_age(each.since, now)}"
        facts.append(("Checking", doing))
    for check, tests in view.known_failures.items():
        facts += [("Known failure", f"{test}  ({check})") for test in tests]
    for job in (each for each in view.jobs if not each.has_ended):
        said = f"{job.pipeline}, {job.state}. {job.message} {job.next or ''}"
        facts.append((f"Job {job.id}", said))
    parts: list[RenderableType] = [_rows([(_text(k, "bold"), v) for k, v in facts], indent=0)]
    for problem in (each for each in view.problems if not each.part_of):
        parts += ["", _line(_text(f"{problem.code}: ", "bold red"), problem.message)]
        symptoms = (each for each in view.problems if each.part_of == problem.code)
        parts += (_text(f"  {each.code}: {each.message}", "dim") for each in symptoms)
        parts.append(_line(_text("Next: ", "bold"), problem.next))
    return Group(*parts, "", _landings(view.landings, now))


def _process(view: ProcessView, now: datetime) -> list[tuple[str, str]]:
    uptime = f" for {_age(view.since, now)}" if view.since else ""
    facts = [("Process", view.health + uptime + (f", pid {view.pid}" if view.pid else ""))]
    facts += [("Exited", f"{_age(each.at, now)} ago. {each.detail}") for each in view.exits[:3]]
    return [*facts, ("Search", view.search)] if view.search else facts


def _landings(landings: Sequence[LandingView], now: datetime) -> RenderableType:
    if not landings:
        return _text("No landings yet. `landing submit BRANCH` makes one.")
    table = Table("ID", "State", "Change", "Agent", "Age", "", box=None, pad_edge=False)
    for each in landings:
        is_news = each.state in ("held", "rejected", "rolled-back") or each.reverting
        note = each.message if is_news or each.reverted_by else ""
        note = f"Overridden: {each.override} {note}" if each.override else note
        cells = (each.branch or each.title, each.agent or "", _age(each.submitted_at, now), note)
        table.add_row(str(each.id), _state(each), *map(_text, cells))
    return table


def _summary(view: LandingView) -> Iterator[RenderableType]:
    name = f"  {view.branch}" if view.branch else ""
    yield _line(_text(f"Landing {view.id} ", "bold"), _state(view), f"{name}  {view.commit[:12]}")
    yield _text(view.message)
    if view.override:
        yield _line(_text("Overridden: ", "yellow"), view.override)
    if view.failure:
        yield from _failure(view.failure)
    for warning in view.warnings:
        yield _line(_text("Warning: ", "yellow"), warning)
    if view.next:
        yield _line(_text("Next: ", "bold"), view.next)


def _failure(report: FailureReport) -> Iterator[RenderableType]:
    for each in report.failures:
        place = f"{each.file}:{each.line}  " if each.file and each.line else ""
        if each.message or not place.startswith(each.id):
            yield _line(_text(f"  {each.id}", "red"), f"  {place}{each.message}")
    if report.more_failures:
        yield _text(f"  and {report.more_failures} more")
    for line in printable(report.excerpt).strip("\n").splitlines():
        yield Text(f"  | {line}", "dim")
    if report.files:
        yield _line(_text("Files: ", "bold"), ", ".join(report.files))
    if report.reproduce:
        yield _line(_text("Reproduce: ", "bold"), report.reproduce)


def _verification(plan: Verification, others: _Owners) -> Iterator[RenderableType]:
    ordered = sorted(plan.paths, key=lambda each: (-TIERS[each.kind], each.kind == "inert"))
    named = [(each.kind, _whose(each.path, others)) for each in ordered]
    because = f", set by {named[0][1]} ({named[0][0]})" if named else ": nothing changes"
    yield _line(_text("Verification ", "bold"), f"tier {plan.tier}{because}")
    yield _rows([(_text(kind, "cyan"), path) for kind, path in named], _MOST_ROWS)
    for check in plan.checks:
        yield from _check(check)
    for warning in plan.warnings:
        yield _line(_text("  Warning: ", "yellow"), warning)


def _check(check: PlannedCheck) -> Iterator[RenderableType]:
    outcome = _text(outcome_of(check), _COLOURS.get(check.outcome, ""))
    yield _line(_text(f"  {check.name}: ", "bold"), outcome)
    if check.choice and check.choice.widened:
        yield _text(f"    {check.choice.widened}", "dim")
    choice = check.choice or Choice(why={}, total=0)
    chosen = (*check.tests, *check.files)
    grounds = {choice.by.get(each, "") for each in chosen}
    chains: list[list[Text | str]] = [[" → ".join(choice.why.get(e, (e,)))] for e in chosen]
    if len(grounds) > 1:
        for row, each in zip(chains, chosen, strict=True):
            row.append(_text(choice.by.get(each, ""), "dim"))
    elif any(grounds):
        yield _text(f"    Chosen by {grounds.pop()}", "dim")
    spared = [
        (_text(f"not {test}", "dim"), _text(why, "dim")) for test, why in choice.left_out.items()
    ]
    yield from (_rows(rows, _MOST_ROWS, indent=4) for rows in (chains, spared) if rows)


def _deploy(plan: DeployPlan | None, others: _Owners) -> Iterator[RenderableType]:
    if plan is None:
        return
    if plan.action == "skip":
        what = "skip: no changed path needs a restart"
    else:
        paths = [_whose(path, others) for path in sorted(plan.because, key=others.__contains__)]
        what = f"restart, for {listed(paths, 5)}" if paths else "restart"
    yield _line(
        _text("Deploy ", "bold"), what, f" (release {plan.release})" if plan.release else ""
    )


def _whose(path: str, others: _Owners) -> str:
    if path not in others:
        return path
    owner = f"landing {listed(others[path])}" if others[path] else "an earlier commit"
    return f"{path} from {owner}"


def _state(view: LandingView) -> Text:
    reason = f" ({view.reason})" if view.reason else ""
    return _text(f"{view.state}{reason}", _COLOURS.get(view.state, "cyan"))


def _rows(
    rows: Sequence[Sequence[Text | str]], most: int | None = None, indent: int = 2
) -> RenderableType:
    grid = Table.grid(padding=(0, 2))
    for _ in rows[0] if rows else ():
        grid.add_column(overflow="fold")
    for row in rows[:most]:
        grid.add_row(*(_line(cell) for cell in row))
    if most is not None and len(rows) > most:
        rest = _text(f"and {len(rows) - most} more", "dim")
        return Padding.indent(Group(grid, rest), indent)
    return Padding.indent(grid, indent)


def _line(*parts: Text | str) -> Text:
    return Text.assemble(*(part if isinstance(part, Text) else _text(part) for part in parts))


def _text(text: str, style: str = "") -> Text:
    return Text(one_line(text), style, overflow="fold")


def _age(then: datetime, now: datetime) -> str:
    seconds = max(0, int((now - then).total_seconds()))
    units = (("d", 86400), ("h", 3600), ("min", 60))
    return next(
        (f"{seconds // size} {unit}" for unit, size in units if seconds >= size), f"{seconds} s"
    )
