"""What the bar and the helper say to each other. The bar fetches `NAMES`, and spells none."""

from typing import Annotated, Literal, get_args

from pydantic import Field

from eventstore import Frozen
from landing.authoring.live.rules.variants import MOST_VARIANTS, Param
from landing.authoring.rules.comparison import Value, VariantView
from landing.guards.rules.previews import MARK
from landing.model.authoring import JobState, VariantState

ATTRIBUTE = f"data-{MARK}"
"""On the root of the original and of each variant, wherever they are in the page."""
ERROR_ATTRIBUTE = "data-landing-error"
STYLE_ID = f"{MARK}-style"
UNREACHABLE = "preview_unreachable"

Mode = Literal["beside", "wrapped"]
"""The bar mounts variants beside the original, or they are written around it in the source."""
Doing = Literal["author", "choice", "stuck"]
_Number = Annotated[int, Field(ge=0, le=2**62)]


class Attach(Frozen):
    path: str


class Probed(Frozen):
    url: str
    proof: str | None = None
    """What the probe held, if the dev server had it."""


class Watch(Frozen):
    seen: int


class Seen(Frozen):
    """An element of the page."""

    tag: str
    attributes: dict[str, str] = {}
    text: str = ""
    place: tuple[int, int] = (0, 1)
    """Among the siblings that have its tag: its index, and their number."""
    twin_place: tuple[int, int] = (0, 1)
    """The same, among those that have its classes too."""


class Locate(Frozen):
    chain: tuple[Seen, ...] = Field(min_length=1)
    """The picked element, and then its ancestors."""
    page: str = "/"
    file: str | None = None
    """As far as the framework tells."""
    at: tuple[int, int] | None = None


class Ask(Locate):
    instruction: str
    count: int


class About(Frozen):
    job: _Number
    revision: int = 0


class Step(Frozen):
    variant: int = Field(ge=1)
    state: VariantState
    error: str | None = None
    url: str | None = None
    is_undelivered: bool = False
    """It failed on its way to this browser."""


class Report(About):
    steps: tuple[Step, ...]


class Show(About):
    variant: int = Field(ge=0)
    values: dict[str, Value] = {}


class Accept(Show):
    submit: bool = False


class Refine(About):
    instruction: str


class Retry(About):
    pass


class Wrap(About):
    """The bar cannot mount the variants beside the original."""


class Discard(About):
    pass


CALLS: dict[str, type[Frozen]] = {
    call.__name__.lower(): call
    for call in (
        *(Attach, Probed, Watch, Locate, Ask, Report),
        *(Show, Accept, Refine, Retry, Wrap, Discard),
    )
}


class Anchor(Frozen):
    """How the bar finds an original that has no mark."""

    tag: str
    file: str
    at: tuple[int, int]
    selector: str
    place: tuple[int, int]
    """Among the source's elements that `selector` matches: its index, and their number."""


class Offer(VariantView):
    label: str
    mark: str
    params: tuple[Param, ...]


class Revision(Frozen):
    number: int
    folder: str
    """Under the dev server's base."""
    mode: Mode
    dialect: str
    anchor: Anchor | None
    original: str
    """The original's mark."""
    shown: int
    variants: tuple[Offer, ...]


class Open(Frozen):
    job: int
    place: str
    doing: Doing
    message: str
    setback: str | None = None
    """Why the last follow-up or accept came to nothing."""
    revision: Revision | None


class Ended(Frozen):
    job: int
    state: JobState
    message: str


class View(Frozen):
    version: int = 0
    open: Open | None = None
    ended: Ended | None = None
    """Told for a moment, since an accept may reload the page."""


NAMES = {
    "attribute": ATTRIBUTE,
    "errorAttribute": ERROR_ATTRIBUTE,
    "styleId": STYLE_ID,
    "mostVariants": MOST_VARIANTS,
    "call": {name: name for name in CALLS},
    "state": {name: name for name in get_args(VariantState)},
    "mode": {name: name for name in get_args(Mode)},
    "doing": {name: name for name in get_args(Doing)},
}
