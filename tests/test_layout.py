"""What import-linter cannot hold of the layout."""

from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_no_folder_has_more_than_twenty_python_files():
    files = (file for package in ("landing", "deploy") for file in (ROOT / package).rglob("*.py"))
    [(folder, count)] = Counter(file.parent for file in files).most_common(1)
    assert count <= 20, folder
