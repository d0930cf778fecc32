"""How a simulated robot and its link differ from perfect ones. Times are on the engine's clock."""

import math
from typing import Annotated, Literal

from msgspec import Meta, Struct

from shadowhound.simulation import go2

Stream = Literal["odometry", "scan", "sighting"]
STREAMS: tuple[Stream, ...] = ("odometry", "scan", "sighting")

# Checked when conditions are read from JSON.
Positive = Annotated[float, Meta(gt=0)]
NotNegative = Annotated[float, Meta(ge=0)]


class Spell(Struct, frozen=True):
    """A stretch of time, and the streams that a fault affects during it."""

    start: float = 0.0
    end: float = math.inf
    streams: tuple[Stream, ...] = STREAMS


class Jump(Struct, frozen=True):
    """At `time`, odometry shifts by this much and stays shifted, though the robot did not move."""

    time: float
    x: float = 0.0
    y: float = 0.0
    yaw: float = 0.0


class Conditions(Struct, frozen=True, kw_only=True):
    """The defaults are those of an added lidar and a cabled computer."""

    scan_hz: Positive = 10.0
    scan_reach: float = 8.0  # m
    scan_noise: NotNegative = 0.01  # m, one standard deviation
    scan_floor: float = 0.15  # m; lower things are under the lidar
    dropped_rays: float = 0.0  # the share that come back empty
    blind_zone: float = 0.0  # m from the body's centre, within which a hit comes back empty

    odometry_hz: Positive = 50.0
    odometry_delay: float = 0.0  # s, on top of sense_delay
    odometry_burst: float = 0.0  # odometry is held back, and released once in this many seconds
    yaw_drift: float = 0.0  # rad/s, even when standing
    odometry_scale: float = 1.0  # metres reported for each metre walked
    jumps: tuple[Jump, ...] = ()

    camera_hz: Positive = 10.0
    detection_range: Positive = 5.0  # m
    detection_noise: float = 0.02  # m for each metre of distance, one standard deviation
    missed_detections: float = 0.05  # the share

    sense_delay: float = 0.02  # s
    command_delay: float = 0.06  # s
    stamped_on_arrival: tuple[Stream, ...] = ()  # as the Go2's driver does, so late data looks fresh
    failure_rate: float = 0.0  # the share of samples and commands that are lost
    silences: tuple[Spell, ...] = ()
    nan_senses: tuple[Spell, ...] = ()

    deadband: float = 0.0  # m/s and rad/s; slower commands move nothing
    linear_gain: float = 1.0  # speed reached per speed commanded
    turn_gain: float = 1.0
    linear_lag: NotNegative = go2.LINEAR_LAG  # s, time constant
    turn_lag: NotNegative = go2.TURN_LAG
    linear_acceleration: float = 2.0  # m/s²
    turn_acceleration: float = 4.0  # rad/s²
    ignores_commands: tuple[Spell, ...] = ()  # the body stands, as it does for a while after StandUp

    @property
    def odometry_is_true(self) -> bool:
        return not (self.yaw_drift or self.jumps) and self.odometry_scale == 1


WIRED = Conditions()
# The built-in lidar, over Wi-Fi.
STOCK = Conditions(
    scan_hz=7.0,
    scan_reach=3.2,
    scan_noise=0.02,
    dropped_rays=0.05,
    odometry_hz=17.0,
    sense_delay=0.08,
    command_delay=0.10,
    deadband=0.10,
)
LINKS = {"wired": WIRED, "stock": STOCK}


def during(spells: tuple[Spell, ...], now: float, stream: Stream | None = None) -> bool:
    for spell in spells:
        if spell.start <= now < spell.end and (stream is None or stream in spell.streams):
            return True
    return False
