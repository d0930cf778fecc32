"""The bridge's process, between a bare client of Body and the stand-in driver."""

import asyncio
import io
import math
import os
import re
import signal
import socket
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from PIL import Image

from shadowhound.geometry import STILL, Velocity
from shadowhound.simulation.scene import Disc, Scene, Wall
from shadowhound.v1 import body_pb2
from tests.ros import wire
from tests.ros.peer import Peer, header, pose, uncertain
from tests.ros.rig import ON_LOOPBACK, holding, raw_video, running
from tests.ros.stand_ins import CX, CY, FX, FY, LOCKED, Go2Driver
from tests.stacks import children_of, is_running
from tests.waiting import eventually

pytestmark = pytest.mark.ros

HALL = Scene(walls=[Wall(points=[(-3, -3), (3, -3), (3, 3), (-3, 3)], closed=True)])
CIRCLING = Velocity(0.3, 0.0, 0.6)
PATIENT_END = {"rpc": {"shutdown_grace_s": 10}}


def ids(go2):
    return [api_id for _, api_id, _ in go2.requests]


async def circle(holder, go2):
    holder.velocity = CIRCLING
    await eventually(lambda: go2.moves and go2.moves[-1][1] == CIRCLING and go2.engine.velocity.vx > 0.1)


async def test_every_kind_of_stop_gets_past_a_driver_that_drops_zeros(tmp_path):
    with Go2Driver(HALL, mode=LOCKED) as go2:
        async with running(tmp_path, "bridge") as stack, holding(stack, go2) as holder:
            assert not go2.twists
            await circle(holder, go2)
            assert ids(go2)[0] == 1002

            for velocity in (STILL, Velocity(math.nan, 0, 0), Velocity(0, math.inf, 0)):
                go2.requests.clear()
                holder.velocity = velocity
                await eventually(lambda: go2.moves[-1][1] == STILL and 1003 in ids(go2))
                await circle(holder, go2)

            holder.answering = False
            await eventually(lambda: go2.moves[-1][1] == STILL and holder.newest.expired)
            holder.velocity, holder.answering = STILL, True
            await asyncio.sleep(0.2)
            await circle(holder, go2)

            bridge = stack.processes["bridge"]
            bridge.send_signal(signal.SIGINT)
            await eventually(lambda: bridge.poll() is not None)
            assert bridge.returncode == 0
            assert [move for _, move in go2.moves[-3:]] == [STILL] * 3
    assert {twist for _, twist in go2.twists} == {CIRCLING, (0.001, 0, 0)}


async def test_letting_go_of_the_gamepads_sticks_sends_the_stop_that_the_driver_would_drop(tmp_path):
    with Go2Driver(HALL) as go2, Peer() as gamepad:
        sticks, zero = gamepad.writer("cmd_vel_joy", wire.Twist), wire.Vector3(0, 0, 0)
        async with running(tmp_path, "bridge") as stack, holding(stack, go2):
            await eventually(go2.request_reader.get_matched_publications)

            def push_and_let_go():  # again and again, since the bridge may not be listening yet
                sticks.write(wire.Twist(zero, wire.Vector3(0, 0, 0.5)))
                sticks.write(wire.Twist(zero, zero))
                return ids(go2)

            assert set(await eventually(push_and_let_go)) == {1003}
            assert not go2.twists


async def test_a_killed_bridge_leaves_the_robot_walking_until_its_move_expires(tmp_path):
    with Go2Driver(HALL) as go2:
        async with running(tmp_path, "bridge") as stack, holding(stack, go2) as holder:
            await circle(holder, go2)
            stack.processes["bridge"].kill()
            await eventually(lambda: go2.engine.velocity.vx < 0.1)
            sent_at, last = go2.moves[-1]
            assert last == CIRCLING
            assert time.monotonic() - sent_at > 1


async def test_requests_carry_the_firmwares_ids_and_only_allowed_dangers_are_sent(tmp_path):
    settings = {"go2_firmware": "1.1.7", "allow_behaviours": "back_flip"}
    with Go2Driver(HALL) as go2:
        async with running(tmp_path, "bridge", **settings) as stack, holding(stack, go2) as holder:
            await eventually(go2.request_reader.get_matched_publications)
            for behaviour in [
                ("damp",),
                ("wiggle_hips",),
                ("speed_level", 9),
                ("back_flip",),
                ("economic_gait", 1),
            ]:
                holder.perform(*behaviour)
            await eventually(lambda: 1063 in ids(go2))
            assert [request[1:] for request in go2.requests] == [(2043, ""), (1063, '{"data": true}')]
            assert "dangerous" in holder.newest.description.withheld["damp"]


async def test_silent_and_doubled_topics_are_named_and_the_battery_is_unknown_until_published(tmp_path):
    with Go2Driver(HALL) as go2:
        async with running(tmp_path, "bridge") as stack, holding(stack, go2) as holder:
            await eventually(lambda: not holder.newest.state.problems)
            assert not holder.newest.state.HasField("battery")
            with Peer() as other:
                writers = [
                    other.writer("odom", wire.Odometry),
                    other.writer("cmd_vel", wire.Twist),
                    other.writer("joy", wire.Joy),
                ]
                battery = other.writer("battery", wire.BatteryState)
                go2.lidar_works = False
                expected = [
                    "/point_cloud2 is silent",
                    "/odom has 2 publishers",
                    "/cmd_vel has another publisher, such as Nav2, which the guard cannot stop",
                    "/joy is silent, so the gamepad cannot stop the robot",
                ]
                await eventually(lambda: holder.newest.state.problems == expected)
                del writers

                def reports(percentage):
                    battery.write(
                        wire.BatteryState(header(""), [0] * 6, percentage, bytes(3), True, [], [], "", "")
                    )
                    return holder.newest.state.HasField("battery")

                await eventually(lambda: reports(0.4))
                assert holder.newest.state.battery == 0.4
                await eventually(lambda: not reports(math.nan))


