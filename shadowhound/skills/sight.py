"""Skills that say what the robot sees, and what any skill needs in order to look."""

import asyncio
import math
from datetime import datetime
from typing import Any, NamedTuple

from shadowhound.awareness.objects import KnownObject, names
from shadowhound.awareness.world import IN_VIEW_S, now
from shadowhound.durable import write_durably
from shadowhound.geometry import Pose
from shadowhound.messages import detection_messages
from shadowhound.perception.eyes import NoVerdict
from shadowhound.perception.views import View
from shadowhound.senses import Detection
from shadowhound.skills.robot import Robot, SkillFailed
from shadowhound.skills.skill import Done, Name, Skill
from shadowhound.v1.body_pb2 import BodyDescription
from shadowhound.v1.trajectory_pb2 import Note, Record, Verification

SMALL_THING_M = 0.2  # a search goes near enough to everywhere to see something this wide
FARTHEST_SIGHT_M = 5.0


class SightedSkill(Skill):
    """A skill that is no use without detections."""

    @classmethod
    def blocked_reason(cls, body: BodyDescription) -> str:
        return "" if body.detection_fov > 0 or body.has_camera else f"the {body.name} body has no camera"


class Outlook(NamedTuple):
    """The wedge within which things are detected."""

    fov: float  # rad
    range: float  # m


def _body(robot: Robot) -> BodyDescription:
    if (body := robot.world.body) is None:
        raise SkillFailed("no_body", "The body is not connected.", fatal=True)
    return body


def _camera_lost(robot: Robot) -> SkillFailed:
    why = robot.world.eyes.trouble or "no frame has come through"
    return SkillFailed("camera_lost", f"The robot cannot see: {why}.", fatal=True)


def check_camera(robot: Robot) -> None:
    """Raises SkillFailed if the robot has gone blind, so that it does not report an empty room."""
    view, body = robot.world.eyes.view, _body(robot)
    stale = view is None or now() - view.stamp > robot.budgets.perception.frame_timeout_s
    if stale and body.has_camera and not body.detection_fov:
        raise _camera_lost(robot)


async def _view_after(robot: Robot, stamp: float, *, examined: bool) -> View:
    """Wait for a later frame and, if `examined`, for even the slowest detector to have finished one."""
    eyes, budgets = robot.world.eyes, robot.budgets.perception
    began = now()
    while now() < began + budgets.look_timeout_s:
        if (view := eyes.view) and view.stamp > stamp:
            done = view.examined
            if not examined or (done and done.stamp > stamp and done.wanted == eyes.wanted):
                return view
        starting = eyes.abilities is None and not eyes.trouble
        last, patience = (view.stamp, budgets.frame_timeout_s) if view else (began, budgets.first_frame_s)
        if not starting and now() > max(began, last) + patience:
            raise _camera_lost(robot)
        await asyncio.sleep(0.5 / budgets.rate_hz)
    why = f"its detectors have not finished with a frame in {budgets.look_timeout_s:g} s"
    raise SkillFailed("camera_lost", f"The robot cannot see: {eyes.trouble or why}.", fatal=True)


async def look(robot: Robot) -> None:
    """Wait until the objects known take in all that is in view from here."""
    began = now()
    if not _body(robot).detection_fov:
        await _view_after(robot, began, examined=True)
    await asyncio.sleep(began + IN_VIEW_S - now())


async def focus(robot: Robot, target: str | None) -> Outlook:
    """Have the detectors look for a target, or refuse one that none of them can see."""
    body, eyes = _body(robot), robot.world.eyes
    if body.detection_fov or not body.has_camera:  # the body has a detector of its own, or is blind
        eyes.look_for(*filter(None, [target]))
        return Outlook(body.detection_fov, body.detection_range)
    if eyes.abilities is None:
        await _view_after(robot, -math.inf, examined=False)
    assert eyes.abilities
    if target and (why := eyes.abilities.cannot_see(target)):
        raise SkillFailed("unavailable", why)
    eyes.look_for(*filter(None, [target]))
    if eyes.abilities.slow and not (eyes.view and eyes.view.examined):
        robot.report("Waiting for the detector to load.")
    view = await _view_after(robot, now() - IN_VIEW_S, examined=True)
    reach = SMALL_THING_M / (2 * math.tan(view.fov / 2) * eyes.abilities.smallest)
    return Outlook(view.fov, min(reach, FARTHEST_SIGHT_M))


