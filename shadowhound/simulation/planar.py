"""The `mock` engine: a Go2 seen from above."""

import math
import uuid

import numpy as np

from shadowhound.body.behaviour import Behaviour
from shadowhound.geometry import STILL, Point, Pose, Velocity, wrap
from shadowhound.senses import Odometry, Scan, Senses, Sighting
from shadowhound.simulation import go2
from shadowhound.simulation.conditions import WIRED, Conditions
from shadowhound.simulation.crowd import PERSON, Crowd
from shadowhound.simulation.engine import PUSHING, Touch
from shadowhound.simulation.gait import INSTANT, Gait
from shadowhound.simulation.postures import Postures
from shadowhound.simulation.scene import Scene
from shadowhound.simulation.sensors import Camera, Feed, Lidar, Odometer, Subject
from shadowhound.simulation.solids import RADIUS, Solids, X, Y, body_gap, cast, solids_of, start_gap
from shadowhound.v1 import body_pb2, common_pb2

LONGEST_STEP = 0.02  # s; a longer one is split, so that the robot cannot pass through a wall
PARTED = 0.005  # m; a touch ends at this gap
ROAM = 1.0  # m that the robot walks before the solids near it are chosen again


class PlanarEngine:
    """The same scene, seed, conditions and commands give the same run.

    `pose`, `velocity`, `people`, `touches` and the clearances are the truth, for judging a run.
    """

    def __init__(self, scene: Scene, seed: int = 0, conditions: Conditions = WIRED) -> None:
        self.scene = scene
        self.conditions = conditions
        self.now = 0.0
        self.pose = scene.start_pose
        self.distance_walked = 0.0
        self.touches: list[Touch] = []

        self._epoch = uuid.uuid4().hex
        self._shapes = scene.shapes()
        self._solids = solids_of(self._shapes)
        self._choose_nearby()
        self._crowd = Crowd(scene.people)
        self._gait = Gait(conditions, seed)
        self._postures = Postures()
        self._touching_scenery = self._touching_person = False

        self.least_clearance = start_gap(scene, self._solids)  # m, to anything but people
        self.least_person_clearance = body_gap(self._crowd.solids, *self.pose)[0]
        cast(self._nearby, 0.0, 0.0, 0.0, 0.0, np.zeros(1))  # compiled now, not in the first step

        self._objects = [
            Subject(o.label, Point(*o.at), o.size * math.sqrt(0.5), o.size) for o in scene.objects
        ]
        self._odometer = Odometer(self.pose, conditions)
        self._lidar = Lidar(conditions, seed)
        self._camera = Camera(conditions, seed)
        self._odometry = Feed("odometry", conditions.odometry_hz, self._read_odometer, conditions, seed)
        self._scans = Feed("scan", conditions.scan_hz, self._read_lidar, conditions, seed)
        self._sightings = Feed("sighting", conditions.camera_hz, self._read_camera, conditions, seed)
        self._sample()

    @property
    def velocity(self) -> Velocity:
        return self._gait.velocity

    @property
    def people(self) -> list[Point]:
        return list(self._crowd.positions)

    @property
    def contacts(self) -> int:
        return len(self.touches)

    @property
    def collisions(self) -> int:
        """The contacts that were the robot's doing."""
        return sum(touch.moving_into for touch in self.touches)

    def describe(self) -> body_pb2.BodyDescription:
        return body_pb2.BodyDescription(
            name="mock",
            domain=common_pb2.DOMAIN_SIM,
            odometry_epoch=self._epoch,
            detection_fov=go2.CAMERA_FOV,
            detection_range=self.conditions.detection_range,
            behaviours=self._postures.behaviours,
        )

    def perform(self, behaviour: Behaviour) -> None:
        self._postures.begin(behaviour, self.now)

    def photograph(self) -> None:
        """It has no pixels: its detections come with the senses."""

    def step(self, command: Velocity, dt: float) -> Senses:
        self._postures.step(self.now)
        command = command if self._postures.can_walk else STILL
        parts = math.ceil((dt - INSTANT) / LONGEST_STEP)
        for _ in range(parts):
            self._move(command, dt / parts)
            self._sample()
        now = self.now
        return Senses(
            self._odometry.arrived(now),
            self._scans.arrived(now),
            self._sightings.arrived(now),
            self._touching_scenery or self._touching_person,
            self._postures.state,
        )

    def _move(self, command: Velocity, dt: float) -> None:
        velocity = self._gait.step(command, self.now, dt)
        self.now += dt
        pose = self.pose if velocity is STILL else _advanced(self.pose, velocity, dt)
        if self.scene.people:
            pose = self._meet_people(pose, dt)
        if pose is self.pose:
            return
        pose = self._meet_scenery(pose, velocity, dt)
        self.distance_walked += math.hypot(pose.x - self.pose.x, pose.y - self.pose.y)
        self.pose = pose
        if self.distance_walked > self._chosen_at + ROAM:
            self._choose_nearby()

    def _meet_scenery(self, pose: Pose, velocity: Velocity, dt: float) -> Pose:
        """The pose, or the last one on the way to it that overlaps nothing."""
        gap, row = body_gap(self._nearby, *pose)
        if gap < 0:
            if not self._touching_scenery:
                self.touches.append(Touch(self.now, self._shapes[self._nearby_rows[row]].name, True))
            self._touching_scenery = True
            self._gait.velocity = STILL
            pose, gap = self.pose, 0.0
            for halving in range(1, 8):
                closer = _advanced(pose, velocity, dt / 2**halving)
                if body_gap(self._nearby, *closer)[0] >= 0:
                    pose = closer
        elif gap > PARTED:
            self._touching_scenery = False
        if gap < self.least_clearance:
            self.least_clearance = gap
        return pose

    def _meet_people(self, pose: Pose, dt: float) -> Pose:
        """The pose, unless it pushes into someone. People who do not wait walk through the robot."""
        self._crowd.step(self.now, dt, self.pose)
        gap, _ = body_gap(self._crowd.solids, *pose)
        self.least_person_clearance = min(self.least_person_clearance, max(gap, 0.0))
        if gap >= 0:
            self._touching_person &= gap <= PARTED
            return pose
        closing_speed = (body_gap(self._crowd.solids, *self.pose)[0] - gap) / dt
        if not self._touching_person:
            self.touches.append(Touch(self.now, PERSON, closing_speed > PUSHING))
        self._touching_person = True
        if closing_speed <= 0:
            return pose
        self._gait.velocity = STILL
        return self.pose

    def _choose_nearby(self) -> None:
        """Leave out the solids that no sensor can reach, so that a house costs no more than a room."""
        reach = max(self.conditions.scan_reach, self.conditions.detection_range) + go2.LENGTH + ROAM
        distances = np.hypot(self._solids[:, X] - self.pose.x, self._solids[:, Y] - self.pose.y)
        self._nearby_rows = np.flatnonzero(distances - self._solids[:, RADIUS] < reach)
        self._nearby = self._solids[self._nearby_rows]
        self._chosen_at = self.distance_walked

    def _sample(self) -> None:
        self._odometry.sample(self.now)
        self._scans.sample(self.now)
        self._sightings.sample(self.now)

    def _world(self) -> tuple[Solids, ...]:
        return (self._nearby, self._crowd.solids) if self.scene.people else (self._nearby,)

    def _read_odometer(self) -> Odometry:
        return self._odometer.odometry(self.now, self.pose)

    def _read_lidar(self) -> Scan:
        return self._lidar.scan(self.now, self.pose, self._world())

    def _read_camera(self) -> Sighting:
        people = zip(self.scene.people, self._crowd.positions, strict=True)
        subjects = self._objects + [
            Subject(PERSON, at, person.radius, person.height) for person, at in people
        ]
        believed = self._odometer.read(self.now, self.pose)
        return self._camera.sighting(self.now, self.pose, believed, subjects, self._world())


def _advanced(pose: Pose, velocity: Velocity, dt: float) -> Pose:
    x, y, yaw = pose
    vx, vy, wz = velocity
    cos, sin = math.cos(yaw + wz * dt / 2), math.sin(yaw + wz * dt / 2)
    return Pose(x + (vx * cos - vy * sin) * dt, y + (vx * sin + vy * cos) * dt, wrap(yaw + wz * dt))
