"""All that one robot has been through in one domain: episodes/ and cases/, which only grow."""

import copy
from functools import cached_property
from pathlib import Path

import msgspec

from shadowhound.simulation.scene import Scene
from shadowhound.trajectory import Filter, Log
from shadowhound_nightly.curation.episodes import Episode
from shadowhound_nightly.curation.legs import same_place
from shadowhound_nightly.robots import Robot
from shadowhound_nightly.stored import Stored, load, load_if_there, save
from shadowhound_nightly.walks import Walk

SESSION_SETTINGS = ("max_forward", "max_reverse", "max_sideways", "max_turn", "local_model", "verify")


class Ledger(Stored):
    """What the log says outside missions."""

    segments: list[str] = []  # that have been read, by checksum
    ratings: dict[str, float] = {}  # by mission
    sessions: dict[str, dict[str, str]] = {}  # some of each one's settings, oldest first


class Case(Stored):
    """A walk that went badly, kept to be walked again at every gate."""

    stand_off: float  # m from the goal at which it counts as arrived
    scene: msgspec.Raw  # as in a scene file


class Considered(Stored):
    """The missions that a gate has already passed judgement on."""

    missions: list[str] = []


def read_ledger(robot: Robot, log: Log) -> Ledger:
    """Brought up to date from the segments that are new."""
    path = robot.folder / "ledger.json"
    ledger = load_if_there(path, Ledger) or Ledger()
    read, unread = set(ledger.segments), copy.copy(log)
    unread.logs = [[s for s in segments if s.summary.sha256 not in read] for segments in log.logs]
    for record, _ in unread.records(Filter(robot=robot.name)):
        if record.HasField("rating"):
            ledger.ratings[record.rating.mission_id] = round(record.outcome_score, 3)
        elif record.HasField("session"):
            given = record.session.settings
            ledger.sessions[record.session_id] = {k: given[k] for k in SESSION_SETTINGS if k in given}
    ledger.segments = [s.summary.sha256 for segments in log.logs for s in segments if s.summary.sha256]
    save(path, ledger)
    return ledger


class Experience:
    def __init__(self, robot: Robot, domain: str) -> None:
        self._folder = robot.folder / domain

    @cached_property
    def episodes(self) -> list[Episode]:
        """Oldest first."""
        kept = (load(path, Episode) for path in (self._folder / "episodes").glob("*.json"))
        return sorted(kept, key=lambda episode: (episode.started_ns, episode.id))

    def add(self, episode: Episode) -> None:
        self.episodes.append(episode)
        save(self._folder / "episodes" / f"{episode.id}.json", episode)

    def considered(self) -> set[str]:
        return set((load_if_there(self._folder / "considered.json", Considered) or Considered()).missions)

    def mark_considered(self, missions: list[str]) -> None:
        save(self._folder / "considered.json", Considered(missions=sorted({*self.considered(), *missions})))

    def walk(self, name: str) -> Walk:
        case = load(self._case_file(name), Case)
        return Walk(Scene.model_validate_json(bytes(case.scene)), case.stand_off)

    def add_case(self, walk: Walk) -> bool:
        """False if it is one that is already kept, which would count twice, or on both sides of the split."""
        if any(same_place(walk.scene, scene) for scene in self._scenes):
            return False
        scene = msgspec.Raw(walk.scene.model_dump_json(exclude_defaults=True))
        save(self._case_file(walk.scene.name), Case(stand_off=walk.stand_off, scene=scene))
        self._scenes.append(walk.scene)
        return True

    @cached_property
    def _scenes(self) -> list[Scene]:
        return [self.walk(name).scene for episode in self.episodes for name in episode.cases]

    def _case_file(self, name: str) -> Path:
        return self._folder / "cases" / f"{name}.json"
