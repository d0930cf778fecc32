"""The brainstem's state as a Status message."""

from shadowhound.awareness.world import now
from shadowhound.messages import detection_messages, pose_message, state_message, velocity_message
from shadowhound.v1.brainstem_pb2 import BodyStatus, CortexStatus, LogStatus, LoopStatus, Status
from shadowhound_brainstem.brainstem import Brainstem
from shadowhound_brainstem.control.wire import Timing

NOT_ANCHORED = (
    "odometry was reset, so the keep-out zones are lost: put the robot on a marked place, "
    'facing as it did, and say "you are at PLACE"'
)


def status_of(brainstem: Brainstem, log: LogStatus) -> Status:
    body, mission, timing = _body_status(brainstem), brainstem.desk.current, brainstem.control.timing
    problems = _problems(brainstem, body)
    return Status(
        robot_id=brainstem.recorder.robot_id,
        session_id=brainstem.recorder.session_id,
        ready=not problems,
        problems=problems,
        emergency_stop=brainstem.control.latched,
        mission_id=mission.id if mission else "",
        mission_text=mission.text if mission else "",
        body=body,
        loop=_loop_status(timing) if timing else None,
        cortexes=[CortexStatus(address=cortex.name, up=cortex.up) for cortex in brainstem.cortexes],
        log=log,
        adapters=brainstem.adapters.status(),
    )


def _body_status(brainstem: Brainstem) -> BodyStatus:
    world = brainstem.world
    status = BodyStatus(address=brainstem.settings.body_address, command=velocity_message(brainstem.command))
    if world.body:
        status.connected, status.name, status.domain = True, world.body.name, world.body.domain
        status.state.CopyFrom(state_message(world.body_state))
        status.detections.extend(detection_messages(world.in_view()))
    if world.odometry:
        status.pose.CopyFrom(pose_message(world.odometry.pose))
        status.odometry_age = now() - world.odometry.stamp
    if world.scan:
        status.scan_age = now() - world.scan.stamp
    return status


def _problems(brainstem: Brainstem, body: BodyStatus) -> list[str]:
    budgets, world = brainstem.settings.budgets.control, brainstem.world
    problems = []
    if brainstem.control.problem:
        problems.append(brainstem.control.problem)
    elif not body.connected:
        problems.append(f"no body at {body.address}: {brainstem.body_problem}")
    else:
        if not body.HasField("odometry_age") or body.odometry_age > budgets.odometry_timeout_s:
            problems.append("no fresh odometry")
        if not body.HasField("scan_age") or body.scan_age > budgets.scan_timeout_s:
            problems.append("no fresh scan")
        if world.sites.site.keep_out and not world.sites.site.holds_in(world.epoch):
            problems.append(NOT_ANCHORED)
    if brainstem.control.latched:
        problems.append("the emergency stop is latched")
    return problems


def _loop_status(timing: Timing) -> LoopStatus:
    ordered = sorted(timing.lateness_ms)
    return LoopStatus(
        rate_hz=timing.rate_hz,
        lateness_p99_ms=ordered[int(0.99 * (len(ordered) - 1))],
        lateness_max_ms=ordered[-1],
        lateness_ms=timing.lateness_ms,
        ticks=timing.ticks,
        cpu_seconds=timing.cpu_seconds,
        real_time=timing.real_time,
    )
