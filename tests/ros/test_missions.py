"""Whole missions, through real brainstem and bridge processes."""

import asyncio
import contextlib
import math

import pytest

from shadowhound.client import Refused
from shadowhound.geometry import STILL, Pose
from shadowhound.settings import load_settings
from shadowhound.simulation.planar import PlanarEngine
from shadowhound.simulation.scene import Box, Scene, Wall
from shadowhound.v1 import body_pb2, common_pb2
from shadowhound_avatar.service import hosting
from shadowhound_avatar.settings import AvatarSettings
from tests.ros import wire
from tests.ros.peer import Peer, header, pose, taken, uncertain
from tests.ros.rig import ready, running
from tests.ros.stand_ins import LYING, Gazebo, Go2Driver, Isaac
from tests.waiting import eventually, status_when

pytestmark = pytest.mark.ros

WALLS = [Wall(points=[(-2, -2), (4, -2), (4, 2), (-2, 2)], closed=True)]
HALL = Scene(walls=WALLS)
# The box is below the driver's own `scan`.
LOW_BOX = Scene(walls=WALLS, boxes=[Box(at=(1.7, 0), size=(0.3, 0.4), height=0.2)])


@contextlib.asynccontextmanager
async def over_avatar(folder):
    engine = PlanarEngine(LOW_BOX)
    async with running(folder, robot="mock") as stack:
        given = {"listen": stack.address("avatar"), "budgets_file": stack.settings.budgets_file}
        async with hosting(engine, load_settings(AvatarSettings, **given)), stack.client() as client:
            stack.start("brainstem")
            await stack.ready()
            await status_when(client, lambda status: status.ready)
            yield client, engine, common_pb2.DOMAIN_SIM


@contextlib.asynccontextmanager
async def over_bridge(folder):
    with Go2Driver(LOW_BOX) as go2:
        async with running(folder, "brainstem", "bridge") as stack, stack.client() as client:
            await ready(client, go2)
            yield client, go2.engine, common_pb2.DOMAIN_REAL


async def done(client, text):
    result = await client.do(text)
    assert result.success, f"{text}: {result.message}"


@pytest.mark.parametrize("body", [over_avatar, over_bridge])
async def test_the_same_missions_succeed_on_either_body(tmp_path, body):
    async with body(tmp_path) as (client, truth, domain):
        assert (await client.status()).body.domain == domain
        await done(client, "sit")
        assert (await client.status()).body.state.posture == body_pb2.POSTURE_SITTING
        await done(client, "wave")
        await done(client, "walk forward half a metre")
        assert truth.pose == pytest.approx((0.5, 0, 0), abs=0.12)
        assert (await client.skill("body.dance")).reason == "no_room"
        await done(client, "lie down")
        await done(client, "go to (2.8, 0)")
        assert truth.pose.position == pytest.approx((2.8, 0), abs=0.25)
        heading = truth.pose.yaw
        await done(client, "turn left 90 degrees")
        assert math.remainder(truth.pose.yaw - heading, math.tau) == pytest.approx(math.pi / 2, abs=0.12)

        walk = asyncio.create_task(client.do("turn right 360 degrees"))
        await eventually(lambda: truth.velocity.wz < -0.3)
        assert (await client.stop()).stopped
        assert (await walk).reason == "stopped"
        await eventually(lambda: abs(truth.velocity.wz) < 0.05)
        assert (await client.skill("body.back_flip")).reason == "unavailable"
        assert truth.contacts == 0


@pytest.mark.parametrize(
    ("kind", "robot", "settings"), [(Isaac, "isaac", {}), (Gazebo, "gazebo", {"ros_stamped": True})]
)
async def test_a_simulator_is_driven_by_its_profile_and_tagged_sim(tmp_path, kind, robot, settings):
    scene = Scene(walls=WALLS, boxes=[Box(at=(1.6, 0), size=(0.4, 3.9))])
    with kind(scene) as simulator:
        async with (
            running(tmp_path, "brainstem", "bridge", robot=robot, **settings) as stack,
            stack.client() as client,
        ):
            assert (await ready(client, simulator)).body.domain == common_pb2.DOMAIN_SIM
            await client.skill("nav.move", x=0.6, duration=3)
            assert simulator.engine.contacts == 0
            assert simulator.engine.pose.x > 0.6  # it saw the box where it is, by the lidar's mounting
            assert simulator.twists[-1][1] == STILL
            assert "no topic for sport requests" in (await client.skill("body.sit")).message


async def test_a_driver_that_ignores_requests_still_walks_and_stops_and_a_lost_link_ends_the_mission(
    tmp_path,
):
    with Go2Driver(HALL, heeds_requests=False) as go2:
        async with running(tmp_path, "brainstem", "bridge") as stack, stack.client() as client:
            await ready(client, go2)
            assert (await client.do("sit")).reason == "unconfirmed"
            await done(client, "walk forward 30 cm")
            assert go2.engine.pose.x == pytest.approx(0.3, abs=0.12)

            walk = asyncio.create_task(client.do("walk forward 3 m"))
            await eventually(lambda: go2.engine.velocity.vx > 0.2)
            go2.linked = False
            assert (await walk).reason in ("stale_odometry", "stale_scan")
            await status_when(client, lambda status: "/odom is silent" in status.body.state.problems)
            go2.moves.clear()
            go2.linked = True
            await status_when(client, lambda status: status.ready)
            assert all(move == STILL for _, move in go2.moves)


