"""From the author's answer to the first mount, and what a switch between variants takes.

It drives the apps of the conformance suite: python -m ops.bench.live [ROUNDS] [FRAMEWORK...]
"""

import importlib
import shutil
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

from playwright.sync_api import sync_playwright

from ops.bench.support import print_table

_SWITCH = """async (radio) => {
  const began = performance.now();
  radio.click();
  await new Promise(requestAnimationFrame);
  return performance.now() - began;
}"""


def _round(app: Any, person: Any, variants: Any) -> tuple[float, float, float]:
    """Seconds to the publish and to the first mount, by the log's clock, and a switch's ms."""
    job = app.ask('"card"', variants)
    person.sees(job, *["mounted"] * 3)
    switch = person.bar.get_by_role("radio", name="Variant 2").evaluate(_SWITCH)
    with app.project.lane.store.read() as reader:
        history = reader.stream(f"job-{job}")
    at = {getattr(each.event, "state", each.event.type): each.at for each in reversed(history)}
    app.cli("live", "discard", job)
    person.until(lambda: not person.page.locator("[data-landing-live]").count())
    since = [(at[name] - at["request-answered"]) for name in ("job-variants-published", "mounted")]
    return since[0].total_seconds(), since[1].total_seconds(), switch


def main(rounds: int, names: list[str]) -> None:
    suite = "tests.landing.authoring.live"
    apps, people = (importlib.import_module(f"{suite}.{name}") for name in ("apps", "person"))
    rows = []
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        packages = apps.install(Path(".pytest_cache/d/npm").absolute(), Path(folder))
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name in names or apps.FIXTURES:
            app = apps.App(packages, name, name)
            try:
                person = people.Person(browser, app.serve().start()).open()
                person.count()
                taken = [_round(app, person, apps.three) for _ in range(rounds)]
                published, mounted, switch = map(statistics.median, zip(*taken, strict=True))
                reloads = "none" if person.is_on_the_same_page() else "some"
                rows.append((name, f"{published:.2f}", f"{mounted:.2f}", f"{switch:.0f}", reloads))
                person.leave()
            finally:
                app.close()
    print_table(("Framework", "Published, s", "First mount, s", "Switch, ms", "Reloads"), rows)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 7, sys.argv[2:])
