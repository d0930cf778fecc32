"""What each stage leaves for the next, and for the report."""

from typing import Literal

from msgspec import Struct, field

from shadowhound.pilot.orders import Limits
from shadowhound.plans import Step
from shadowhound_nightly.stored import Stored

Kind = Literal["navigation", "language", "perception"]
KINDS: tuple[Kind, ...] = ("navigation", "language", "perception")


class Attempts(Stored):
    """How often a night has been started."""

    count: int = 0


class Visits(Stored):
    """How the sync or the deploy stage went, at each robot's services."""

    done: dict[str, str] = {}  # what came of each, by address
    missed: dict[str, str] = {}  # why not
    refused: list[str] = []  # those of them that were there, and said no


class Pair(Struct, frozen=True):
    """An order and its plan. No steps means that the robot must refuse."""

    text: str
    steps: list[Step]
    source: str = "synthetic"  # or the id of the mission that it came from


class Sighted(Struct, frozen=True):
    """A detection, and whether it turned out to be what its label said."""

    label: str
    confidence: float
    true: bool


class Share(Struct):
    """One side of the split."""

    missions: list[str] = []
    moved: list[str] = []  # the missions that show how the body answers commands, newest first
    cases: list[str] = []  # rebuilt scenes, newest first
    pairs: list[Pair] = []
    detections: list[Sighted] = []


class Row(Struct):
    """A mission, as the report lists it."""

    id: str
    text: str
    reason: str
    score: float
    scored_by: str
    tags: list[str]
    held_out: bool


class Searches(Struct):
    """How the missions that looked for something went."""

    missions: int
    good: int  # those that scored over a half
    seconds: float  # their mean


class Curated(Stored):
    domain: Literal["real", "sim"] = "sim"
    too_little: str = ""  # why nothing is trained
    new: list[Row] = []  # since training last ran
    apart: int = 0  # missions of other domains, which are left out
    known: int = 0  # missions of this domain, in all
    through_ns: int = 0  # Unix time at which the last began
    limits: Limits = field(default_factory=Limits)  # the operator's
    local_model: str | None = None  # the robot's
    training: Share = field(default_factory=Share)
    held_out: Share = field(default_factory=Share)
    searches: dict[str, Searches] = {}  # "with" and "without" verification
    warnings: list[str] = []


class Trained(Stored):
    """The candidate itself is in candidate/, as it would be in a bundle."""

    skipped: str = ""  # why there is none
    learned: list[str] = []  # in sentences
    progress: list[float] = []  # the optimiser's cost, or the loss
    traces: dict[str, list[float]] = {}  # navigation: turn rates along one run, measured and modelled
    pairs: list[Pair] = []  # language: all that it was shown
    missions: list[str] = []  # that it was learned from
    synthetic: int = 0  # generated rooms or sentences beside them


class Verdict(Struct, kw_only=True):
    kind: Kind
    passed: bool
    why: str
    measure: str  # what `before` and `after` are means of
    before: float
    after: float
    gain: float  # positive is better...
    low: float  # ...and this is its 95% interval
    high: float
    cases: int
    checks: list[str] = []  # what else was tried, and where
    paired: list[tuple[float, float]] = []  # each case, before and after


class GateReport(Stored):
    incumbent: int = 0
    verdicts: list[Verdict] = []
    tested: dict[str, str] = {}  # each candidate file's SHA-256

    @property
    def passed(self) -> list[Kind]:
        return [verdict.kind for verdict in self.verdicts if verdict.passed]


class Signed(Stored):
    version: int | None = None  # None if nothing passed


class Failed(Stored):
    stage: str
    why: str


class RobotOutcome(Struct):
    summary: str
    version: int | None = None
    shipped: list[Kind] = []
    failed: bool = False


class Outcome(Stored):
    night: str
    robots: dict[str, RobotOutcome]
    missed: dict[str, str]  # services that were away or refused, and why
    refused: list[str]


class Sources(Struct):
    """What one adapter was learned from and tested on."""

    training: list[str]  # missions
    held_out: list[str]
    synthetic: int  # generated rooms or sentences that it was also trained on


class Provenance(Stored):
    """A bundle's data.json."""

    kinds: dict[str, Sources] = {}
