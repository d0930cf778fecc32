"""OWL-ViT, SigLIP and SmolVLM themselves."""

import asyncio
import json
import math
from contextlib import closing

import pytest
import skimage.data
from msgspec.structs import replace
from PIL import Image

from shadowhound.budgets import load_budgets
from shadowhound.perception.box import Box
from shadowhound.perception.colour import ColourDetector
from shadowhound.perception.detector import Picture, crop_jpeg
from shadowhound.perception.perceiver import Perceiver
from shadowhound.perception.settings import PerceptionSettings
from shadowhound.settings import load_settings
from shadowhound.simulation.lockstep import Simulation
from shadowhound.simulation.physics.engine import MujocoEngine
from shadowhound.simulation.scene import Person
from shadowhound.trajectory import Log
from shadowhound.v1.vision_pb2 import VerifyRequest
from shadowhound.v1.vision_pb2_grpc import VisionStub
from tests.cortex.helpers import cortex_channel
from tests.perception.pictures import PATIENT_EYES, frame_of, legged_stack, room, thing
from tests.stacks import run

pytestmark = [pytest.mark.models, pytest.mark.timeout(900)]

SMOLVLM = "HuggingFaceTB/SmolVLM-256M-Instruct"


@pytest.fixture(scope="module")
def owl():
    (detector,) = load_settings(PerceptionSettings, None, detectors="owlvit").models().open_detectors()
    return detector


@pytest.mark.parametrize(
    ("photograph", "there", "where", "absent"),
    [
        ("astronaut", "person", Box(0.04, 0.03, 0.72, 1), "cat"),
        ("chelsea", "cat", Box(0, 0, 0.92, 1), "person"),
        ("coffee", "cup", Box(0.28, 0.04, 0.69, 0.76), "red ball"),
    ],
)
def test_owlvit_sees_what_is_in_a_real_photograph(owl, photograph, there, where, absent):
    spotted = owl.detect(Picture(Image.fromarray(getattr(skimage.data, photograph)())), [there, absent])
    assert max(each.box.overlap(where) for each in spotted if each.label == there) > 0.5
    assert absent not in [each.label for each in spotted]


def test_owlvit_tells_the_red_ball_from_its_decoys(owl):
    frame = frame_of(thing("orange ball", 2, 0.8), thing("red ball", 2, 0), thing("red box", 2, -0.8))
    (ball,) = [each for each in owl.detect(Picture.of(frame), ["the red ball"]) if each.label == "red ball"]
    assert ball.box.left < 0.5 < ball.box.right


def test_the_legged_robot_follows_a_person_from_pixels(owl):
    engine = MujocoEngine(room(people=[Person(waypoints=[(2.5, 0), (4.5, 1)], speed=0.4, start_time=1.5)]))
    keyframes = replace(load_budgets().perception, keyframe_s=2)
    with closing(Simulation(engine, perceiver=Perceiver([owl], keyframes))) as robot:
        robot.after(13, lambda: robot.desk.stop("stopped", "Stopped."))
        assert robot.do("follow me").reason == "stopped"
    assert math.dist(engine.pose.position, engine.people[0]) == pytest.approx(1.5, abs=0.4)
    assert not engine.contacts


async def test_smolvlm_confirms_the_red_ball_and_denies_its_decoys():
    frame = frame_of(thing("orange ball", 1.6, 0.6), thing("red ball", 1.6, 0), thing("red box", 1.8, -0.6))
    async with cortex_channel(verifier_model=SMOLVLM) as channel:
        verdicts = {}
        for each in ColourDetector().detect(Picture.of(frame)):
            request = VerifyRequest(image_jpeg=crop_jpeg(frame.jpeg, each.box), target="red ball")
            verdicts[each.label] = (await VisionStub(channel).Verify(request, timeout=600)).confirmed
    assert verdicts == {"orange ball": False, "red ball": True, "red box": False}


async def test_a_find_is_verified_and_its_views_are_found_again_by_their_looks(tmp_path):
    patient = {"perception": PATIENT_EYES["perception"] | {"verify_deadline_s": 600, "look_timeout_s": 600}}
    patient["mission"], patient["rpc"] = {"search_timeout_s": 900}, {"start_timeout_s": 600}
    options = {"camera_embedding": True, "verify": True, "verifier_model": SMOLVLM, "memory": True}
    with legged_stack(tmp_path, patient, **options) as stack:
        stack.start("avatar", "logger", "cortex", "brainstem")
        await stack.ready()
        async with stack.client() as client:
            result = await client.skill("nav.find", target="red ball")
            assert result.success, result.message

        def search(words):
            done = run("memory", "search", words, "--json", stack=stack)
            assert (done.returncode, done.stderr) == (0, "")
            return {row["kind"]: row for row in json.loads(done.stdout)}

        while "view" not in (found := search("red ball")):
            await asyncio.sleep(2)
        assert (found["object"]["x"], found["object"]["y"]) == pytest.approx((2.2, 0.3), abs=0.2)
        assert not {"object", "view"} & search("cat").keys()
    records = [logged.record for logged in Log(tmp_path).records()]
    (verification,) = (record.verification for record in records if record.HasField("verification"))
    assert (verification.confirmed, verification.model) == (True, SMOLVLM)
    assert {len(record.glimpse.camera_embedding) for record in records} == {0, 768 * 4}