async def test_video_is_read_by_another_process_and_boxes_are_placed_in_odom(tmp_path):
    post = Disc(at=(1.0, 2.0), radius=0.15)
    with (
        Go2Driver(HALL.model_copy(update={"start": (1, 0, math.pi / 2), "discs": (post,)})) as go2,
        Peer() as detector,
    ):
        go2.picture = np.full((90, 160, 3), (255, 0, 0), np.uint8)
        async with running(tmp_path, "bridge") as stack, holding(stack, go2) as holder:
            camera = holder.stub.Camera(body_pb2.CameraRequest())
            frame = await camera.read()
            picture = Image.open(io.BytesIO(frame.jpeg))
            assert picture.size == (160, 90)
            assert picture.getpixel((9, 9)) == pytest.approx((0, 0, 255), abs=3)
            assert (frame.lens.fx, frame.lens.distortion[0]) == pytest.approx((FX / 8, -0.3546))
            assert (frame.mounting.forward, frame.mounting.height) == pytest.approx((0.33, 0.36), abs=0.01)
            assert (frame.pose.x, frame.pose.yaw) == pytest.approx((1, math.pi / 2))
            assert min(frame.scan.ranges) == pytest.approx(1.85, abs=0.05)

            assert not holder.newest.description.detection_fov
            boxes, ahead = detector.writer("detected_objects", wire.Detection2DArray), 2 - 0.33 - post.radius
            bottom = CY + FY * 0.36 / ahead
            box = wire.BoundingBox2D(CX, bottom - 200, 0, FX * 0.3 / (ahead + post.radius), 400)
            result = wire.Hypothesis("potted plant", 0.9, uncertain(pose(0, 0, 0, 0)))

            def detected():
                boxes.write(
                    wire.Detection2DArray(
                        header("front_camera"), [wire.Detection2D(header(""), [result], box, "")]
                    )
                )
                return holder.newest.description.detection_fov and holder.newest.sighting.detections

            (seen,) = await eventually(detected)
            assert (seen.label, seen.confidence) == ("potted plant", pytest.approx(0.9))
            assert (seen.position.x, seen.position.y) == pytest.approx(post.at, abs=0.1)

            # A stalled reader and a hung camera process hold up neither senses nor commands.
            (child,) = children_of(stack.processes["bridge"].pid)
            os.kill(child, signal.SIGSTOP)
            await circle(holder, go2)
            await eventually(lambda: holder.newest.odometry.pose.yaw > 1.8)
            holder.velocity = STILL
            while frame.pose.yaw < 1.8:  # from the process that replaces it
                frame = await camera.read()
            assert not is_running(child)


async def test_raw_720p_arrives_with_our_fast_dds_profile_and_no_shared_memory_is_left_behind(tmp_path):
    with Go2Driver(HALL) as go2:
        async with (
            running(tmp_path, "bridge", budgets=PATIENT_END) as stack,
            holding(stack, go2) as holder,
            raw_video(stack),
        ):
            frame = await holder.stub.Camera(body_pb2.CameraRequest()).read()
            (camera,) = psutil.Process(stack.processes["bridge"].pid).children()
            mapped = [Path(region.path) for region in camera.memory_maps()]
    assert Image.open(io.BytesIO(frame.jpeg)).size == (1280, 720)
    segments = [path for path in mapped if re.fullmatch("fastrtps_[0-9a-f]+", path.name)]
    assert segments
    assert not any(map(Path.exists, segments))


async def test_a_simulators_profile_passes_on_no_odometry_from_a_robot(tmp_path):
    with Go2Driver(HALL) as go2:
        async with (
            running(tmp_path, "bridge", robot="gazebo") as stack,
            holding(stack, go2, wait=False) as holder,
        ):
            await eventually(
                lambda: any(
                    "/odom cannot be used: there is no /clock" in p for p in holder.newest.state.problems
                )
            )
            assert not holder.newest.HasField("odometry")


@pytest.mark.parametrize(
    ("settings", "heeded"),
    [({}, True), ({"ros_network": True}, False), ({"ros_network": True, "ros_missions": True}, True)],
)
async def test_mission_commands_are_heeded_by_default_only_while_dds_listens_on_loopback(
    tmp_path, settings, heeded
):
    # The user's own DDS configuration holds once the network is allowed; this one keeps the test off it.
    with Go2Driver(HALL) as go2:
        commands = go2.writer("mission_command", wire.String)
        async with (
            running(tmp_path, "bridge", **settings, **(ON_LOOPBACK if settings else {})) as stack,
            holding(stack, go2),
        ):
            if heeded:
                await eventually(commands.get_matched_subscriptions)
            else:
                await asyncio.sleep(0.5)
                assert not commands.get_matched_subscriptions()
            assert udp_addresses(stack.processes["bridge"].pid) == {"127.0.0.1"}


def udp_addresses(pid):
    sockets = {link.readlink().name for link in Path(f"/proc/{pid}/fd").iterdir()}
    rows = [line.split() for line in Path(f"/proc/{pid}/net/udp").read_text().splitlines()[1:]]
    return {
        socket.inet_ntoa(bytes.fromhex(row[1][:8])[::-1]) for row in rows if f"socket:[{row[9]}]" in sockets
    }
