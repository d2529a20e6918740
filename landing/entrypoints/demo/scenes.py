"""The demo's script. Each claim is tested against the lane's record, or against Ada itself."""

from landing.entrypoints.demo.narrator import Narrator
from landing.entrypoints.demo.stage import DemoFailedError, Edit, Stage
from landing.lane.lookup import show
from landing.model.verification import PlannedCheck
from landing.model.views import LandingView, LiveView
from landing.reports.status import status_of

_PROMPT, _STYLE = "prompts/2-manner.md", "ui/style.css"
_SUMS, _SERVER, _SKILL = "agent/sums.py", "agent/server.py", "skills/home.md"
_ADD = '    "+": operator.add,\n'
_FACTS = 'FACTS = {"generation": GENERATION}\n'
_FATAL = 'FACTS["home"] = os.environ["ADA_TOWN"]\n'
_FIXED = 'FACTS["home"] = os.environ.get("ADA_TOWN", "London")\n'
_WHERE = "where do you live"


class Play:
    def __init__(self, stage: Stage, narrator: Narrator) -> None:
        self._stage, self._tell, self._claim = stage, narrator, narrator.claim

    def perform(self) -> None:
        self.start()
        self.prompt_edit()
        self.ui_edit()
        self.core_edit()
        self.broken_edit()
        self.fatal_edit()
        self.fix()
        self.own_proposal()

    def start(self) -> None:
        stage = self._stage
        self._tell.scene("start", "The supervisor builds trunk, and starts Ada")

        def first_release() -> LiveView | None:
            status = status_of(stage.lane)
            if status.problems:
                raise DemoFailedError(f"Ada did not start. {status.problems[0].message}")
            return None if status.deploy else status.live

        live = stage.until(first_release, "Ada did not start")
        pid = stage.ask("hello").pid
        self._claim(
            "deploy",
            f"Release {live.release} is trunk, and serves {stage.url} as process {pid}.",
            live.commit == stage.lane.trunk.cached(),
        )
        self._hear("hello", "Hello, I am Ada.")

    def prompt_edit(self) -> None:
        self._tell.scene("prompt", "A prompt edit needs no tests and no restart")
        pid = self._pid()
        edit = Edit(_PROMPT, "Greeting: Hello", "Greeting: Ahoy")
        landing = self._land("tune-prompt", "Greet like a sailor", edit)
        self._tier(landing, 1, _PROMPT, "hot", "No check ran.", passed=[])
        self._claim(
            "deploy",
            f"Skipped. The file is in the live release, and Ada is still process {pid}.",
            landing.reason == "deploy-skipped" and self._pid() == pid,
        )
        self._hear("hello", "Ahoy, I am Ada.")

    def ui_edit(self) -> None:
        self._tell.scene("ui", "A UI edit needs only a build, yet a restart")
        pid, before = self._pid(), self._stage.fetch("GET", "/")
        edit = Edit(_STYLE, "h1 { color: slategray; }", "h1 { color: teal; }")
        landing = self._land("restyle", "Make the heading teal", edit)
        self._tier(landing, 2, _STYLE, "ui", "The build ran, and no test.", passed=["ui-build"])
        self._restarted(landing, _STYLE, pid)
        after = self._stage.fetch("GET", "/")
        self._claim("Ada", "Its page is now teal.", edit.new in after and edit.new not in before)

    def core_edit(self) -> None:
        self._tell.scene("core", "A core edit runs only the tests that it can affect")
        pid = self._pid()
        edit = Edit(_SUMS, _ADD, _ADD + '    "*": operator.mul,\n')
        landing = self._land("multiply", "Learn to multiply", edit)
        tests = _tests(landing)
        self._tier(landing, 3, _SUMS, "core", "The tests passed.", passed=["tests"])
        chains = [tests.choice.why[test] for test in tests.tests] if tests.choice else []
        self._claim(
            "select",
            f"Only {len(chains)} of {tests.total_tests} test files reach it, so only they ran:",
            0 < len(chains) < (tests.total_tests or 0) and all(c[0] == _SUMS for c in chains),
        )
        for chain in sorted(chains, key=len):
            self._tell.detail(" → ".join(chain))
        self._restarted(landing, _SUMS, pid)
        self._hear("6 * 7", "42")

    def broken_edit(self) -> None:
        self._tell.scene("broken", "A broken edit never reaches trunk")
        trunk, pid = self._stage.lane.trunk.cached(), self._pid()
        edit = Edit(_SUMS, _ADD, '    "+": operator.or_,\n')
        landing = self._land("add-faster", "Add without carrying", edit)
        failures = landing.failure.failures if landing.failure else ()
        self._claim(
            "verify",
            "Rejected. The reply names what failed, and where:",
            landing.reason == "check-failed" and failures and all(each.line for each in failures),
        )
        for each in failures:
            gist = each.message.partition("\n")[0]
            self._tell.detail(f"{each.file}:{each.line}  {gist}")
        self._claim(
            "deploy",
            f"None. Trunk has not moved, and Ada is still process {pid}.",
            self._stage.lane.trunk.cached() == trunk and self._pid() == pid,
        )
        self._hear("20 + 22", "42")

    def fatal_edit(self) -> None:
        stage = self._stage
        self._tell.scene("fatal", "A fatal edit passes its tests, and is rolled back")
        self._tell.aside("The tests are given ADA_TOWN, and the live process is not.")
        good, release = stage.lane.trunk.cached(), self._release()
        skill = Edit(_SKILL, "", f"When: {_WHERE}\nSay: I live in {{home}}.\n")
        landing = self._land("home", "Know home", Edit(_SERVER, _FACTS, _FACTS + _FATAL), skill)
        self._tier(landing, 3, _SERVER, "core", "The tests passed.", passed=["tests"])
        crash = landing.failure.excerpt.strip().rpartition("\n")[2] if landing.failure else ""
        self._claim(
            "deploy",
            f"It crashed on start, and release {release} is back. The landing keeps the cause:",
            landing.reason == "crashed" and "KeyError" in crash and self._release() == release,
        )
        self._tell.detail(crash)
        revert = stage.outcome(
            stage.until(lambda: show(stage.lane, landing.id).reverted_by, "No revert came")
        )
        self._tell.about(stage.outcome(landing.id))
        self._claim(
            "revert",
            f"The lane took it off trunk by itself, as landing {revert.id}.",
            revert.succeeded and not stage.lane.repository.changes(good, stage.lane.trunk.cached()),
        )
        self._hear(_WHERE, "I do not know.")

    def fix(self) -> None:
        self._tell.scene("fix", "A fix on the same branch brings the whole feature back")
        pid = self._pid()
        landing = self._land("home", "Default to London", Edit(_SERVER, _FATAL, _FIXED))
        self._claim(
            "merge",
            f"The commit changes one line, and {_SKILL} returns with it.",
            landing.verification and _SKILL in [each.path for each in landing.verification.paths],
        )
        self._restarted(landing, _SERVER, pid)
        self._hear(_WHERE, "I live in London.")

    def own_proposal(self) -> None:
        stage = self._stage
        self._tell.scene("self", "Ada changes itself, is restarted, and reads the result")
        self._tell.aside("From its read-only release, Ada runs `landing propose - --wait`.")
        pid = self._pid()
        turn = stage.call("POST", "/improve")
        self._claim(
            "wait",
            "The restart waits for Ada's turn, so Ada's wait ends early, with exit code 4:",
            turn["exit"] == 4 and "Finish your turn" in turn["reply"]["next"],
        )
        self._tell.detail(turn["reply"]["next"])
        landing = self._tell.about(stage.outcome(turn["reply"]["id"]))
        self._restarted(landing, "agent/generation.py", pid)
        learnt = stage.call("GET", "/changes")
        fates = [(each["id"], each["state"], each["merged"]) for each in learnt["landings"]]
        self._claim(
            "status",
            f"The new process reads that landing {landing.id} is running, and is its own commit.",
            fates == [(landing.id, "running", learnt["commit"])],
        )
        self._hear("how old are you", "I am generation 2.")

    def _land(self, branch: str, title: str, *edits: Edit) -> LandingView:
        self._tell.edits(edits)
        landing_id = self._stage.submit(branch, title, edits)
        self._tell.aside(f"Committed on {branch}, and submitted as landing {landing_id}.")
        return self._tell.about(self._stage.outcome(landing_id))

    def _tier(
        self, landing: LandingView, tier: int, path: str, kind: str, then: str, passed: list[str]
    ) -> None:
        plan = landing.verification
        self._claim(
            "verify",
            f"Tier {tier}, because {path} is {kind}. {then}",
            plan is not None
            and (plan.tier, plan.verdict) == (tier, "pass")
            and (path, kind) in [(each.path, each.kind) for each in plan.paths]
            and [check.name for check in plan.checks if check.outcome != "skipped"] == passed,
        )

    def _restarted(self, landing: LandingView, path: str, old_pid: int) -> None:
        pid, release, plan = self._pid(), self._release(), landing.deploy
        self._claim(
            "deploy",
            f"Restarted for {path}: release {release}, process {pid}.",
            (landing.state, landing.reason) == ("running", "released")
            and plan is not None
            and (plan.because, plan.release) == ((path,), release)
            and pid != old_pid,
        )

    def _hear(self, question: str, expected: str) -> None:
        heard = self._stage.ask(question).text
        self._claim("Ada", f"“{question}” → “{expected}”", heard == expected)

    def _pid(self) -> int:
        return self._stage.ask("hello").pid

    def _release(self) -> str | None:
        live = status_of(self._stage.lane).live
        return live.release if live else None


def _tests(landing: LandingView) -> PlannedCheck:
    checks = landing.verification.checks if landing.verification else ()
    return next((each for each in checks if each.name == "tests"), PlannedCheck(name="tests"))
