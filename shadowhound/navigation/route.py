"""The cost-to-go field, grown from the goal until it reaches the robot, and the route down it."""

import math
from collections.abc import Generator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shadowhound.compiled import Floats, kernel
from shadowhound.geometry import Point
from shadowhound.navigation.clearance import Clearance, distance_at, mark
from shadowhound.navigation.parameters import BodyModel, Tuning

CELL = 0.1  # m, also the spacing of a route's points
SIDE = 320  # cells
RIM = 2  # cells round the edge that are never entered, so that no move leaves the grid
CELLS_PER_SLICE = 1200
POINTS_PER_SLICE = 3000
SMOOTHED = 70  # points at the start of a route that are pulled taut
GOAL_SLACK = 0.12  # m, a cell this near the goal will do

# Sixteen moves keep a route within 3% of straight. Obstacles are too thick for a knight's move to cross.
MOVES = np.array([(x, y) for x in range(-2, 3) for y in range(-2, 3) if math.gcd(x, y) == 1])
OFFSETS = MOVES[:, 1] * SIDE + MOVES[:, 0]
LENGTHS = np.hypot(*MOVES.T) * CELL
SOURCE, ON_OLD_ROUTE, SETTLED = len(MOVES), 32, 64  # flags; the low bits hold the move that led here
BUCKETS, BUCKET_M = 4096, 0.05  # the queue sorts by cost to this grain, and wraps round
WORKING, FOUND, EXHAUSTED = range(3)
# A field's counters: the bucket being emptied, the entries waiting, the links used, and a flag.
CURSOR, QUEUED, USED, TOUCHED_RIM = range(4)

# Yields after each slice of work. Returns the route, or the name of why there is none.
Search = Generator[None, None, Floats | str]


class Destination(NamedTuple):
    """With a stand-off, a route ends that far from the goal, with a clear line to within `size` of it."""

    goal: Point
    stand_off: float
    size: float


class Field(NamedTuple):
    """Each cell's cost to the goal, and the bucket queue of cells still to be expanded."""

    cost: NDArray[np.float32]
    flags: NDArray[np.uint8]
    heads: NDArray[np.int32]  # of each bucket's list
    links: NDArray[np.int32]  # rows of cell, next entry
    counters: NDArray[np.int64]


class Prices(NamedTuple):
    closed: float  # m from an obstacle within which the body's centre cannot pass
    room: float  # this and the rest are Tuning's `route_` values
    crowding: float
    loyalty: float


class Router:
    def __init__(self, body: BodyModel, tuning: Tuning) -> None:
        closed = body.width / 2 + tuning.least_gap
        prices = (closed, max(tuning.route_room, closed + CELL), tuning.route_crowding, tuning.route_loyalty)
        self._prices = Prices(*map(float, prices))
        self._grid = Clearance.blank(SIDE, CELL)
        self._field = Field(
            np.zeros(SIDE * SIDE, np.float32),
            np.zeros(SIDE * SIDE, np.uint8),
            np.zeros(BUCKETS, np.int32),
            np.zeros((4 * SIDE * SIDE, 2), np.int32),
            np.zeros(4, np.int64),
        )

    def search(self, start: Point, destination: Destination, obstacles: Floats, old: Floats) -> Search:
        """One at a time. `old` is the previous route, which is favoured."""
        grid, field = self._grid.recentred(*start), self._field
        for first in range(0, len(obstacles), POINTS_PER_SLICE):
            mark(grid, obstacles[first : first + POINTS_PER_SLICE])
            yield
        field.cost.fill(np.inf)
        field.flags.fill(0)
        field.heads.fill(-1)
        field.counters.fill(0)
        _prefer(field, grid, old)
        if not _seed(field, grid, self._prices, destination):
            return "goal_blocked"
        while (state := _grow(field, grid, self._prices)) == WORKING:
            yield
        if state == EXHAUSTED:
            return "enclosed" if field.counters[TOUCHED_RIM] else "unreachable"
        route = _descend(field, grid)
        route[0] = start
        if not destination.stand_off and math.dist(route[-1], destination.goal) < 2 * GOAL_SLACK:
            route[-1] = destination.goal
        _pull_taut(route, grid, self._prices)
        return route


