"""Keeps a route to the goal and steers along it, doing one slice of the heavy work in a tick."""

import math
from collections.abc import Generator

import numpy as np

from shadowhound.compiled import Floats
from shadowhound.geometry import STILL, Point, Velocity
from shadowhound.navigation import histogram, lookahead, pursuit
from shadowhound.navigation.boundary import UNBOUNDED, Boundary
from shadowhound.navigation.clearance import Clearance, mark
from shadowhound.navigation.gait import Motion, coast
from shadowhound.navigation.obstacle_map import RADIUS
from shadowhound.navigation.odometer import Odometer
from shadowhound.navigation.parameters import BodyModel, Tuning
from shadowhound.navigation.route import Destination, Router, Search
from shadowhound.navigation.surroundings import Surroundings
from shadowhound.pilot.orders import Limits

STEER_S = 0.1  # between look-aheads
ROUTE_S = 0.29  # between the starts of two searches...
SLICE_S = 0.04  # ...or this long for each slice of a big one, which bounds their share of the processor
LONGEST_ROUTE_S = 2.0
SAME_GOAL_M, SAME_GOAL_S = 1.5, 1.0  # a goal that moves less, and sooner, keeps its route meanwhile
GOAL_SIZE = 0.4  # m, obstacles this near a goal with a stand-off are taken for the object itself
MOVING_GOAL_SIZE = 0.65  # m, since it leaves a trail on the map
NO_POINTS: Floats = np.empty((0, 2))


class Navigator:
    def __init__(
        self, body: BodyModel, tuning: Tuning, odometer: Odometer, surroundings: Surroundings
    ) -> None:
        self.route = NO_POINTS
        self.failure = ""  # why the last search found no route
        self.direction = 0.0  # chosen by the last look-ahead
        self.density = np.zeros(histogram.BINS, np.float32)
        self.goal_size = GOAL_SIZE
        self._closed = np.zeros(histogram.BINS, np.bool_)
        self._odometer, self._surroundings = odometer, surroundings
        self._style = pursuit.Style.of(body, tuning)
        self._pace = tuning.pace
        self._router = Router(body, tuning)
        self._grid = Clearance.blank(128, 0.0625)
        self._goal, self._stand_off, self._boundary = Point(0.0, 0.0), 0.0, UNBOUNDED
        self._shunned = NO_POINTS  # places that look open but could not be passed
        self._search: Search | None = None
        self._followed = pursuit.route_through(NO_POINTS)
        self._at = 0  # the route's point that the robot has reached
        self._slices = 0  # that the last search took
        self._target = STILL
        self._steered_at = self._searched_at = -math.inf

    def aim(self, now: float, goal: Point, stand_off: float, boundary: Boundary) -> None:
        """Set the goal. One that has only moved a little, as a person does, keeps its route."""
        lately = now - max(self._steered_at, self._searched_at) < SAME_GOAL_S
        if (
            not lately
            or self.failure
            or math.dist(goal, self._goal) > SAME_GOAL_M
            or boundary is not self._boundary
        ):
            self._shunned, self.goal_size = NO_POINTS, GOAL_SIZE
            self._start_afresh()
        elif goal != self._goal:
            self.goal_size = max(self.goal_size, MOVING_GOAL_SIZE)
        self._goal, self._stand_off, self._boundary = goal, stand_off, boundary

    def ends_within(self, distance: float, place: Point) -> bool:
        return bool(len(self.route)) and math.dist(place, self.route[-1]) < distance

    def shun_way_ahead(self) -> None:
        """Route round the place just ahead, which looks open but has proved not to be."""
        ahead = min(self._at + 6, len(self.route) - 1)
        self._shunned = np.concatenate([self._shunned, self.route[ahead : ahead + 1]])
        self._start_afresh()

    def stop_shunning(self) -> bool:
        """Returns whether any place was shunned."""
        if not len(self._shunned):
            return False
        self._shunned = NO_POINTS
        self._start_afresh()
        return True

    def steer(self, now: float, dt: float, motion: Motion, limits: Limits, obstacles: Floats) -> Velocity:
        """The next command. `obstacles` are the points nearby."""
        if len(self.route) and now >= self._steered_at + STEER_S - dt / 2:
            self._steered_at = now
            self._look_ahead(motion, limits, obstacles)
        else:
            self._advance_search(now, motion)
        if not len(self.route):
            self._target, self._steered_at = STILL, -math.inf
        command = pursuit.smoothed(self._odometer.history.last, self._target, self._style.smoothing, dt)
        return STILL if self._target == STILL and max(map(abs, command)) < 0.02 else command

    def explain_failure(self, motion: Motion) -> Generator[None, None, str]:
        """Why there is no route: "fenced" if there would be one but for the boundary.

        It yields after each slice of work. Do not steer meanwhile, since searches share one grid.
        """
        known, self._search = self._surroundings.known(), None
        unfenced = yield from self._new_search(motion, known, UNBOUNDED)
        if isinstance(unfenced, str):
            return unfenced
        fenced = yield from self._new_search(motion, known, self._boundary)
        return "fenced" if isinstance(fenced, str) else self.failure  # or else the way has only just cleared

    def survey(self, x: float, y: float, obstacles: Floats) -> None:
        """Bring the histogram up to date."""
        histogram.fill(self.density, self._closed, obstacles, x, y, self._style.half_width + lookahead.MARGIN)

    def _start_afresh(self) -> None:
        self.route, self.failure, self._search = NO_POINTS, "", None
        self._steered_at = self._searched_at = -math.inf

    def _new_search(self, motion: Motion, known: Floats, boundary: Boundary) -> Search:
        # Starting from where the body would stop keeps a route from doubling back on its momentum.
        start = coast(motion, self._odometer.gait.likely).pose.position
        fence = boundary.points(*start, 1.4 * RADIUS)  # as far as the corners of the route's grid
        obstacles = np.concatenate([known, fence, self._shunned])
        destination = Destination(self._goal, self._stand_off, self.goal_size)
        return self._router.search(start, destination, obstacles, self.route)

    def _advance_search(self, now: float, motion: Motion) -> None:
        if self._search is None:
            if now < self._searched_at + min(max(ROUTE_S, self._slices * SLICE_S), LONGEST_ROUTE_S):
                return
            self._searched_at, self._slices = now, 0
            self._search = self._new_search(motion, self._surroundings.known(), self._boundary)
        try:
            self._slices += 1
            next(self._search)
        except StopIteration as done:
            failed = isinstance(done.value, str)
            self.failure, self.route = (done.value, NO_POINTS) if failed else ("", done.value)
            self._search, self._at, self._followed = None, 0, pursuit.route_through(self.route)

    def _look_ahead(self, motion: Motion, limits: Limits, obstacles: Floats) -> None:
        forward = min(max(limits.forward * self._pace, self._style.min_speed), limits.forward)
        style = self._style._replace(
            forward=forward, reverse=limits.reverse, sideways=limits.sideways, turn=limits.turn
        )
        grid = self._grid.recentred(motion.x, motion.y)
        mark(grid, obstacles)
        self.survey(motion.x, motion.y, obstacles)
        route, odometer = self._followed, self._odometer
        place = pursuit.locate(route, self._at, motion.x, motion.y)
        turns = histogram.propose(self._closed, pursuit.pursued(route, place, motion, style))
        self._at = place.point
        self._target, self.direction = lookahead.choose(
            motion, odometer.history.last, route, place, turns, grid, odometer.gait.likely, style
        )
