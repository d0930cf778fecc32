"""What perception and the missions tell each other. These cross a pipe, so they are plain data."""

from msgspec import Struct

from shadowhound.awareness.objects import names
from shadowhound.geometry import Pose
from shadowhound.perception.box import Box
from shadowhound.senses import Detection, Sighting

MOST_LISTED = 12


class Abilities(Struct, frozen=True, tag=True):
    """What the configured detectors can see, between them."""

    labels: tuple[str, ...] | None  # None if one of them takes any phrase
    smallest: float  # as a share of the picture's width
    slow: bool  # one of them sees only keyframes

    def cannot_see(self, target: str) -> str:
        """Why not, and what to do about it; or nothing, if they can."""
        if self.labels is None or any(names(target, label) for label in self.labels):
            return ""
        known = ", ".join(self.labels[:MOST_LISTED]) + (" and more" if len(self.labels) > MOST_LISTED else "")
        return (
            f"No configured detector can see {target!r}, only: {known}. To look for anything, run "
            "pip install '.[perception]' in the checkout and set SHADOWHOUND_DETECTORS=colour,owlvit."
        )


class Seen(Struct, frozen=True):
    detection: Detection
    box: Box


class Embedding(Struct, frozen=True):
    """Of one whole frame."""

    stamp: float
    pose: Pose
    model: str
    vector: bytes  # little-endian float32, of length one


class Examined(Struct, frozen=True):
    """The newest frame that every detector has finished with."""

    stamp: float
    pose: Pose
    wanted: tuple[str, ...]


class View(Struct, frozen=True, tag=True):
    """One frame, and what was made of it."""

    stamp: float
    jpeg: bytes
    fov: float  # rad, horizontal
    seen: tuple[Seen, ...]
    examined: Examined | None
    late: tuple[Sighting, ...] = ()  # a slow detector's finds that had left the picture when it was done
    embedding: Embedding | None = None  # if a new one is ready

    def sightings(self) -> list[Sighting]:
        return [*self.late, Sighting(self.stamp, tuple(seen.detection for seen in self.seen))]


class Trouble(Struct, frozen=True, tag=True):
    """Why there are no views."""

    message: str
    passing: bool = False  # one frame was bad, and the view before it holds until it is too old


Report = Abilities | View | Trouble


class Wanted(Struct, frozen=True):
    """What the missions are looking for."""

    targets: tuple[str, ...]
