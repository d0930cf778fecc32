"""The `mujoco` engine."""

import math
import uuid
from collections.abc import Callable
from pathlib import Path

import mujoco
import numpy as np

from shadowhound.body.behaviour import Behaviour
from shadowhound.geometry import STILL, Point, Pose, Velocity
from shadowhound.senses import BodyState, Frame, Mounting, Odometry, Posture, Scan, Senses
from shadowhound.simulation import go2
from shadowhound.simulation.conditions import WIRED, Conditions
from shadowhound.simulation.crowd import PERSON, Crowd
from shadowhound.simulation.engine import PUSHING, Touch
from shadowhound.simulation.gait import INSTANT, Gait
from shadowhound.simulation.physics import legs
from shadowhound.simulation.physics.camera import LENS, FrontCamera
from shadowhound.simulation.physics.model import TIMESTEP, build, turned
from shadowhound.simulation.physics.rendering import Moment, open_gl
from shadowhound.simulation.postures import POSTURES
from shadowhound.simulation.scene import Scene
from shadowhound.simulation.sensors import Feed, Lidar, Odometer
from shadowhound.simulation.solids import solids_of, start_gap
from shadowhound.v1 import body_pb2, common_pb2

SUBSTEPS = 2
TICK = SUBSTEPS * TIMESTEP  # s between the gait's set points
PARTED_S = 0.4  # a leg that knocks at each stride makes one touch
TOPPLED = 1.0  # rad from upright
REACHED = 0.04  # m; a posture counts once the body is this near its height
CARRIAGES = {Posture.STANDING: legs.STANDING, Posture.SITTING: legs.SITTING, Posture.LYING: legs.LYING}


