"""Skills that look, on the legged robot's own pixels."""

import asyncio
import io
import math
from contextlib import ExitStack, closing

import pytest
from msgspec.structs import replace
from PIL import Image

from shadowhound.budgets import load_budgets
from shadowhound.perception.eyes import NoVerdict
from shadowhound.perception.perceiver import Perceiver
from shadowhound.perception.views import Trouble
from shadowhound.simulation.lockstep import Simulation
from shadowhound.simulation.physics.engine import MujocoEngine
from tests.perception.pictures import Held, SlowColours, room, thing

BALL = thing("red ball", 1.7, 0.3)


@pytest.fixture
def legged():
    with ExitStack() as stack:
        yield lambda *things, **options: stack.enter_context(
            closing(Simulation(MujocoEngine(room(*things)), **options))
        )


def logged(robot, kind):
    return [record for record in robot.records if record.HasField(kind)]


def test_it_says_what_is_in_view_and_what_is_not(legged):
    robot = legged(thing("blue ball", 2, 1), thing("red box", 2.5, 0), thing("red ball", -2, 0))
    assert robot.skill("perception.describe").message == (
        "In view: blue ball 2.2 m away, 27° left; red box 2.5 m ahead."
    )
    assert robot.skill("perception.detect", target="red ball").message == "No red ball is in view."
    seen = {each.label for record in logged(robot, "glimpse") for each in record.glimpse.detections}
    assert seen == {"blue ball", "red box"}


def test_a_snapshot_is_saved_and_logged(legged, tmp_path):
    robot = legged(BALL)
    robot.world.eyes.album = tmp_path / "album"
    assert robot.skill("perception.snapshot").success
    (saved,) = (tmp_path / "album").iterdir()
    assert saved.read_bytes() == logged(robot, "note")[-1].image_jpeg
    assert Image.open(saved).size == (480, 270)


@pytest.mark.parametrize("skill", ["nav.find", "nav.follow", "perception.detect"])
def test_what_no_detector_can_see_is_refused_at_once(legged, skill):
    result = legged().skill(skill, target="cat")
    assert (result.reason, result.distance_traveled) == ("unavailable", 0)
    assert result.duration_seconds < 0.1
    assert "pip install '.[perception]'" in result.message


def test_a_ball_that_was_seen_is_gone_back_to_with_no_search(legged):
    robot = legged(thing("red ball", 2.2, 0))
    assert robot.do("turn left 90 degrees").success
    result = robot.do("go back to the ball")
    assert [step.call.skill for step in result.steps] == ["nav.goto"]
    assert result.success
    assert result.distance_traveled < 1.5
    assert math.dist(robot.engine.pose.position, (2.2, 0)) == pytest.approx(1.15, abs=0.25)


def test_a_slow_detector_alone_finds_the_ball(legged):
    robot = legged(
        thing("red ball", 2.5, 0.5), perceiver=Perceiver([SlowColours()], load_budgets().perception)
    )
    assert robot.do("find the red ball").success
    assert math.dist(robot.engine.pose.position, (2.5, 0.5)) < 1.4


def test_a_detector_that_never_finishes_loading_is_waited_for_aloud_and_then_blamed(legged):
    budgets = load_budgets()
    budgets = replace(budgets, perception=replace(budgets.perception, look_timeout_s=1))
    robot = legged(budgets=budgets, perceiver=Perceiver([SlowColours()], budgets.perception, submit=Held()))
    result = robot.skill("perception.describe")
    assert result.message == "The robot cannot see: its detectors have not finished with a frame in 1 s."
    assert "Waiting for the detector to load." in [record.note.message for record in logged(robot, "note")]


def test_a_robot_that_goes_blind_says_so_and_does_not_report_an_empty_room(legged):
    robot = legged()
    robot.after(1, lambda: setattr(robot.engine, "photograph", lambda: None))
    result = robot.do("find the red ball")
    assert result.reason == "camera_lost"
    assert result.duration_seconds < 4


def test_a_candidate_that_the_verifier_denies_is_passed_over(legged):
    robot, crops = legged(BALL, thing("red ball", 2.3, -0.9)), []

    async def second_time(jpeg, target):
        crops.append(Image.open(io.BytesIO(jpeg)))
        return len(crops) == 2, "stand-in"

    robot.world.eyes.verifier = second_time
    result = robot.do("find the red ball")
    assert result.steps[0].result.data["y"] == pytest.approx(-0.9, abs=0.15)
    assert [record.verification.confirmed for record in logged(robot, "verification")] == [False, True]
    for crop in crops:
        red, green, _ = crop.getpixel((crop.width // 2, crop.height // 2))
        assert red > 2 * green
        assert crop.width < 200
    assert len(robot.world.objects.believed()) == 2  # the denial held for that search alone


def test_one_bad_frame_does_not_blind_the_robot(legged):
    robot = legged(BALL)
    for moment in range(1, 100):
        robot.after(moment / 20, lambda: robot.world.perceive(Trouble("a frame is no JPEG", passing=True)))
    assert robot.do("find the red ball").success


async def hung(jpeg, target):
    await asyncio.sleep(3600)


async def away(jpeg, target):
    raise NoVerdict("no cortex is up")


@pytest.mark.parametrize(("verifier", "why"), [(hung, "no verdict in 1 s"), (away, "no cortex is up")])
def test_with_no_verdict_the_detector_is_believed_and_the_log_says_why(legged, verifier, why):
    budgets = load_budgets()
    quick = replace(budgets.perception, verify_deadline_s=1)
    robot = legged(BALL, budgets=replace(budgets, perception=quick))
    robot.world.eyes.verifier = verifier
    assert robot.do("find the red ball").success
    (record,) = logged(robot, "verification")
    assert record.verification.problem == why
    assert not record.verification.HasField("confirmed")
