"""What a job is started with, and what is refused before it starts."""

import re
import struct
import zlib
from collections.abc import Iterator, Mapping

from affected_tests.paths import ancestors, name_of, within
from deploy.model.text import listed
from eventstore import Frozen
from landing.authoring.generate.rules.app import App
from landing.errors import SetupError
from landing.policy.filenames import fault_in

LARGEST_BRIEF = 100_000
LARGEST_SCREENSHOT = 1_400_000
"""In base64, and beside the brief and the plan, it fits in one request."""
KEEPS_A_FOLDER = (".gitkeep", ".keep")

_PNG = b"\x89PNG\r\n\x1a\n"
# A glob, a URL or a bundler would read these as its own syntax.
_SPECIAL = re.compile(r"""\A-|[\x00-\x1f\x7f\ud800-\udfff*?!#%$:;"'`<>|\\{}\[\]()]|node_modules""")


class Order(Frozen):
    brief: str
    app: App
    screenshot: str | None
    """A PNG, in base64."""


def read_brief(content: bytes) -> str:
    if len(content) > LARGEST_BRIEF:
        raise SetupError("brief-too-large", "The brief is larger than 100 kB.", "Shorten it.")
    try:
        brief = content.decode("utf-8-sig").replace("\r\n", "\n").strip()
    except UnicodeDecodeError:
        raise SetupError("bad-brief", "The brief is not UTF-8.", "Save it as UTF-8.") from None
    if "\0" in brief:
        raise SetupError("bad-brief", "The brief is not text.", "Save it as UTF-8.")
    if not brief:
        how = "Say what the site is for, who it is for, and what it must state."
        raise SetupError("empty-brief", "The brief is empty.", how)
    return brief


def require_png(content: bytes) -> None:
    if len(content) > LARGEST_SCREENSHOT:
        message = "The screenshot is larger than 1.4 MB, so it would not fit in a request."
        raise SetupError("screenshot-too-large", message, "Scale it down, or crop it.")
    if not content.startswith(_PNG) or not {b"IHDR", b"IDAT", b"IEND"} <= set(_chunks(content)):
        raise unreadable_screenshot("it is not a whole PNG")


def unreadable_screenshot(why: str) -> SetupError:
    message = f"The screenshot cannot be read: {why}."
    return SetupError("unreadable-screenshot", message, "Give a PNG file, or no screenshot.")


def require_room(folder: str, modes: Mapping[str, str]) -> None:
    """`modes` has every file and folder of trunk."""
    if folder and (fault := fault_in(folder, 200)):
        raise bad_folder(folder, fault)
    if special := _SPECIAL.search(folder):
        raise bad_folder(folder, f"has {special[0]!r} in its name, which build tools misread")
    if files := [p for p in (folder, *ancestors(folder)) if modes.get(p, "040000") != "040000"]:
        raise bad_folder(folder, f"cannot be made, as trunk has a file or a link at {files[0]}")
    inside = (path for path in modes if within(path, folder) and path != folder)
    if held := [path for path in inside if name_of(path) not in KEEPS_A_FOLDER]:
        raise not_empty(folder, f"trunk has {listed(held)}")


def bad_folder(folder: str, fault: str) -> SetupError:
    how = "Give --into a new folder of the repository, such as `site`."
    return SetupError("bad-folder", f"The folder {listed([folder])} {fault}.", how)


def not_empty(folder: str, why: str) -> SetupError:
    message = f"The folder {folder or '.'} is not empty: {why}."
    return SetupError("folder-not-empty", message, "Give --into a new or empty folder.")


def _chunks(png: bytes) -> Iterator[bytes]:
    """The type of each chunk, up to the first that is cut short or damaged."""
    at = len(_PNG)
    while at + 12 <= len(png):
        length, kind = struct.unpack_from(">I4s", png, at)
        end = at + 8 + length
        if png[end : end + 4] != zlib.crc32(png[at + 4 : end]).to_bytes(4):
            return
        yield kind
        at = end + 4
