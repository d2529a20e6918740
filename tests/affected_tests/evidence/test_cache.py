"""Evidence on disk, and where a record holds."""

import random

import pytest

from affected_tests import GitTree
from affected_tests.evidence.cache import Evidence, EvidenceCache
from affected_tests.evidence.contents import Contents
from affected_tests.evidence.recording import Recording
from tests.affected_tests.support import MemoryTree

TEST = "tests/test_tax.py"
FILES = {TEST: "", "tax.py": "def rate():\n    return 20\n", "caf\udce9.txt": "not UTF-8"}
FACTS = frozenset({"ran:tax.py:rate", "load:tax.py", "open:caf\udce9.txt"})


def learned(tree, facts=FACTS, evidence=None):
    travelled = Recording.decode(Recording((3, 11), {TEST: frozenset(facts)}).encode())
    return (evidence or Evidence()).learning(travelled, tree)


def holds(evidence, tree):
    return evidence.holding_in(Contents(tree, {})).get(TEST)


def test_evidence_counts_only_for_the_settings_that_it_was_kept_under(tmp_path):
    EvidenceCache(tmp_path, "these").write(learned(MemoryTree(FILES)))

    assert holds(EvidenceCache(tmp_path, "these").read(), MemoryTree(FILES)) == FACTS
    assert EvidenceCache(tmp_path, "those").read() == Evidence()


def test_damage_loses_the_evidence_and_never_alters_it(tmp_path):
    cache, evidence = EvidenceCache(tmp_path, ""), learned(MemoryTree(FILES))
    cache.write(evidence)
    [file] = tmp_path.iterdir()
    sound, chance = file.read_bytes(), random.Random(1)

    for _ in range(200):
        at = chance.randrange(len(sound))
        file.write_bytes(sound[:at] + chance.choice([b"", chance.randbytes(1) + sound[at + 1 :]]))
        assert cache.read() in (Evidence(), evidence)


def test_a_cache_that_cannot_be_written_says_so(tmp_path):
    (tmp_path / "file").touch()

    assert not EvidenceCache(tmp_path / "file", "").write(Evidence())


def test_a_long_history_keeps_the_latest_records_in_a_small_table():
    trees = [MemoryTree(FILES | {"tax.py": f"def rate():\n    return {n}\n"}) for n in range(60)]
    evidence = None
    for tree in trees:
        evidence = learned(tree, evidence=evidence)

    assert [bool(holds(evidence, tree)) for tree in trees] == [False] * 54 + [True] * 6
    assert len(evidence.table) < 20


@pytest.mark.parametrize(
    ("old", "new", "still_holds"),
    [('version = "1"', 'version = "2"', True), ("-q", "-x", False)],
)
def test_only_pytests_own_settings_in_pyproject_matter(old, new, still_holds):
    text = '[project]\nversion = "1"\n[tool.pytest.ini_options]\naddopts = "-q"\n'
    evidence = learned(MemoryTree(FILES | {"pyproject.toml": text}), {"config:pyproject.toml"})

    after = MemoryTree(FILES | {"pyproject.toml": text.replace(old, new)})

    assert bool(holds(evidence, after)) == still_holds


def test_a_file_read_through_a_link_rests_on_its_target_and_its_mode(project):
    project.commit({TEST: "", "real/rates.txt": "20", "real/other.txt": "1"})
    (project.path / "link").symlink_to("real")
    project.git("add", "link")
    evidence = learned(GitTree(project.path, project.commit({})), {"open:link/rates.txt"})

    def holds_after(files):
        return bool(holds(evidence, GitTree(project.path, project.commit(files))))

    assert holds_after({"real/other.txt": "2"})
    assert not holds_after({"real/rates.txt": "21"})
    assert holds_after({"real/rates.txt": "20"})
    project.git("update-index", "--chmod=+x", "real/rates.txt")
    assert not holds_after({})
