"""Write tests/stores/NAME: a lane that an installed release has worked in, and its surface."""

import argparse
import shutil
import sys
from pathlib import Path

from ops.snapshot import archive, history, surface
from ops.snapshot.archive import ROOT
from ops.snapshot.driver import Driver, SnapshotError

STORES = Path(__file__).parents[2] / "tests/stores"


def snapshot(python: Path, folder: Path) -> None:
    program, lane, draft = surface.probe(python), Driver(python, ROOT), ROOT / "draft"
    history.live_through(lane)
    if lacking := program["events"].keys() - {each["type"] for each in lane.ask("events")}:
        raise SnapshotError(f"No scene of history.py leads to {', '.join(sorted(lacking))}.")
    draft.mkdir()
    archive.pack(lane, draft, private=[python.parent, Path(program["source"]).parent])

    # On a copy, just as the tests will do it.
    archive.unpack(draft, ROOT / "copy")
    copy = Driver(python, ROOT / "copy")
    found = surface.declared(copy) | surface.answered(copy)
    surface.write(found, draft)
    shutil.copytree(draft, folder)
    with_json = (name for name, items in program["commands"].items() if "--json: flag" in items)
    asked = {place.partition(",")[0] for place in found}
    unasked = [name for name in with_json if f"reply of {name}" not in asked]
    print(f"Wrote {folder}. replies.py does not run: {', '.join(unasked) or 'nothing'}.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m ops.snapshot", description=__doc__)
    parser.add_argument("python", help="the interpreter in which the release is installed")
    parser.add_argument("name", help="the release's tag or commit")
    options = parser.parse_args()
    python, folder = shutil.which(options.python), STORES / options.name
    if python is None:
        parser.error(f"{options.python} is not a program")
    if folder.exists():
        parser.error(f"{folder} exists, and a release's snapshot is never made again")
    try:
        ROOT.mkdir(0o700)
    except FileExistsError:
        parser.error(f"{ROOT} exists. Delete it, unless another snapshot is being made")
    try:
        snapshot(Path(python).absolute(), folder)
    except SnapshotError as error:
        sys.exit(f"{error}\nThe lane and its stderr.log are left in {ROOT}.")
    shutil.rmtree(ROOT)


if __name__ == "__main__":
    main()