class MujocoEngine:
    """The same scene, seed, conditions and commands give the same run. It detects nothing by itself.

    `pose`, `velocity`, `people`, `touches` and `falls` are the truth, for judging a run. Without
    `camera`, it needs no OpenGL.
    """

    def __init__(
        self,
        scene: Scene,
        seed: int = 0,
        conditions: Conditions = WIRED,
        model_file: Path | None = None,
        *,
        camera: bool = True,
    ) -> None:
        self.scene = scene
        self.conditions = conditions
        self.now = 0.0
        self.pose, self.velocity = scene.start_pose, STILL
        self.touches: list[Touch] = []
        self.falls = 0

        self._epoch = uuid.uuid4().hex
        self._solids = solids_of(scene.shapes())
        start_gap(scene, self._solids)
        self._crowd = Crowd(scene.people)
        self._gait = Gait(conditions, seed)
        self._legs = legs.Legs()
        self._posture = self._asked = Posture.STANDING
        self._touched: dict[str, float] = {}  # when each thing was last touched
        self._ticks = 0

        self.model, self._things = build(scene, model_file)
        self.data = mujoco.MjData(self.model)
        self.data.qpos[:7] = *self.pose.position, legs.STANDING.height, *turned(self.pose.yaw)
        for joint, angle in zip(legs.JOINTS, np.ravel(self._legs.angles), strict=True):
            self.data.joint(joint).qpos = angle
        for row, position in enumerate(self._crowd.positions):
            self.data.mocap_pos[row, :2] = position
        if camera:
            open_gl.enter()  # fail now, not at the first picture
        self._camera = FrontCamera(self.model) if camera else None

        self._odometer = Odometer(self.pose, conditions)
        self._lidar = Lidar(conditions, seed)
        self._swept: tuple[Scan, Pose] | tuple[None, None] = None, None
        self._odometry = Feed("odometry", conditions.odometry_hz, self._read_odometer, conditions, seed)
        self._scans = Feed("scan", conditions.scan_hz, self._read_lidar, conditions, seed)
        self._sample()

    @property
    def people(self) -> list[Point]:
        return list(self._crowd.positions)

    @property
    def contacts(self) -> int:
        return len(self.touches)

    def describe(self) -> body_pb2.BodyDescription:
        return body_pb2.BodyDescription(
            name="mujoco",
            domain=common_pb2.DOMAIN_SIM,
            odometry_epoch=self._epoch,
            has_camera=self._camera is not None,
            behaviours=POSTURES,
        )

    def perform(self, behaviour: Behaviour) -> None:
        if behaviour.name in POSTURES and not self.falls:
            self._asked = POSTURES[behaviour.name]
            self._legs.asked = CARRIAGES[self._asked]

    def step(self, command: Velocity, dt: float) -> Senses:
        self.now += dt
        while self._time + TICK <= self.now + INSTANT:
            self._tick(command)
            self._sample()
        touching = any(self._time - last < PARTED_S for last in self._touched.values())
        state = BodyState(self._posture, busy=self._legs.busy and not self.falls)
        return Senses(self._odometry.arrived(self.now), self._scans.arrived(self.now), None, touching, state)

    def moment(self) -> Moment:
        """A copy of where everything is, to be drawn later."""
        return Moment(self.data.qpos.copy(), self.data.mocap_pos.copy(), self.data.mocap_quat.copy())

    def photograph(self) -> Callable[[], Frame] | None:
        if (camera := self._camera) is None:
            return None
        stamp, moment, swept = self._time, self.moment(), self._swept
        believed, mounting = self._odometer.read(stamp, self.pose), _mounting(self._legs.carriage)
        return lambda: Frame(stamp, camera.jpeg(moment), LENS, mounting, believed, *swept)

    @property
    def _time(self) -> float:
        """Of the physics, which moves in whole ticks and so may be a little behind `now`."""
        return self._ticks * TICK

    def _tick(self, command: Velocity) -> None:
        walks = self._asked is Posture.STANDING and not self._legs.busy
        wanted = self._gait.step(command if walks else STILL, self._time, TICK)
        if not self.falls:  # once down, the legs stay as they are
            self.data.ctrl = self._legs.step(wanted, self.velocity, TICK)
        self._ticks += 1
        if self.scene.people:
            self._move_people()
        for _ in range(SUBSTEPS):
            mujoco.mj_step(self.model, self.data)
            for geom in self._things.keys() & self.data.contact.geom.ravel().tolist():
                self._touch(geom)
        self._measure()

    def _move_people(self) -> None:
        before = self.people
        self._crowd.step(self._time, TICK, self.pose)
        for row, (was, at) in enumerate(zip(before, self._crowd.positions, strict=True)):
            if at != was:
                self.data.mocap_pos[row, :2] = at
                self.data.mocap_quat[row] = turned(math.atan2(at.y - was.y, at.x - was.x))

    def _touch(self, geom: int) -> None:
        what = self._things[geom]
        if self._time - self._touched.get(what, -math.inf) >= PARTED_S:
            bearing = self.pose.bearing(Point(*self.data.geom_xpos[geom, :2]))
            closing = self.velocity.vx * math.cos(bearing) + self.velocity.vy * math.sin(bearing)
            self.touches.append(Touch(self._time, what, what != PERSON or closing > PUSHING))
        self._touched[what] = self._time

    def _measure(self) -> None:
        x, y, height, w, i, j, k = self.data.qpos[:7].tolist()
        east, north, _, _, _, turn = self.data.qvel[:6].tolist()
        self.pose = Pose(x, y, math.atan2(2 * (w * k + i * j), 1 - 2 * (j * j + k * k)))
        self.velocity = Velocity(*Pose(0.0, 0.0, self.pose.yaw).relative(Point(east, north)), turn)

        held = self._legs.carriage.height
        upright = 1 - 2 * (i * i + j * j)  # the cosine of the tilt
        if self.falls or upright < math.cos(TOPPLED) or height < held / 2:
            self.falls, self._posture = 1, Posture.FALLEN
        elif not self._legs.busy and abs(height - held) < REACHED:
            self._posture = self._asked

    def _sample(self) -> None:
        self._odometry.sample(self._time)
        self._scans.sample(self._time)

    def _read_odometer(self) -> Odometry:
        return self._odometer.odometry(self._time, self.pose)

    def _read_lidar(self) -> Scan:
        scan = self._lidar.scan(self._time, self.pose, (self._solids, self._crowd.solids))
        self._swept = scan, self._odometer.read(self._time, self.pose)
        return scan


def _mounting(carriage: legs.Carriage) -> Mounting:
    """Where the legs mean the camera to be. How it sways with each step is not known to the robot."""
    ahead, above = go2.CAMERA_FORWARD, go2.CAMERA_HEIGHT - legs.STANDING.height
    forward, up = Pose(0.0, carriage.height, carriage.nose_up).offset(ahead, above)
    return Mounting(forward, 0.0, up, pitch=-carriage.nose_up)
