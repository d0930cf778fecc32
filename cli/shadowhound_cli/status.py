"""`shadowhound status`."""

import asyncio
import math

import click

from shadowhound.client import Client
from shadowhound.v1.adapters_pb2 import AdapterStatus
from shadowhound.v1.body_pb2 import Posture
from shadowhound.v1.brainstem_pb2 import Status
from shadowhound.v1.common_pb2 import Domain
from shadowhound_cli.narrator import say
from shadowhound_cli.output import json_option, print_json, to_json


@click.command()
@json_option
def command(as_json: bool) -> None:
    """Show the robot, the mission and the services."""
    status = asyncio.run(_fetch())
    if as_json:
        del status.loop.lateness_ms[:]
        print_json(to_json(status))
    else:
        _show(status)


async def _fetch() -> Status:
    async with Client() as client:
        return await client.status()


def _show(status: Status) -> None:
    body, loop, log = status.body, status.loop, status.log
    say("robot", f"{status.robot_id} is {'ready' if status.ready else 'not ready'}", "bold")
    for problem in status.problems:
        say("problem", problem, "bold red")
    for problem in body.state.problems:
        say("warning", problem, "yellow")
    say("mission", f"{status.mission_text}  [{status.mission_id}]" if status.mission_id else "none")
    if body.connected:
        say(
            "body",
            f"{body.name} ({Domain.Name(body.domain).removeprefix('DOMAIN_').lower()}) at {body.address}",
        )
    if body.HasField("pose"):
        say(
            "pose",
            f"x {body.pose.x:.2f} m, y {body.pose.y:.2f} m, heading {math.degrees(body.pose.yaw):.0f}°",
        )
    if body.connected:
        posture = Posture.Name(body.state.posture).removeprefix("POSTURE_").lower()
        say("posture", posture if body.state.posture else "unknown")
        say("battery", f"{body.state.battery:.0%}" if body.state.HasField("battery") else "unknown")
    if body.detections:
        say("in view", ", ".join(detection.label for detection in body.detections))
    if loop.ticks:
        policy = "real-time" if loop.real_time else "ordinary"
        say("loop", f"{loop.rate_hz:.0f} Hz, {loop.lateness_p99_ms:.2f} ms late (p99), {policy} priority")
    for cortex in status.cortexes:
        say("cortex", f"{cortex.address} is {'up' if cortex.up else 'down'}")
    state = "connected" if log.connected else "away"
    say("logger", f"{state}, {log.pending} records waiting, {log.dropped} dropped. {log.problem}".strip())
    show_adapters(status.adapters)


def show_adapters(adapters: AdapterStatus) -> None:
    in_use = ", ".join(f"{kind} {name}" for kind, name in sorted(adapters.in_use.items()))
    say("adapters", f"version {adapters.active}: {in_use}" if adapters.active else "the shipped defaults")
    if adapters.HasField("staged"):
        say(
            "next",
            f"{f'version {adapters.staged}' if adapters.staged else 'the defaults'}, once the robot is idle",
        )
    if adapters.problem:
        say("warning", adapters.problem, "yellow")
    if adapters.HasField("last_night"):
        say("night", f"{adapters.last_night.night}: {adapters.last_night.summary}")
