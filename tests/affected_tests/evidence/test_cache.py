"""Evidence on disk, and where a record holds."""

import random

import pytest

from affected_tests import GitTree
from affected_tests.evidence.cache import Evidence, EvidenceCache
from affected_tests.evidence.changes import carried, learning
from affected_tests.evidence.contents import Contents
from affected_tests.evidence.recording import Recording
from tests.affected_tests.support import MemoryTree

TEST = "tests/test_tax.py"
FILES = {TEST: "", "tax.py": "def rate():\n    return 20\n", "caf\udce9.txt": "not UTF-8"}
FACTS = ("load:tax.py", "open:caf\udce9.txt", "ran:tax.py:rate")
SUBJECT = f"test:{TEST}::test_it"


def learned(tree, facts=FACTS):
    recording = Recording((3, 11), {f"file:{TEST}": (), SUBJECT: tuple(facts)})
    return learning(Evidence(), Recording.decode(recording.encode()), Contents(tree))


def holds(evidence, tree):
    return carried(evidence, Contents(tree)).uses[SUBJECT] != ("stale:",)


def with_rate(rate):
    return MemoryTree(FILES | {"tax.py": f"def rate():\n    return {rate}\n"})


def test_evidence_counts_only_for_the_settings_that_it_was_kept_under(tmp_path):
    evidence = learned(MemoryTree(FILES))
    EvidenceCache(tmp_path, "these").write(evidence)

    assert EvidenceCache(tmp_path, "these").read(evidence.tree).uses[SUBJECT] == FACTS
    assert EvidenceCache(tmp_path, "those").read(evidence.tree) == Evidence()


def test_damage_loses_the_evidence_and_never_alters_it(tmp_path):
    cache, evidence = EvidenceCache(tmp_path, ""), learned(MemoryTree(FILES))
    cache.write(evidence)
    [file] = tmp_path.iterdir()
    sound, chance, kept = file.read_bytes(), random.Random(1), cache.read(evidence.tree)

    for _ in range(200):
        at = chance.randrange(len(sound))
        file.write_bytes(sound[:at] + chance.choice([b"", chance.randbytes(1) + sound[at + 1 :]]))
        assert cache.read(evidence.tree) in (Evidence(), kept)


def test_a_cache_that_cannot_be_written_says_so(tmp_path):
    (tmp_path / "file").touch()

    assert not EvidenceCache(tmp_path / "file", "").write(Evidence())


def test_a_tree_gets_the_evidence_of_the_one_most_like_it(tmp_path):
    cache = EvidenceCache(tmp_path, "")
    trunk, rejected = learned(with_rate(1)), learned(with_rate(2))
    for each in (trunk, rejected):
        cache.write(each)
    later = trunk.tree | {"1 None README.md"}

    assert cache.read(later).tree == trunk.tree
    assert cache.read(later, without=trunk.tree).tree == rejected.tree
    assert not holds(rejected, with_rate(1))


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
