"""How often would `tests-weakened` have held a repository's past commits?

python -m ops.bench.weakened PATH [--commits 500]
"""

import argparse
import time
from collections import Counter
from pathlib import Path
from statistics import median

from landing.adapters.git.gateway import QuickGit
from landing.adapters.git.repository import Repository
from landing.application.guards import bears_on_tests, weakened
from landing.application.merges import Merge
from landing.domain.policy import Policy
from landing.domain.replies import listed
from ops.bench.support import print_table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help="a git repository, which is only read")
    parser.add_argument("--commits", type=int, default=500)
    given = parser.parse_args()
    repository, policy = Repository(QuickGit(given.path)), Policy()
    options = ("--first-parent", "--min-parents=1", f"--max-count={given.commits}")
    commits = repository.git.run("rev-list", *options, "HEAD", "--").text.split()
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


if __name__ == "__main__":
    main()