@kernel
def _offer(field: Field, cell: int, cost: float, move: int) -> None:
    """Queue a cell by its cost plus the straight line to the robot, which stands at the centre (A*)."""
    used = field.counters[USED]
    if used < len(field.links):
        ahead = math.sqrt((cell % SIDE - SIDE // 2) ** 2 + (cell // SIDE - SIDE // 2) ** 2) * CELL
        bucket = max(int((cost + ahead) / BUCKET_M), field.counters[CURSOR]) % BUCKETS
        field.cost[cell] = cost
        field.flags[cell] = field.flags[cell] & ON_OLD_ROUTE | move
        field.links[used, 0], field.links[used, 1] = cell, field.heads[bucket]
        field.heads[bucket] = used
        field.counters[USED] += 1
        field.counters[QUEUED] += 1


@kernel
def _prefer(field: Field, grid: Clearance, old: Floats) -> None:
    """Flag the cells along the previous route."""
    for i in range(len(old)):
        column, row = round((old[i, 0] - grid.x) / CELL), round((old[i, 1] - grid.y) / CELL)
        for r in range(max(row - 3, 0), min(row + 4, SIDE)):
            for c in range(max(column - 3, 0), min(column + 4, SIDE)):
                field.flags[r * SIDE + c] = ON_OLD_ROUTE


@kernel
def _in_view(grid: Clearance, x: float, y: float, goal: Point, goal_size: float) -> bool:
    """Whether nothing but the goal itself lies between a place and the goal."""
    distance = math.sqrt((goal.x - x) ** 2 + (goal.y - y) ** 2)
    along = 0.0
    while along < distance - goal_size:
        room = distance_at(grid, x + (goal.x - x) * along / distance, y + (goal.y - y) * along / distance)
        if room < 0.06:
            return False
        along += room - 0.03
    return True


@kernel
def _seed(field: Field, grid: Clearance, prices: Prices, destination: Destination) -> bool:
    """Queue the cells at which a route may end. Returns whether there are any."""
    goal, stand_off, goal_size = destination
    u, v = (goal.x - grid.x) / CELL, (goal.y - grid.y) / CELL
    low, high = RIM, SIDE - RIM - 1
    beyond = not (low <= u <= high and low <= v <= high)
    radius = max(stand_off, GOAL_SLACK) / CELL
    span = SIDE if beyond else min(radius, SIDE)
    middle_u, middle_v = (SIDE / 2, SIDE / 2) if beyond else (u, v)
    nearest = math.sqrt((u - SIDE // 2) ** 2 + (v - SIDE // 2) ** 2)
    # Places all round an object are nearly as good as each other. Favour the near side, or the route weaves.
    share = min(radius / max(nearest, 1e-9), 1.0)
    best_u, best_v = u + (SIDE // 2 - u) * share, v + (SIDE // 2 - v) * share
    for row in range(max(int(middle_v - span), low), min(int(middle_v + span) + 1, high) + 1):
        # Past the map nothing is known, so a goal out there is reached in a straight line from the rim.
        stride = high - low if beyond and low < row < high else 1
        for column in range(max(int(middle_u - span), low), min(int(middle_u + span) + 1, high) + 1, stride):
            if grid.squared[row, column] < prices.closed**2:
                continue
            away = math.sqrt((column - u) ** 2 + (row - v) ** 2)
            if beyond:
                _offer(field, row * SIDE + column, (away - nearest + SIDE) * CELL, SOURCE)
            elif away <= radius and (away > radius - 3 or (row == SIDE // 2 and column == SIDE // 2)):
                x, y = grid.x + column * CELL, grid.y + row * CELL
                if not stand_off or _in_view(grid, x, y, goal, goal_size):
                    aside = min(math.sqrt((column - best_u) ** 2 + (row - best_v) ** 2), 6.0)
                    _offer(field, row * SIDE + column, (aside if stand_off else away) * CELL, SOURCE)
    return bool(field.counters[QUEUED] > 0)


@kernel
def _grow(field: Field, grid: Clearance, prices: Prices) -> int:
    """Expand one slice of the queue. Returns WORKING, FOUND or EXHAUSTED."""
    cost, flags, heads, links, counters = field
    squared = grid.squared.reshape(SIDE * SIDE)
    for _ in range(CELLS_PER_SLICE):
        cell = -1
        while cell < 0 or flags[cell] & SETTLED:
            if not counters[QUEUED]:
                return EXHAUSTED
            while heads[counters[CURSOR] % BUCKETS] < 0:
                counters[CURSOR] += 1
            entry = heads[counters[CURSOR] % BUCKETS]
            cell, heads[counters[CURSOR] % BUCKETS] = links[entry, 0], links[entry, 1]
            counters[QUEUED] -= 1
        flags[cell] |= SETTLED
        across, up = abs(cell % SIDE - SIDE // 2), abs(cell // SIDE - SIDE // 2)
        if across + up == 0:
            return FOUND
        if not (RIM <= cell % SIDE < SIDE - RIM and RIM <= cell // SIDE < SIDE - RIM):
            counters[TOUCHED_RIM] = 1
            continue
        tightness = max(prices.room - math.sqrt(squared[cell]), 0.0) / (prices.room - prices.closed)
        price = 1 + prices.crowding * (tightness**2 + tightness**8)
        if flags[cell] & ON_OLD_ROUTE:
            price *= 1 - prices.loyalty
        # A robot that already stands too near something must still be able to leave.
        closed = min(prices.closed, 0.12) ** 2 if max(across, up) <= 3 else prices.closed**2
        for move in range(len(OFFSETS)):
            neighbour, total = cell + OFFSETS[move], cost[cell] + price * LENGTHS[move]
            if total < cost[neighbour] - 0.005 and not flags[neighbour] & SETTLED:  # noqa: SIM102
                if squared[neighbour] >= closed:
                    _offer(field, neighbour, total, move)
    return WORKING


@kernel
def _descend(field: Field, grid: Clearance) -> Floats:
    """The way from the centre to a source, as points about a cell apart."""
    route, count = np.empty((8 * SIDE, 2)), 0
    cell = SIDE // 2 * SIDE + SIDE // 2
    while count < len(route) - 2:
        x, y = grid.x + cell % SIDE * CELL, grid.y + cell // SIDE * CELL
        route[count, 0], route[count, 1] = x, y
        count += 1
        move = field.flags[cell] % ON_OLD_ROUTE
        if move == SOURCE:
            break
        if LENGTHS[move] > 2 * CELL:
            route[count, 0], route[count, 1] = x - MOVES[move, 0] * CELL / 2, y - MOVES[move, 1] * CELL / 2
            count += 1
        cell -= OFFSETS[move]
    return route[:count]


@kernel
def _pull_taut(route: Floats, grid: Clearance, prices: Prices) -> None:
    """Take out the grid's corners, while nearby obstacles push the route to the middle of a gap."""
    for _ in range(12):
        for i in range(1, min(len(route) - 1, SMOOTHED)):
            x, y = (route[i - 1, 0] + route[i + 1, 0]) / 2, (route[i - 1, 1] + route[i + 1, 1]) / 2
            push = 0.1 * max(0.75 * prices.room - distance_at(grid, x, y), 0.0) / CELL
            if push:
                x, y = (
                    x + push * (distance_at(grid, x + CELL / 2, y) - distance_at(grid, x - CELL / 2, y)),
                    y + push * (distance_at(grid, x, y + CELL / 2) - distance_at(grid, x, y - CELL / 2)),
                )
            route[i, 0], route[i, 1] = x, y
