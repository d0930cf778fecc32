"""Keeps count of the people who have stepped too near to be seen, and marks where they may be standing."""

import math
from collections import deque

import numpy as np

from shadowhound.geometry import Point, Pose
from shadowhound.navigation.movers import MOST_TRACKED, Mover
from shadowhound.navigation.obstacle_map import BLIND_RADIUS, ObstacleMap
from shadowhound.navigation.parameters import BodyModel
from shadowhound.navigation.sweep import Sweep, seen_past

IN_FULL_VIEW_M = 0.33  # beyond the nearest range seen, at which a mover's centre has left the blind zone
UNTRACKED_M = 0.3  # that someone who comes out walks before they are tracked
PASSAGE_S = 1.5  # that someone takes to cross its edge, during which they look like several
SLOWEST = 0.4  # m/s, of a passer-by
PERSONAL_SPACE = 0.1  # m round the footprint that are left unmarked, so that the robot can back away


class BlindZone:
    def __init__(self, body: BodyModel, obstacles: ObstacleMap) -> None:
        self._map = obstacles
        self._half_length, self._half_width = body.length / 2, body.width / 2
        self._entries: deque[tuple[float, Point]] = deque(maxlen=MOST_TRACKED)  # when, and who went in
        self._exit = -math.inf  # when someone was last seen coming out
        self.passing_until = -math.inf  # someone unseen is walking at the robot until then

    def watch(self, sweep: Sweep, pose: Pose, near: float, before: list[Mover], now: list[Mover]) -> None:
        """Compare the movers of two scans. `near` is the least range that the lidar has ever returned."""
        edge = min(near, BLIND_RADIUS) + IN_FULL_VIEW_M
        self._note_exits(now, sweep, pose, edge)
        if near >= self._half_length + PERSONAL_SPACE / 2:  # or else this lidar sees right up to the body
            self._note_entries(before, sweep, pose, edge)

    def _note_exits(self, movers: list[Mover], sweep: Sweep, pose: Pose, edge: float) -> None:
        for mover in movers:
            away = math.dist(mover.centre, pose.position)
            came_out = mover.first_range <= edge + UNTRACKED_M and away > max(edge, mover.first_range + 0.1)
            if came_out and mover.leaves(pose):
                if self._entries and sweep.stamp > self._exit + PASSAGE_S:
                    self._map.drop_suspicion(self._entries.pop()[0])
                if not self._entries:
                    self.passing_until = sweep.stamp
                self._exit = sweep.stamp

    def _note_entries(self, movers: list[Mover], sweep: Sweep, pose: Pose, edge: float) -> None:
        """`movers` are from the scan before this sweep."""
        for mover in movers:
            if any(mover.origin == origin or mover.first_range <= edge for _, origin in self._entries):
                continue  # it has been counted, or is a glimpse of one that has
            expected = mover.centre_at(sweep.stamp)
            close = math.dist(expected, pose.position) < edge
            if close and not mover.leaves(pose) and not seen_past(sweep, pose, *expected) < math.inf:
                self._admit(mover, pose, sweep.stamp, edge)

    def _admit(self, mover: Mover, pose: Pose, stamp: float, edge: float) -> None:
        """It may have stopped anywhere on its way across the blind zone, or up to the robot."""
        way = mover.way(2 * BLIND_RADIUS)
        forward, left = np.abs([pose.relative(Point(x, y)) for x, y in way.tolist()]).T
        touching = np.maximum(forward - self._half_length, left - self._half_width) < PERSONAL_SPACE
        if mover.velocity and touching.any():
            way = way[: np.argmax(touching)]
            crossing = 2 * edge / max(math.hypot(*mover.velocity), SLOWEST)
            self.passing_until = max(self.passing_until, stamp + crossing)
        self._entries.append((stamp, mover.origin))
        self._map.suspect(np.concatenate([mover.hits, way]), pose, stamp)
