"""A site from its brief to trunk, by the commands that a user would type."""

from pathlib import Path
from typing import Any

from landing.authoring.generate.order import require_node
from landing.entrypoints.demo.narrator import Narrator
from landing.entrypoints.demo.sample import Sample, Story

_OPENING = (
    "Spoke is a bicycle co-op that wants a site. Its author is scripted: no model is asked, and "
    "its mistakes are staged. The installs from npm, the builds, the browser and the landing are "
    "real, and each ✓ is checked as you watch."
)


def _play(spoke: Sample, narrator: Narrator) -> Any:
    require_node()
    narrator.scene("build", "A brief goes in, and an app is planned, designed, written and built")
    narrator.aside((spoke.path / "brief.txt").read_text("utf-8").replace("\n", " "))
    narrator.news("Installing, building and rendering. This takes about a minute.")
    options = ("--into", "site", "--stack", "vite-react")
    job = spoke.landing("generate", "-", *options, stdin="brief.txt")
    if job["state"] != "done":
        narrator.claim("job", f"The job ends. {job['message']}", False)
    spoke.told(job, "facts", "The owner's own words are set apart.", "Facts to show")
    spoke.told(job, "fonts", "What the code imports is installed.", "is installed")
    spoke.told(job, "build", "A type error goes back, with only its file.", "build-failed")

    narrator.scene("render", "A build is not the end")
    if "Nothing was rendered" in Path(job["report"]).read_text("utf-8"):
        narrator.aside("With no Chromium here, the wrong price that is staged was not found.")
    else:
        spoke.told(job, "price", "The browser finds that a price has changed.", "lost-fact")
        spoke.told(job, "pages", "Repaired, the pages hold every fact.", "Each route renders")

    narrator.scene("landing", "It ends in one ordinary landing")
    spoke.landing("run", "--once", replies=False)
    landing = spoke.landing("wait", str(job["landing"]), "--timeout", "0")
    narrator.claim("landing", "It passes the lane's gate.", landing["state"] == "landed")
    changed = spoke.git.run("diff", "--name-only", "-z", "main^", "main").records
    is_inside = changed and all(path.startswith("site/") for path in changed)
    narrator.claim("trunk", f"Its {len(changed)} files are all in site/.", is_inside)
    spoke.told(job, "policy", "The report says how to check and deploy it.", "is unchanged")
    return job


_TITLE = "from a brief to a web app that builds, renders and lands"
perform = Story("generate", "spoke", _TITLE, _OPENING, _play).perform
