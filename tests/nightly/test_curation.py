"""What is picked from a log, and how it is split."""

import asyncio

import pytest

from shadowhound.adapters.kinds import Navigation
from shadowhound.pilot.orders import Limits
from shadowhound.plans import Step
from shadowhound.simulation.conditions import WIRED
from shadowhound.simulation.lockstep import Simulation
from shadowhound.simulation.planar import PlanarEngine
from shadowhound.simulation.scene import Person, Scene, Wall
from shadowhound.simulation.solids import rectangle_gap, solids_of
from shadowhound.simulation.trials import run_trial
from shadowhound.v1.common_pb2 import DOMAIN_REAL
from shadowhound_cortex.service import running
from shadowhound_nightly.curation.curate import curate
from shadowhound_nightly.curation.experience import Experience
from shadowhound_nightly.curation.legs import SEEN_THROUGH_M
from shadowhound_nightly.orders import wording
from shadowhound_nightly.robots import Robot
from shadowhound_nightly.walks import Course
from tests.cortex.helpers import settings_with
from tests.model_servers import ModelServer, calls, user_text
from tests.nightly.rig import Diary, archive, settings_in

pytestmark = pytest.mark.usefixtures("quick_embeddings")
SIT, WALK = Step("body.sit"), Step("nav.walk", {"forward_m": 1.0})


def curated(folder, *diaries, **fields):
    for diary in diaries:
        archive(folder, diary.records)
    return curate(Robot(folder, "go2"), settings_in(folder, **fields))


def meanings(result):
    return {pair.text: pair.steps for pair in (*result.training.pairs, *result.held_out.pairs)}


def test_only_plans_that_succeeded_or_were_confirmed_are_learned(tmp_path):
    day = Diary()
    day.mission("park it", SIT)
    day.mission("scoot", WALK, success=False, said="yes")
    day.mission("shimmy", WALK, success=False)
    day.mission("boogie", WALK, success=False, said="no")
    day.mission("mosey", WALK, said="make it one metre")
    day.mission("never go outside", WALK)
    day.mission("walk forward 1 m slowly", WALK)
    day.mission("over by that chair", Step("nav.goto", {"x": 1.25, "y": 3}))
    day.mission("face the ball", Step("nav.rotate", {"degrees": 37}))
    day.mission("look this way", Step("nav.rotate", {"degrees": 37}))
    day.mission("look this way", Step("nav.rotate", {"degrees": -80}))
    day.rate(day.mission("flop", WALK), 0)
    assert meanings(curated(tmp_path, day)) == {"park it": [SIT], "scoot": [WALK]}


def test_a_rating_on_a_later_day_changes_the_score_and_says_so(tmp_path):
    monday, tuesday = Diary(), Diary()
    wrong, right = monday.mission("flop", WALK), monday.mission("park it", SIT)
    assert "flop" in meanings(curated(tmp_path, monday))
    tuesday.rate(wrong, 0.1)
    result = curated(tmp_path, tuesday)
    assert "flop" not in meanings(result)
    scores = {row.id: (row.score, row.scored_by, "failure" in row.tags) for row in result.new}
    assert scores == {wrong: (0.1, "operator", True), right: (1, "result", False)}


async def test_a_models_judgement_tempers_the_score_and_the_operator_overrules_it(tmp_path):
    day = Diary()
    good, bad, rated = day.mission("park it", SIT), day.mission("flop", WALK), day.mission("flop over", WALK)
    day.rate(rated, 1)
    with ModelServer(
        lambda body: calls(("answer", {"text": "No." if "flop" in user_text(body) else "Yes"}))
    ) as model:
        async with running(settings_with(openai_base_url=model.url)) as address:
            result = await asyncio.to_thread(curated, tmp_path, day, judge=True, cortex_addresses=address)
    scores = {row.id: (row.score, row.scored_by) for row in result.new}
    assert scores == {good: (1, "model"), bad: (0.5, "model"), rated: (1, "operator")}
    assert set(meanings(result)) == {"park it", "flop over"}


def test_the_split_is_by_mission_never_changes_and_shares_no_sentence(tmp_path):
    monday, tuesday = Diary(), Diary()
    for number in range(30):
        monday.mission(f"scoot {number % 24}" + "." * (number >= 24), WALK)
        tuesday.mission(f"crab {number}", WALK)
    first = curated(tmp_path, monday)
    assert (len(first.training.missions), len(first.held_out.missions)) == (20, 10)
    sides = [[wording(pair.text) for pair in side.pairs] for side in (first.training, first.held_out)]
    assert sides[1]
    assert len(sides[0] + sides[1]) == len({*sides[0], *sides[1]}) == 24
    second = curated(tmp_path, tuesday)
    assert set(first.held_out.missions) < set(second.held_out.missions)
    assert set(first.training.missions) < set(second.training.missions)


def test_a_real_robot_learns_nothing_from_its_simulated_days(tmp_path):
    simulated, real = Diary(), Diary(DOMAIN_REAL, max_forward="0.4")
    simulated.mission("scoot", WALK)
    real.mission("park it", SIT)
    result = curated(tmp_path, simulated, real)
    assert (result.domain, result.apart, meanings(result)) == ("real", 1, {"park it": [SIT]})
    assert result.limits == Limits(forward=0.4)


@pytest.mark.long
def test_an_order_unlike_any_before_is_novel_by_the_real_model(tmp_path, monkeypatch):
    monkeypatch.undo()
    monday, tuesday = Diary(), Diary()
    monday.mission("go to the kitchen", WALK)
    curated(tmp_path, monday)
    alike, unlike = tuesday.mission("walk to the kitchen", WALK), tuesday.mission("sing a lullaby", SIT)
    novel = {row.id: "novel" in row.tags for row in curated(tmp_path, tuesday).new}
    assert (novel[alike], novel[unlike]) == (False, True)


def test_a_failed_walk_becomes_one_scene_that_fails_in_the_same_way(tmp_path):
    room = Wall(points=((-1.5, -1.5), (1.5, -1.5), (1.5, 1.5), (-1.5, 1.5)), closed=True)
    passer_by = Person(waypoints=((-1.1, 1.1), (-1.1, -6)), speed=1.5)
    scene = Scene(start=(0.3, 0.1, 0.5), walls=(room,), people=(passer_by,))
    for _ in range(2):
        day = Simulation(PlanarEngine(scene))
        failure = day.skill("nav.goto", x=4, y=0)
        day.close()
        archive(tmp_path, day.records)
    result = curated(tmp_path)
    assert [row.reason for row in result.new] == [failure.reason] * 2 != ["done"] * 2

    (case,) = result.training.cases + result.held_out.cases
    walk = Experience(Robot(tmp_path, "go2"), "sim").walk(case)
    walls = solids_of(scene.shapes())
    gaps = sorted(rectangle_gap(walls, *disc.at, 0.0, 0.0, 0.0)[0] for disc in walk.scene.discs)
    assert gaps[int(0.9 * len(gaps))] < 0.03
    assert gaps[-1] < SEEN_THROUGH_M  # the passer-by is gone, but for where they brushed the wall
    outcome = run_trial(Course([walk], WIRED, Limits()).trials(Navigation())[0])
    assert (outcome.arrived, outcome.reason) == (False, failure.reason)
