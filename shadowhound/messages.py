"""Conversions between the library's values and their protobuf messages."""

import math
from collections.abc import Iterable

import numpy as np
from msgspec.structs import asdict

from shadowhound.body.behaviour import Behaviour
from shadowhound.geometry import Point, Pose, Velocity
from shadowhound.senses import (
    BodyState,
    Detection,
    Frame,
    Lens,
    MapPose,
    Mounting,
    Odometry,
    Posture,
    Scan,
    Senses,
    Sighting,
)
from shadowhound.v1 import body_pb2, common_pb2

NS_PER_S = 1_000_000_000


def to_ns(seconds: float) -> int:
    return round(seconds * NS_PER_S)


def point_message(point: Point) -> common_pb2.Point:
    return common_pb2.Point(x=point.x, y=point.y)


def pose_message(pose: Pose) -> common_pb2.Pose:
    return common_pb2.Pose(x=pose.x, y=pose.y, yaw=pose.yaw)


def pose_from(message: common_pb2.Pose) -> Pose:
    return Pose(message.x, message.y, message.yaw)


def velocity_message(velocity: Velocity) -> common_pb2.Velocity:
    return common_pb2.Velocity(vx=velocity.vx, vy=velocity.vy, wz=velocity.wz)


def velocity_from(message: common_pb2.Velocity) -> Velocity:
    return Velocity(message.vx, message.vy, message.wz)


def detection_messages(detections: Iterable[Detection]) -> list[common_pb2.Detection]:
    return [
        common_pb2.Detection(label=d.label, position=point_message(d.position), confidence=d.confidence)
        for d in detections
    ]


def detections_from(messages: Iterable[common_pb2.Detection]) -> tuple[Detection, ...]:
    return tuple(Detection(m.label, Point(m.position.x, m.position.y), m.confidence) for m in messages)


def scan_message(scan: Scan) -> common_pb2.Scan:
    return common_pb2.Scan(
        stamp_ns=to_ns(scan.stamp),
        angle_min=scan.angle_min,
        angle_step=scan.angle_step,
        range_min=scan.range_min,
        range_max=scan.range_max,
        ranges=scan.ranges.tolist(),
    )


def scan_from(message: common_pb2.Scan, clock_offset: float = 0.0) -> Scan:
    return Scan(
        stamp=message.stamp_ns / NS_PER_S + clock_offset,
        ranges=np.array(message.ranges, np.float32),
        angle_min=message.angle_min,
        angle_step=message.angle_step,
        range_min=message.range_min,
        range_max=message.range_max or math.inf,
    )


def behaviour_message(behaviour: Behaviour) -> body_pb2.Behaviour:
    return body_pb2.Behaviour(name=behaviour.name, values=behaviour.values)


def behaviour_from(message: body_pb2.Behaviour) -> Behaviour:
    return Behaviour(message.name, tuple(message.values))


def state_message(state: BodyState) -> body_pb2.BodyState:
    return body_pb2.BodyState(**asdict(state))


def state_from(message: body_pb2.BodyState) -> BodyState:
    return BodyState(
        posture=Posture(message.posture),
        busy=message.busy,
        battery=message.battery if message.HasField("battery") else None,
        stop_button=message.stop_button,
        problems=tuple(message.problems),
        settings=dict(message.settings),
    )


def frame_message(frame: Frame) -> body_pb2.Frame:
    return body_pb2.Frame(
        stamp_ns=to_ns(frame.stamp),
        jpeg=frame.jpeg,
        lens=body_pb2.Lens(**asdict(frame.lens)),
        mounting=body_pb2.Mounting(**asdict(frame.mounting)),
        pose=pose_message(frame.pose),
        scan=scan_message(frame.scan) if frame.scan else None,
        scan_pose=pose_message(frame.scan_pose) if frame.scan_pose else None,
    )


def frame_from(message: body_pb2.Frame, clock_offset: float = 0.0) -> Frame:
    lens, mount = message.lens, message.mounting
    return Frame(
        stamp=message.stamp_ns / NS_PER_S + clock_offset,
        jpeg=message.jpeg,
        lens=Lens(lens.width, lens.height, lens.fx, lens.fy, lens.cx, lens.cy, tuple(lens.distortion)),
        mounting=Mounting(mount.forward, mount.left, mount.height, mount.roll, mount.pitch, mount.yaw),
        pose=pose_from(message.pose),
        scan=scan_from(message.scan, clock_offset) if message.HasField("scan") else None,
        scan_pose=pose_from(message.scan_pose) if message.HasField("scan_pose") else None,
    )


def senses_message(senses: Senses, now: float) -> body_pb2.Senses:
    message = body_pb2.Senses(stamp_ns=to_ns(now), contact=senses.contact)
    if senses.odometry:
        message.odometry.stamp_ns = to_ns(senses.odometry.stamp)
        message.odometry.pose.CopyFrom(pose_message(senses.odometry.pose))
    if senses.scan:
        message.scan.CopyFrom(scan_message(senses.scan))
    if senses.sighting:
        message.sighting.stamp_ns = to_ns(senses.sighting.stamp)
        message.sighting.detections.extend(detection_messages(senses.sighting.detections))
    if senses.state:
        message.state.CopyFrom(state_message(senses.state))
    if senses.map_pose:
        message.map_pose.stamp_ns = to_ns(senses.map_pose.stamp)
        message.map_pose.in_map.CopyFrom(pose_message(senses.map_pose.in_map))
        message.map_pose.in_odom.CopyFrom(pose_message(senses.map_pose.in_odom))
        message.map_pose.map = senses.map_pose.map
    return message


def senses_from(message: body_pb2.Senses, clock_offset: float) -> Senses:
    """`clock_offset` is added to each stamp, to move it from the body's clock to the reader's."""
    odometry = scan = sighting = map_pose = None
    if message.HasField("odometry"):
        stamp = message.odometry.stamp_ns / NS_PER_S + clock_offset
        odometry = Odometry(stamp, pose_from(message.odometry.pose))
    if message.HasField("scan"):
        scan = scan_from(message.scan, clock_offset)
    if message.HasField("sighting"):
        stamp = message.sighting.stamp_ns / NS_PER_S + clock_offset
        sighting = Sighting(stamp, detections_from(message.sighting.detections))
    if message.HasField("map_pose"):
        fix = message.map_pose
        stamp = fix.stamp_ns / NS_PER_S + clock_offset
        map_pose = MapPose(stamp, pose_from(fix.in_map), pose_from(fix.in_odom), fix.map)
    state = state_from(message.state) if message.HasField("state") else None
    return Senses(odometry, scan, sighting, message.contact, state, map_pose)
