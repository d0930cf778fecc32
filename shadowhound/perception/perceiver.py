"""Frames in, views out. The robot's perception process and the lock-step avatar both run this."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple, Protocol, TypeVar

from PIL import Image

from shadowhound.budgets import PerceptionBudgets
from shadowhound.perception import optics
from shadowhound.perception.detector import Detector, Picture, Spotted, strongest
from shadowhound.perception.ranging import place
from shadowhound.perception.tracking import Track
from shadowhound.perception.views import Abilities, Embedding, Examined, Seen, View
from shadowhound.senses import Detection, Frame, Sighting

SAME_BOX = 0.5  # two boxes of one label that overlap more than this are one thing
MAX_TRACKS = 8
FRAMES_KEPT = 64  # for a slow detector's boxes to catch up through
CATCH_UP_STEPS = 16

Result = TypeVar("Result")


class Embedder(Protocol):
    name: str

    def embed_image(self, image: Image.Image) -> bytes: ...


class _Keyframe(NamedTuple):
    """A frame that the slow detectors have been given."""

    frame: Frame
    picture: Picture
    wanted: tuple[str, ...]
    result: Future[list[Spotted]]


def at_once(work: Callable[[], Result]) -> Future[Result]:
    future: Future[Result] = Future()
    future.set_result(work())
    return future


class Perceiver:
    """Slow models are handed to `submit`, which is an executor's on a robot, so that no frame waits."""

    def __init__(
        self,
        detectors: Sequence[Detector],
        budgets: PerceptionBudgets,
        embedder: Embedder | None = None,
        submit: Callable[[Callable[[], Any]], Future[Any]] = at_once,
    ) -> None:
        self._fast = [detector for detector in detectors if not detector.slow]
        self._slow = [detector for detector in detectors if detector.slow]
        self._budgets, self._embedder, self._submit = budgets, embedder, submit
        self.abilities = abilities_of(detectors)
        self.wanted: tuple[str, ...] = ()
        self._tracks: list[Track] = []
        self._examined: Examined | None = None
        self._keyframe: _Keyframe | None = None
        self._since_keyframe: deque[tuple[Frame, Picture]] = deque(maxlen=FRAMES_KEPT)
        self._embedding: Future[Embedding] | None = None
        self._keyframe_at = self._embedded_at = -math.inf

    def see(self, frame: Frame) -> View:
        picture, wanted = Picture.of(frame), self.wanted
        spotted = [found for detector in self._fast for found in detector.detect(picture, wanted)]
        late = self._take_keyframe_result()
        self._tracks = [track for track in self._tracks if _advance(track, frame, picture)]
        spotted = strongest([*spotted, *(track.spotted for track in self._tracks)], SAME_BOX, by_label=True)
        if self._slow:
            self._offer_keyframe(frame, picture, wanted)
        else:
            self._examined = Examined(frame.stamp, frame.pose, wanted)
        seen = tuple(Seen(found, thing.box) for thing in spotted if (found := _locate(thing, frame)))
        fov = optics.field_of_view(frame.lens)
        return View(frame.stamp, frame.jpeg, fov, seen, self._examined, late, self._embed(frame, picture))

    def _offer_keyframe(self, frame: Frame, picture: Picture, wanted: tuple[str, ...]) -> None:
        if self._keyframe:
            self._since_keyframe.append((frame, picture))
        elif abs(frame.stamp - self._keyframe_at) >= self._budgets.keyframe_s:
            result = self._submit(
                lambda: [found for slow in self._slow for found in slow.detect(picture, wanted)]
            )
            self._keyframe, self._keyframe_at = _Keyframe(frame, picture, wanted, result), frame.stamp

    def _take_keyframe_result(self) -> tuple[Sighting, ...]:
        """Replace the tracks with the slow detectors' finds, and return those now out of sight."""
        if not (self._keyframe and self._keyframe.result.done()):
            return ()
        (frame, picture, wanted, result), self._keyframe = self._keyframe, None
        self._examined, self._tracks = Examined(frame.stamp, frame.pose, wanted), []
        since = list(self._since_keyframe)
        self._since_keyframe.clear()
        late = []
        for spotted in strongest(result.result(), SAME_BOX, by_label=True):
            if len(self._tracks) < MAX_TRACKS and (found := _locate(spotted, frame)):
                track = Track.begin(spotted, frame, picture, found.position)
                steps = since[:: math.ceil(len(since) / CATCH_UP_STEPS) or 1]
                if all(_advance(track, *step) for step in steps):
                    self._tracks.append(track)
                else:  # in the keyframe, and in the last frame that it could be followed to
                    late += [Sighting(stamp, (found,)) for stamp in sorted({frame.stamp, track.frame.stamp})]
        return tuple(late)

    def _embed(self, frame: Frame, picture: Picture) -> Embedding | None:
        """Start on this frame if it is time, and return the result of an earlier one when it is ready."""
        if self._embedding and self._embedding.done():
            finished, self._embedding = self._embedding, None
            return finished.result()
        due = abs(frame.stamp - self._embedded_at) >= self._budgets.embedding_s
        if (embedder := self._embedder) and due and not self._embedding:
            self._embedded_at = frame.stamp
            self._embedding = self._submit(
                lambda: Embedding(frame.stamp, frame.pose, embedder.name, embedder.embed_image(picture.image))
            )
        return None


def abilities_of(detectors: Sequence[Detector]) -> Abilities:
    labels = tuple(label for detector in detectors for label in detector.labels or ())
    is_open = any(detector.labels is None for detector in detectors)
    smallest = max(detector.smallest for detector in detectors)
    return Abilities(None if is_open else labels, smallest, any(detector.slow for detector in detectors))


def _locate(spotted: Spotted, frame: Frame) -> Detection | None:
    placed = place(frame, spotted.box, is_ball=spotted.label.endswith("ball"))
    if placed is None or not spotted.widths[0] <= placed.width <= spotted.widths[1]:
        return None
    return Detection(spotted.label, placed.position, spotted.confidence, placed.doubt)


def _advance(track: Track, frame: Frame, picture: Picture) -> bool:
    if not (track.follow(frame, picture) and (found := _locate(track.spotted, frame))):
        return False
    track.position = found.position
    return True
