"""Skills that name places and keep-out zones."""

from typing import Annotated

from msgspec.structs import replace
from pydantic import Field

from shadowhound.awareness.site import MAX_NAMES, Site, place_name
from shadowhound.geometry import Point, Pose
from shadowhound.skills.robot import Robot, SkillFailed
from shadowhound.skills.skill import Done, Name, Skill

Coordinate = Annotated[float, Field(ge=-10_000, le=10_000)]


def find_place(site: Site, spoken: str) -> Pose:
    if (pose := site.places.get(place_name(spoken))) is None:
        known = (
            f"The marked places are: {', '.join(sorted(site.places))}." if site.places else "None is marked."
        )
        raise SkillFailed("unknown_place", f"There is no place called '{spoken}'. {known}")
    return pose


async def _save(robot: Robot, site: Site) -> None:
    if len(site.places) + len(site.keep_out) > MAX_NAMES:
        raise SkillFailed("too_many_places", f"At most {MAX_NAMES} places and zones can be marked.")
    try:
        await robot.world.sites.save(site)
    except OSError as error:
        raise SkillFailed("not_saved", f"Places and zones could not be saved: {error.strerror}.") from None


class MarkPlace(Skill):
    """Give a name to where the robot stands."""

    skill = "memory.mark_place"

    name: Name

    async def run(self, robot: Robot) -> Done:
        pose, site, name = robot.pose, robot.site, place_name(self.name)
        await _save(robot, replace(site, epoch=robot.world.epoch, places=site.places | {name: pose}))
        return Done(f"Marked '{name}' at ({pose.x:.2f}, {pose.y:.2f}).", {"x": pose.x, "y": pose.y})


class KeepOut(Skill):
    """Mark a polygon that the robot must never enter, such as the top of the stairs."""

    skill = "memory.keep_out"
    for_models = False

    name: Name
    corners: list[tuple[Coordinate, Coordinate]] = Field(
        min_length=3, max_length=32, description="[[x, y], ...] in metres, in the frame that status shows"
    )

    async def run(self, robot: Robot) -> Done:
        pose, site, name = robot.pose, robot.site, place_name(self.name)
        zones = site.keep_out | {name: tuple(Point(*corner) for corner in self.corners)}
        await _save(robot, replace(site, epoch=robot.world.epoch, keep_out=zones))
        return Done(f"Keeping out of '{name}'. The robot is at ({pose.x:.2f}, {pose.y:.2f}).")


class Forget(Skill):
    """Remove a place or a keep-out zone."""

    skill = "memory.forget"
    for_models = False

    name: Name

    async def run(self, robot: Robot) -> Done:
        site, name = robot.world.sites.site, place_name(self.name)
        if name not in site.places and name not in site.keep_out:
            raise SkillFailed("unknown_place", f"There is no place or zone called '{name}'.")
        places = {other: pose for other, pose in site.places.items() if other != name}
        zones = {other: corners for other, corners in site.keep_out.items() if other != name}
        await _save(robot, replace(site, places=places, keep_out=zones))
        return Done(f"Forgot '{name}'.")


class Anchor(Skill):
    """After an odometry reset: the robot stands on this marked place, facing as it did then."""

    skill = "memory.anchor"
    for_models = False  # it moves every keep-out zone

    place: Name

    async def run(self, robot: Robot) -> Done:
        pose, site = robot.pose, robot.world.sites.site
        find_place(site, self.place)
        await _save(robot, site.anchored(place_name(self.place), pose, robot.world.epoch))
        return Done(f"Anchored at {place_name(self.place)!r}, and with it every place and keep-out zone.")
