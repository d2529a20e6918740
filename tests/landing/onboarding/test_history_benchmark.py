from click.testing import CliRunner

from ops.bench.history import main
from tests.support.project import PATHS, SHOP

NOT_EMPTY = '[[check]]\nname = "prompt"\nrun = ["test", "-s", "prompts/system.md"]\n'


def test_it_counts_what_each_lane_did_and_names_what_the_policy_let_through(project, tmp_path):
    project.commit(SHOP)
    project.commit({"shop/tax.py": "RATE = 21\n"})
    project.commit({"SAFETY.md": "Take care.\n"})
    emptied = project.commit({"prompts/system.md": ""})
    (policy := tmp_path / "policy.toml").write_text(PATHS + NOT_EMPTY)

    result = CliRunner().invoke(main, [str(project.path), str(policy)])

    assert result.exit_code == 1
    assert "| Commits landed | 3 | 2 |" in result.stdout
    assert "| Other checks run | 1 | 3 |" in result.stdout
    assert "| Approvals | 1 | 1 |" in result.stdout
    assert "| Restarts | 1 | 2 |" in result.stdout
    assert f"failed by the full checks: {emptied[:9]}." in result.stdout
    assert project.trunk() == emptied
