import os

from deploy.runtime.files import remove


def test_a_folder_is_removed_however_deep_and_closed_and_no_link_is_followed(tmp_path, monkeypatch):
    (tmp_path / "precious").touch()
    monkeypatch.chdir(tmp_path)
    for _ in range(2500):
        os.mkdir("d")
        os.chdir("d")
    os.symlink(tmp_path, "link")
    os.chmod(".", 0o500)
    os.chdir(tmp_path)

    remove(tmp_path / "d")

    assert os.listdir(tmp_path) == ["precious"]
