"""Picks a velocity by playing each proposal forward with the real footprint and gait (VFH*).

A proposal is a turn away from the route, a speed and a stance. Pure pursuit makes velocities of it, and
the turn fades so that every trial ends up back on the route. The cheapest trial's first velocity wins.
"""

import math

from shadowhound.compiled import Floats, kernel
from shadowhound.geometry import Velocity
from shadowhound.navigation.clearance import Clearance, distance_at
from shadowhound.navigation.gait import Gait, Motion, step, wrapped
from shadowhound.navigation.pursuit import (
    EDGE_FORWARD,
    OPEN_FLOOR,
    SIDESTEP,
    STRIDE,
    Place,
    Route,
    Style,
    edge,
    locate,
    pursued,
    resting_pose,
    room,
    smoothed,
    stride,
)

STEPS, STEP_S = 14, 0.12  # of a trial
TURN_FADES_S = 1.2
SPEEDS = (1.0, 0.8, 0.62, 0.45, 0.3, 0.15, 0.0)  # shares of the top speed, for striding
EDGING_SPEEDS = (0.35, 0.0)  # m/s; zero stands for the body's minimum
EDGING_BELOW = 0.45  # m/s, faster than which only striding is tried
MARGIN = 0.055  # m, a little more than the guard's, so that it seldom has to step in

# Costs are in metres of headway given up.
INTRUSION = 60.0  # for one second a metre inside the margin
HEADING = 0.45  # for ending a radian away from facing along the route
AWKWARD = 0.3  # share of its headway that a trial loses for not going head first


@kernel
def choose(
    start: Motion,
    last: Velocity,
    route: Route,
    place: Place,
    turns: Floats,
    grid: Clearance,
    gait: Gait,
    style: Style,
) -> tuple[Velocity, float]:
    """The velocity to head for, and its direction in odom."""
    best, best_target = math.inf, Velocity(0.0, 0.0, 0.0)
    cramped = room(grid, start.x, start.y, start.yaw, style) < OPEN_FLOOR
    edging = cramped and math.sqrt(start.vx**2 + start.vy**2) < EDGING_BELOW
    for stance in range(SIDESTEP + 1 if edging else 1):
        for turn in turns[: len(turns) if stance in (STRIDE, SIDESTEP) else 1]:
            for level in range(len(SPEEDS) if stance == STRIDE else len(EDGING_SPEEDS)):
                speed = SPEEDS[level] * style.forward if stance == STRIDE else EDGING_SPEEDS[level]
                on_the_spot = stance == STRIDE and not SPEEDS[level]
                if (on_the_spot and turn) or (stance == SIDESTEP and level == 0):
                    continue  # a turn on the spot is only towards the route, and a sidestep is only slow
                top = 0.0 if on_the_spot else max(speed, style.min_speed)
                cost, target = _trial(start, last, route, place, turn, top, stance, grid, gait, style, best)
                if cost < best:
                    best, best_target = cost, target
    # Standing still is always on offer, but only when everything else would touch.
    if best > _trial(start, last, route, place, 0.0, 0.0, SIDESTEP, grid, gait, style, best)[0] + 0.1:
        best_target = Velocity(0.0, 0.0, 0.0)
    return best_target, wrapped(start.yaw + math.atan2(best_target.vy, best_target.vx))


@kernel
def _trial(
    motion: Motion,
    command: Velocity,
    route: Route,
    place: Place,
    turn: float,
    top: float,
    stance: int,
    grid: Clearance,
    gait: Gait,
    style: Style,
    to_beat: float,
) -> tuple[float, Velocity]:
    """The cost of one proposal, +inf as soon as it cannot beat `to_beat`, and its first velocity."""
    margin = min(MARGIN, room(grid, motion.x, motion.y, motion.yaw, style) - 0.005)
    before, cost, first = place.remaining, 0.0, command
    for k in range(STEPS):
        speed = math.sqrt(motion.vx**2 + motion.vy**2)
        arriving = style.arrival_response * (place.remaining - speed * gait.linear_lag) / gait.linear_gain
        pace = min(top, max(arriving, style.min_speed if arriving > 0.05 else 0.0))
        veer = turn * max(1 - k * STEP_S / TURN_FADES_S, 0.0)
        if stance == STRIDE:
            target = stride(motion, route, place, veer, pace, gait, style)
        else:
            target = edge(motion, route, place, veer, pace, stance, grid, gait, style)
        if k == 0:
            change = abs(target.vx - command.vx) + abs(target.vy - command.vy) + abs(target.wz - command.wz)
            first, cost = target, style.steadiness * change
        command = smoothed(command, target, style.smoothing, STEP_S)
        motion = step(motion, command, gait, STEP_S)
        place = locate(route, place.point, motion.x, motion.y)
        gap = room(grid, motion.x, motion.y, motion.yaw, style)
        cost += style.crowding * max(1 - gap / style.comfort, 0.0) ** 2 * speed * speed * STEP_S
        # The guard will ask whether the body could stop from here, so ask that too.
        x, y, yaw = resting_pose(motion, gait)
        gap = min(gap, room(grid, x, y, yaw, style) - 0.025 * speed)
        cost += INTRUSION * max(margin - gap, 0.0) * STEP_S * (1.5 - k / STEPS)
        most_headway = before - place.remaining + (STEPS - k) * STEP_S * max(top * gait.linear_gain, speed)
        if cost - most_headway > to_beat:
            return math.inf, first
    headway = before - place.remaining - 0.5 * place.offset
    if stance > EDGE_FORWARD and headway > 0:
        headway *= 1 - AWKWARD
    askew = abs(wrapped(pursued(route, place, motion, style) - motion.yaw))
    turning_radius = math.sqrt(style.half_length**2 + style.half_width**2) + MARGIN
    if askew > math.pi / 2 and distance_at(grid, motion.x, motion.y) < turning_radius:
        askew = 1.5 * math.pi - askew / 2  # starting a turn that there is no room to finish is no gain
    return cost - headway + HEADING * askew * min(place.remaining, 1.0), first
