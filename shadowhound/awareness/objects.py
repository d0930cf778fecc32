"""The objects that the robot has seen, and which of them a phrase names."""

import math
import re
from collections.abc import Container
from dataclasses import dataclass
from functools import lru_cache

from shadowhound.geometry import Point
from shadowhound.senses import Detection, Sighting

MIN_CONFIDENCE = 0.4
SIGHTINGS_TO_BELIEVE = 2  # one frame can be a false alarm
SAME_OBJECT_M = 0.8
LEAST_DOUBT_M = 0.05
WALKING_SPEED = 1.5  # m/s at which a person who is out of sight may have gone on...
WALKING_FOR_S = 2.0  # ...for up to this long, and still be taken for the same one
MAX_OBJECTS = 256

_PEOPLE = {"me", "someone", "somebody", "anyone", "human", "people", "man", "woman", "guy", "lady"}
_ARTICLES = {"the", "a", "an", "my", "our", "your", "that", "this"}


def plain_name(phrase: str) -> str:
    """As a detector would label it: "my Red Ball" is a "red ball", and "me" a "person"."""
    words = (word for word in re.findall(r"\w+", phrase.casefold()) if word not in _ARTICLES)
    return " ".join("person" if word in _PEOPLE else word for word in words)


@lru_cache(maxsize=1024)
def _words(phrase: str) -> tuple[str, ...]:
    return tuple(map(_stem, plain_name(phrase).split()))


def _stem(word: str) -> str:
    """The same for a noun and its plural, though it may be no word: "knif", "batteri"."""
    for ending, stem in (("(?<!s)s", ""), ("(?<!s)se|(?<=[sxh])e", ""), ("[fv]e", "f"), ("ie|y", "i")):
        word = re.sub(f"(?:{ending})$", stem, word)
    return word


def names(target: str, label: str) -> bool:
    """Whether the label has the target's noun and all its other words: "ball" names a "red ball"."""
    wanted, offered = _words(target), _words(label)
    return bool(wanted) and wanted[-1:] == offered[-1:] and set(wanted) <= set(offered)


def mentions(sentence: str, label: str) -> bool:
    """Whether a sentence has all of a label's words, or names it after an article: "where is the ball"."""
    phrases = re.split(rf"\b(?:{'|'.join(_ARTICLES)})\b", sentence.casefold())
    spelt_out = bool(_words(label)) and set(_words(label)) <= set(_words(sentence))
    return spelt_out or any(names(phrase, label) for phrase in phrases)


@dataclass(eq=False)
class KnownObject:
    label: str
    position: Point
    confidence: float
    last_seen: float
    doubt: float = LEAST_DOUBT_M  # m by which its position may be off
    sightings: int = 1
    last_visited: float = -math.inf

    @property
    def detection(self) -> Detection:
        return Detection(self.label, self.position, self.confidence, self.doubt)

    def could_be(self, seen: Detection, stamp: float) -> bool:
        unseen_s = min(abs(stamp - self.last_seen), WALKING_FOR_S)
        walked = WALKING_SPEED * unseen_s if names("person", self.label) else 0.0
        reach = SAME_OBJECT_M + 2 * max(self.doubt, seen.doubt) + walked
        return math.dist(self.position, seen.position) <= reach

    def update(self, seen: Detection, stamp: float) -> None:
        self.sightings += 1
        if stamp < self.last_seen:  # a slow detector's news, which has been overtaken
            return
        # Things move, so many old sightings count for no more than one.
        doubt = max(seen.doubt, LEAST_DOUBT_M)
        weight = self.doubt**2 / (self.doubt**2 + doubt**2)
        (x, y), (new_x, new_y) = self.position, seen.position
        self.position = Point(x + weight * (new_x - x), y + weight * (new_y - y))
        self.doubt += max(weight, 0.1) * (doubt - self.doubt)
        self.confidence, self.last_seen = seen.confidence, stamp


class Objects:
    def __init__(self) -> None:
        self._known: list[KnownObject] = []

    def observe(self, sighting: Sighting) -> None:
        stamp = sighting.stamp
        unmatched = {
            index: seen
            for index, seen in enumerate(sighting.detections)
            if seen.confidence >= MIN_CONFIDENCE and all(map(math.isfinite, seen.position))
        }
        pairs = [
            (math.dist(known.position, seen.position), index, known)
            for index, seen in unmatched.items()
            for known in self._known
            if known.label == seen.label and known.could_be(seen, stamp)
        ]
        matched = set()  # two detections in one frame are two objects
        for _, index, known in sorted(pairs, key=lambda pair: pair[0]):
            if index in unmatched and known not in matched:
                known.update(unmatched.pop(index), stamp)
                matched.add(known)
        self._known += [
            KnownObject(seen.label, seen.position, seen.confidence, stamp, max(seen.doubt, LEAST_DOUBT_M))
            for seen in unmatched.values()
        ]
        if len(self._known) > MAX_OBJECTS:
            self._known = sorted(self._known, key=lambda known: known.last_seen)[-MAX_OBJECTS:]

    def believed(self, since: float = -math.inf) -> list[KnownObject]:
        """The objects that were seen often enough to be real, and last at `since` or later."""
        return [
            known
            for known in self._known
            if known.sightings >= SIGHTINGS_TO_BELIEVE and known.last_seen >= since
        ]

    def nearest(
        self, target: str, to: Point, since: float = -math.inf, but: Container[KnownObject] = ()
    ) -> KnownObject | None:
        named = (known for known in self._named(target, since) if known not in but)
        return min(named, key=lambda known: math.dist(known.position, to), default=None)

    def meant_by(self, target: str, at: Point) -> KnownObject | None:
        """Of several balls, "the ball" is the one that the robot last went to, or else the nearest."""
        return max(
            self._named(target),
            key=lambda known: (known.last_visited, -math.dist(known.position, at)),
            default=None,
        )

    def _named(self, target: str, since: float = -math.inf) -> list[KnownObject]:
        return [known for known in self.believed(since) if names(target, known.label)]

    def forget(self, lost: KnownObject) -> None:
        self._known = [known for known in self._known if known is not lost]
