"""How often would `tests-weakened` have held a repository's past commits?

python -m ops.bench.weakened PATH [--commits 500] [--holes]

With --holes, each commit also loses one test that it had left alone. Is that noticed?
"""

import argparse
import random
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path
from statistics import median

from deploy.model.text import listed
from landing.git.gateway import Git
from landing.git.repository import Repository
from landing.guards.gate import bears_on_tests, weakened
from landing.guards.readers.reading import Sides
from landing.guards.rules.pairing import tests_of
from landing.guards.rules.weakening import weakenings
from landing.lane.merges import Merge
from landing.policy.tables import Policy
from ops.bench.support import print_table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help="a git repository, which is only read")
    parser.add_argument("--commits", type=int, default=500)
    parser.add_argument("--holes", action="store_true")
    given = parser.parse_args()
    repository = Repository(Git(given.path))
    options = ("--first-parent", "--min-parents=1", f"--max-count={given.commits}")
    commits = repository.git.run("rev-list", *options, "HEAD", "--").text.split()
    (holes if given.holes else holds)(repository, commits)


def holds(repository: Repository, commits: list[str]) -> None:
    policy = Policy()
    held: Counter[bool] = Counter()
    seconds: dict[bool, list[float]] = {False: [], True: []}
    for commit in commits:
        changes = tuple(repository.changes(f"{commit}^", commit))
        touches = any(bears_on_tests(policy, change.path) for change in changes)
        began = time.process_time()
        found = weakened(repository, policy, Merge(f"{commit}^", commit, commit, changes))
        seconds[touches].append(time.process_time() - began)
        if found:
            held[touches] += 1
            print(f"{commit[:9]} {repository.title(commit)}\n    {listed(found)}", flush=True)
    groups = {
        "Touch no test or setting": (seconds[False], held[False]),
        "Touch tests or settings": (seconds[True], held[True]),
        "All": (seconds[False] + seconds[True], held.total()),
    }
    rows = [
        (name, len(spent), f"{n} ({n / len(spent):.1%})", f"{median(spent) * 1000:.2f}")
        for name, (spent, n) in groups.items()
        if spent
    ]
    print_table(("Commits", "Count", "Held", "Median CPU ms, without git's"), rows)


def holes(repository: Repository, commits: list[str]) -> None:
    tried = noticed = 0
    for commit in commits:
        changes = repository.changes(f"{commit}^", commit)
        sides = Sides(repository, (f"{commit}^", commit), changes, ())
        before, after = sides.suites()
        bodies = {test.id: test.case.body for test in tests_of(before)}
        kept = [test for test in tests_of(after) if bodies.get(test.id) == test.case.body]
        if not kept:
            continue
        victim = random.Random(commit).choice(sorted(kept, key=lambda test: test.id))
        outline = after.outlines[victim.path]
        rest = replace(outline, cases=tuple(c for c in outline.cases if c is not victim.case))
        after = replace(after, outlines={**after.outlines, victim.path: rest})
        tried += 1
        if any(each.subject == victim.id for each in weakenings(before, after, sides.removals)):
            noticed += 1
        else:
            print(f"{commit[:9]} not noticed: {victim.id}", flush=True)
    print_table(("Tests removed", "Named by the rule"), [(tried, noticed)])


if __name__ == "__main__":
    main()