async def verified(robot: Robot, known: KnownObject, target: str) -> bool:
    """False if a vision-language model says it is not that.

    The detector is believed if verification is off, or gives no verdict in time.
    """
    eyes, deadline = robot.world.eyes, robot.budgets.perception.verify_deadline_s
    if eyes.verifier is None:
        return True
    began, crop = now(), b""
    (candidate,) = detection_messages([known.detection])
    verification = Verification(candidate=candidate, target=target)
    try:
        crop = await _crop(robot, known)
        verdict = await asyncio.wait_for(eyes.verifier(crop, target), deadline)
        verification.confirmed, verification.model = verdict
    except NoVerdict as error:
        verification.problem = str(error)
    except asyncio.TimeoutError:
        verification.problem = f"no verdict in {deadline:g} s"
    verification.duration_seconds = now() - began
    robot.record(Record(verification=verification, image_jpeg=crop))
    rejected = not (verification.confirmed or verification.problem)
    if rejected:
        robot.report(f"On a closer look, that is no {target}.")
    elif verification.problem:
        robot.report(f"The {known.label} could not be verified: {verification.problem}.")
    return not rejected


async def _crop(robot: Robot, known: KnownObject) -> bytes:
    from shadowhound.perception.detector import crop_jpeg  # only verification needs Pillow here

    give_up_at = now() + robot.budgets.perception.frame_timeout_s
    while now() < give_up_at:
        if view := robot.world.eyes.view:
            alike = [s for s in view.seen if s.detection.label == known.label]
            alike.sort(key=lambda seen: math.dist(seen.detection.position, known.position))
            if alike and known.could_be(alike[0].detection, view.stamp):
                return crop_jpeg(view.jpeg, alike[0].box)
        await asyncio.sleep(1 / robot.budgets.perception.rate_hz)
    raise NoVerdict("it is not in the picture")


def whereabouts(pose: Pose, seen: Detection) -> str:
    degrees = round(math.degrees(pose.bearing(seen.position)))
    side = "ahead" if abs(degrees) < 10 else f"away, {abs(degrees)}° {'left' if degrees > 0 else 'right'}"
    return f"{math.dist(pose.position, seen.position):.1f} m {side}"


def as_data(seen: Detection) -> dict[str, Any]:
    x, y = seen.position
    return {"label": seen.label, "x": round(x, 2), "y": round(y, 2), "confidence": round(seen.confidence, 2)}


async def _list_in_view(robot: Robot, target: str | None) -> Done:
    began = now()
    await focus(robot, target)
    await look(robot)
    pose, since = robot.pose, max(began, now() - 2 * IN_VIEW_S)
    seen = [k.detection for k in robot.world.objects.believed(since) if not target or names(target, k.label)]
    seen.sort(key=lambda detection: math.dist(pose.position, detection.position))
    listed = "; ".join(f"{d.label} {whereabouts(pose, d)}" for d in seen)
    message = f"In view: {listed}." if seen else f"No {target or 'known object'} is in view."
    return Done(message, {"objects": [as_data(detection) for detection in seen]})


class Detect(SightedSkill):
    """Check whether an object is in view, without moving."""

    skill = "perception.detect"

    target: Name | None = None

    async def run(self, robot: Robot) -> Done:
        return await _list_in_view(robot, self.target)


class Describe(SightedSkill):
    """List everything in view, without moving."""

    skill = "perception.describe"

    async def run(self, robot: Robot) -> Done:
        return await _list_in_view(robot, None)


class Snapshot(Skill):
    """Take a photograph."""

    skill = "perception.snapshot"

    @classmethod
    def blocked_reason(cls, body: BodyDescription) -> str:
        return "" if body.has_camera else f"the {body.name} body sends no pictures"

    async def run(self, robot: Robot) -> Done:
        _body(robot)
        view = await _view_after(robot, now(), examined=False)
        robot.record(Record(note=Note(name="snapshot"), image_jpeg=view.jpeg))
        data: dict[str, Any] = {"objects": [as_data(seen.detection) for seen in view.seen]}
        if (album := robot.world.eyes.album) is None:
            return Done("Took a photograph; it is in the log.", data)
        path = album / f"{datetime.now():%Y%m%d_%H%M%S_%f}.jpg"
        try:
            await asyncio.to_thread(write_durably, path, view.jpeg)
        except OSError as error:
            raise SkillFailed(
                "not_saved", f"The photograph is only in the log: {path}: {error.strerror}."
            ) from None
        return Done(f"Took a photograph: {path}", data | {"path": str(path)})
