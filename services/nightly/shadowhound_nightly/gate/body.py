"""Walking a course on any simulated `Body`, such as a bridge to Isaac Sim, at that simulator's own pace."""

from collections.abc import Iterator
from queue import SimpleQueue
from typing import Literal

import grpc
from pydantic import Field

from shadowhound.adapters.kinds import Navigation, Plain
from shadowhound.errors import UserError
from shadowhound.geometry import STILL, Point, Pose, Velocity
from shadowhound.messages import NS_PER_S, senses_from, velocity_message
from shadowhound.pilot.events import Finished
from shadowhound.pilot.orders import Begin, GoTo, Halt, Limits
from shadowhound.pilot.pilot import Pilot, warm_up
from shadowhound.rpc.channels import open_blocking_channel
from shadowhound.simulation.scene import XY
from shadowhound.v1 import body_pb2
from shadowhound.v1.body_pb2_grpc import BodyStub
from shadowhound.v1.common_pb2 import DOMAIN_SIM
from shadowhound.v1.regression_pb2 import TrialOutcome
from shadowhound.yaml_files import read_yaml, validated
from shadowhound_nightly.settings import NightlySettings

LEG_S = 120.0  # allowed for each goal, on the body's clock


class CourseFile(Plain):
    version: Literal[1] = 1
    # Metres forward and left of where the body stands.
    goals: list[XY] = Field([(2.0, 0.0), (2.0, 1.5)], min_length=1, max_length=100)


def walk_course(navigation: Navigation, limits: Limits, settings: NightlySettings) -> list[TrialOutcome]:
    """To each goal and then back, so that the next adapter starts where this one did."""
    address, file, budgets = settings.gate_body_address, settings.gate_body_course, settings.budgets
    assert address
    course = validated(CourseFile, read_yaml(file), file) if file else CourseFile()
    warm_up()
    commands: SimpleQueue[body_pb2.Command | None] = SimpleQueue()
    with open_blocking_channel(address, settings) as channel:
        try:
            stub = BodyStub(channel)
            _refuse_unless_simulated(stub.Describe(body_pb2.DescribeRequest(), budgets.rpc.call_timeout_s))
            stream = stub.Drive(iter(commands.get, None), budgets.nightly.gate_timeout_s)
            pilot = Pilot(budgets.control, limits, navigation.body, navigation.tuning)
            driver = _Driver(pilot, stream, commands)
            home = driver.wait_for_pose(budgets.rpc.call_timeout_s)
            orders = [GoTo(home.offset(*goal)) for goal in course.goals]
            return [*map(driver.walk, [*orders, GoTo(Point(home.x, home.y), home.yaw)])]
        except (grpc.RpcError, StopIteration) as error:
            why = error.details() if isinstance(error, grpc.RpcError) else "it hung up"
            raise UserError(f"the gate's body at {address} cannot be driven: {why}") from None
        finally:
            commands.put(None)


def _refuse_unless_simulated(body: body_pb2.BodyDescription) -> None:
    if body.domain != DOMAIN_SIM:
        raise UserError(
            "SHADOWHOUND_GATE_BODY_ADDRESS is not a simulator, and the gate never moves a real robot"
        )


class _Driver:
    """One tick of the pilot for each message of senses, on the body's own clock."""

    def __init__(
        self,
        pilot: Pilot,
        stream: Iterator[body_pb2.Senses],
        commands: "SimpleQueue[body_pb2.Command | None]",
    ) -> None:
        self._pilot, self._stream, self._commands = pilot, stream, commands
        self._now, self._seq, self._contacts, self._touching = 0.0, 0, 0, False
        self._pose: Pose | None = None

    def wait_for_pose(self, seconds: float) -> Pose:
        self._tick()
        give_up_at = self._now + seconds
        while self._pose is None:
            self._tick()
            if self._now > give_up_at:
                raise UserError("the gate's body sends no odometry")
        return self._pose

    def walk(self, order: GoTo) -> TrialOutcome:
        began, contacts = self._now, self._contacts
        self._pilot.request(Begin(self._seq, order))
        while not (finished := self._tick()):
            if self._now - began > LEG_S:
                self._pilot.request(Halt("timeout"))
        seconds, collisions = self._now - began, self._contacts - contacts
        return TrialOutcome(
            arrived=finished.success, reason=finished.reason, seconds=seconds, collisions=collisions
        )

    def _tick(self) -> Finished | None:
        message = next(self._stream)
        if message.HasField("description"):
            _refuse_unless_simulated(message.description)
        senses, self._now = senses_from(message, 0.0), message.stamp_ns / NS_PER_S
        self._pose = senses.odometry.pose if senses.odometry else self._pose
        self._contacts += senses.contact and not self._touching
        self._touching = senses.contact
        command, events = self._pilot.tick(self._now, senses)
        self._send(STILL if message.expired else command, message.stamp_ns)
        return next((event for event in events if isinstance(event, Finished)), None)

    def _send(self, command: Velocity, stamp_ns: int) -> None:
        self._seq += 1
        velocity = velocity_message(command) if command != STILL else None
        self._commands.put(body_pb2.Command(seq=self._seq, senses_stamp_ns=stamp_ns, velocity=velocity))