async def test_the_gamepad_latches_the_stop_and_the_mission_topics_carry_orders(tmp_path):
    with Go2Driver(HALL, mode=LYING) as go2, Peer() as operator:
        joy, commands = operator.writer("joy", wire.Joy), operator.writer("mission_command", wire.String)
        statuses, heard = operator.reader("mission_status", wire.String), []

        def has_heard(count):
            heard.extend(message.data for message in taken(statuses))
            return len(heard) >= count

        async with running(tmp_path, "brainstem", "bridge") as stack, stack.client() as client:
            await ready(client, go2)
            await eventually(
                lambda: commands.get_matched_subscriptions() and statuses.get_matched_publications()
            )
            commands.write(wire.String("stand up"))
            await eventually(lambda: has_heard(2))
            commands.write(wire.String("walk forward 3 m"))
            await eventually(lambda: go2.engine.velocity.vx > 0.2)
            joy.write(wire.Joy(header("joy"), [], [0, 0, 1]))
            await eventually(lambda: has_heard(4))
            assert heard == [
                "EXECUTING: stand up",
                "COMPLETED: stand up | Result: Standing.",
                "EXECUTING: walk forward 3 m",
                "FAILED: walk forward 3 m | Error: The emergency stop was latched.",
            ]
            joy.write(wire.Joy(header("joy"), [], [0, 0, 1]))
            with pytest.raises(Refused, match="button is still down"):
                await client.release()
            joy.write(wire.Joy(header("joy"), [], [0, 0, 0]))
            await status_when(client, lambda status: not status.body.state.stop_button)
            assert (await client.do("sit")).reason == "emergency_stop"
            assert (tmp_path / "EMERGENCY_STOP").exists()
            assert go2.moves[-1][1] == STILL
            await client.release()
            await done(client, "sit")


async def test_a_patrol_ordered_over_ros_ends_once_nobody_listens_to_its_status(tmp_path):
    budgets = {"mission": {"unattended_timeout_s": 1}}
    with Go2Driver(HALL) as go2:
        commands = go2.writer("mission_command", wire.String)
        async with (
            running(tmp_path, "brainstem", "bridge", budgets=budgets) as stack,
            stack.client() as client,
        ):
            await ready(client, go2)
            await done(client, "mark this place as the dock")
            with Peer() as operator:
                statuses = operator.reader("mission_status", wire.String)
                await eventually(
                    lambda: commands.get_matched_subscriptions() and statuses.get_matched_publications()
                )
                commands.write(wire.String("patrol"))
                await status_when(client, lambda status: status.mission_id)
                await asyncio.sleep(2)
                assert (await client.status()).mission_text == "patrol"
            await status_when(client, lambda status: not status.mission_id)
            assert "nobody listens" in stack.log_file("bridge").read_text()


async def test_places_outlast_the_bridge_and_outlast_the_robot_only_with_slam(tmp_path):
    async def where_is_the_dock():
        return await client.skill("nav.goto", place="dock")

    async with (
        running(tmp_path, "brainstem", "bridge", ros_map_name="home") as stack,
        stack.client() as client,
    ):
        with Go2Driver(HALL) as go2, Peer() as slam:
            poses = slam.writer("pose", wire.PoseWithCovarianceStamped)
            await ready(client, go2)
            assert (await client.skill("memory.mark_place", name="dock")).success
            stack.stop("bridge")
            stack.start("bridge")
            await stack.ready()
            await ready(client, go2)
            assert (await where_is_the_dock()).success

            def localized():
                poses.write(wire.PoseWithCovarianceStamped(header("map"), uncertain(pose(10, 10, 0, 0))))
                return "map home" in (tmp_path / "site.json").read_text()

            await eventually(localized)

        await status_when(
            client, lambda status: "/odom is silent: nothing publishes it" in status.body.state.problems
        )
        with Go2Driver(HALL.model_copy(update={"start": (-0.6, 0, 0)})) as go2, Peer() as slam:
            go2.origin = Pose(-0.6, 0, 0)  # it was switched on elsewhere
            poses = slam.writer("pose", wire.PoseWithCovarianceStamped)
            await ready(client, go2)
            assert (await where_is_the_dock()).reason == "odometry_reset"

            async def arrives():
                poses.write(
                    wire.PoseWithCovarianceStamped(
                        header("map"), uncertain(pose(10 + go2.engine.pose.x, 10, 0, 0))
                    )
                )
                return (await where_is_the_dock()).success

            await eventually(arrives)
            assert go2.engine.pose.position == pytest.approx((0, 0), abs=0.2)
