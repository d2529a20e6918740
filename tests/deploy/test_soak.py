"""A short run of the soak."""

import pytest

from ops.bench.soak.run import soak
from ops.bench.soak.script import BAD, OUTSIDE, VICTIMS, bursts


def test_a_seed_gives_one_script_with_every_kind_of_trouble():
    script = bursts(seed=1, changes=1000, kills=300, size=10)
    changes = [change.kind for burst in script for change in burst.changes]
    mishaps = [mishap.kind for burst in script for mishap in burst.mishaps]

    assert script == bursts(seed=1, changes=1000, kills=300, size=10)
    assert (len(changes), changes.count("good"), set(changes)) == (1000, 900, {"good", *BAD})
    assert sum(kind in VICTIMS for kind in mishaps) == 300
    assert set(mishaps) == {*VICTIMS, *OUTSIDE}


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_a_short_soak_finds_nothing_wrong(tmp_path):
    outcome = soak(tmp_path, bursts(seed=1, changes=30, kills=10, size=10))

    assert (outcome.wrongs, outcome.changes, outcome.kills) == ([], 30, 10)
