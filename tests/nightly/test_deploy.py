"""Bundles on their way to a real brainstem, and the commands that show and undo them."""

import asyncio
import json

import pytest
from click.testing import CliRunner

from shadowhound.adapters.bundles import NAVIGATION, PERCEPTION, versions_in
from shadowhound.adapters.keys import public_key, signing_key
from shadowhound.plans import Step
from shadowhound.trajectory import Filter, Log
from shadowhound_cli.main import cli
from shadowhound_nightly import dock, stages
from shadowhound_nightly.night import Night
from shadowhound_nightly.results import Pair
from shadowhound_nightly.robots import Robot
from shadowhound_nightly.training.language import fit_lora
from tests.cortex.llama_tools import MODEL
from tests.nightly.rig import LORA, archive, false_alarms, make_bundle, settings_in
from tests.stacks import patient_stack, shadowhound
from tests.waiting import eventually, status_when


@pytest.fixture
def spark(tmp_path):
    return Robot(tmp_path / "spark", "go2")


def thor(tmp_path, **settings):
    (tmp_path / "thor").mkdir()
    key = public_key(signing_key(tmp_path / "spark"))
    budgets = {"nightly": {"activation_check_s": 0.02}, "deliberation": {"patient_deadline_s": 200}}
    return patient_stack(tmp_path / "thor", budgets, nightly_keys=key, **settings)


def spark_settings(tmp_path, stack):
    addresses = {"deploy_to": stack.address("brainstem"), "sync_from": stack.address("logger")}
    return settings_in(tmp_path / "spark", **addresses | {"least_missions": 10})


async def command(stack, *arguments):
    ran = await asyncio.to_thread(CliRunner().invoke, cli, arguments, env=stack.environment)
    assert ran.exit_code == 0, ran.exception
    return ran.output


async def test_a_bundle_waits_for_its_robot_then_for_the_missions_end_and_can_be_rolled_back(tmp_path, spark):
    adapters = {NAVIGATION: b'{"tuned": {"pace": 0.6}}', PERCEPTION: b'{"thresholds": {"orange ball": 1}}'}
    make_bundle(spark.bundles / "1", tmp_path / "spark", 1, adapters | LORA, base_model=MODEL)
    with thor(tmp_path, scene="living_room", local_model=MODEL) as stack:
        settings = spark_settings(tmp_path, stack)
        assert "cannot be reached" in dock.deliver_bundles(settings).missed[stack.address("brainstem")]
        stack.start("brainstem", "avatar", "logger")
        await stack.ready()
        async with stack.client() as robot:
            waiting = robot.mission([Step("util.wait", {"seconds": 600})])
            await anext(waiting)
            assert [*dock.deliver_bundles(settings).done.values()] == ["go2 was given version 1"]
            await asyncio.sleep(0.2)
            status = (await robot.status()).adapters
            assert (status.active, status.staged) == (0, 1)
            await robot.stop()
            await status_when(robot, lambda status: status.adapters.active == 1)
            assert (await robot.skill("nav.goto", x=1.2, y=0)).success

            shown = json.loads(await command(stack, "adapters", "show", "--json"))
            assert (shown["state"], shown["navigation"]) == ("active", {"tuned": {"pace": 0.6}})
            assert "pace 0.6" in await command(stack, "adapters", "show", "1")
            await status_when(robot, lambda status: not status.log.pending)
            await command(stack, "log", "rate", "bad", "--comment", "too slow")
            assert "to the shipped defaults" in await command(stack, "adapters", "rollback")
            await status_when(robot, lambda status: status.adapters.active == 0 and not status.log.pending)
            assert "barred; the operator rolled it back" in await command(stack, "adapters")

            night = await asyncio.to_thread(stages.run, settings, lambda *_: None)
            assert (await robot.status()).adapters.active == 0
            assert "too little data" in await command(stack, "status")

            stranger = settings.model_copy(update={"data_dir": tmp_path / "stranger"})
            make_bundle(Robot(stranger.data_dir, "go2").bundles / "2", stranger.data_dir, 2)
            assert (refusal := dock.deliver_bundles(stranger)).refused == [stack.address("brainstem")]
            assert "key that is not trusted" in refusal.missed[stack.address("brainstem")]
    assert "too little data" in (tmp_path / f"thor/adapters/reports/{night.id}.html").read_text()

    log = Log(spark.archive)
    walk, wait = log.missions()
    starts = [next(log.mission_records(mission)).record.mission.adapters for mission in (wait, walk)]
    assert starts == [{}, {"navigation": "v1", "perception": "v1"}], "no cortex served the LoRA"
    steps = [record.navigation for record, _ in log.mission_records(walk)]
    fastest = max(step.action.vx for step in steps if step.decision.type == "follow_route")
    assert 0 < fastest <= 0.6 * 0.6 + 1e-6  # the pace, of the speed limit
    ((rating, _),) = log.records(Filter(kind="rating"))
    assert (rating.rating.mission_id, rating.outcome_score, rating.scored_by) == (walk.id, 0, "operator")


async def test_the_spark_prunes_old_bundles_but_none_that_the_robot_could_go_back_to(tmp_path, spark):
    with thor(tmp_path) as stack:
        stack.start("brainstem")
        await stack.ready()
        settings = spark_settings(tmp_path, stack)
        for signed_while_away in ([1], range(2, 10)):
            for version in signed_while_away:
                make_bundle(spark.bundles / str(version), tmp_path / "spark", version)
            dock.deliver_bundles(settings)
        dock.deliver_bundles(settings)
        assert versions_in(spark.bundles) == [9, 8, 7, 6, 5, 1]
        assert "to version 1" in await command(stack, "adapters", "rollback")
        dock.fetch_logs(settings)
    assert spark.incumbent("sim").version == 1


@pytest.mark.long
async def test_the_service_resumes_a_timers_night_and_serves_a_robot_when_it_appears(
    tmp_path, spark, request
):
    archive(tmp_path / "spark", false_alarms().records)
    night = Night.begin(tmp_path / "spark")
    (budgets := tmp_path / "often.yaml").write_text("nightly: {dock_check_s: 0.2}")
    with thor(tmp_path) as stack:
        own = {"SHADOWHOUND_DATA_DIR": str(tmp_path / "spark"), "SHADOWHOUND_BUDGETS": str(budgets)}
        own["SHADOWHOUND_NIGHTLY_AT"] = "none"
        service = shadowhound("serve", "nightly", env=stack.environment | own)
        request.addfinalizer(lambda: (service.terminate(), service.communicate()))
        await eventually(lambda: night.finished or service.poll() is not None)
        assert night.finished, service.stderr.read()
        stack.start("brainstem", "logger")
        await stack.ready()
        async with stack.client() as robot:
            status = await status_when(robot, lambda s: s.adapters.active and s.adapters.last_night.summary)
            await eventually(lambda: ("go2", status.session_id) in Log(spark.archive).sessions())
    assert status.adapters.in_use == {"perception": "v1"}
    assert status.adapters.last_night.summary.startswith("Version 1 has new perception.")


@pytest.mark.long
@pytest.mark.timeout(900)
async def test_the_on_board_cortex_serves_a_new_lora_and_one_that_cannot_load_is_barred(tmp_path, spark):
    plan = [Step("util.wait", {"seconds": 0.5})]
    fit_lora(MODEL, [Pair("shimmy", plan)] * 80, tmp_path / "lora")
    files = {f"language/{path.name}": path.read_bytes() for path in (tmp_path / "lora").glob("adapter_*")}
    broken = files | {"language/adapter_model.safetensors": b"not tensors"}
    with thor(tmp_path, local_model=MODEL, AGENT_BACKEND="local", trust_local_model=True) as stack:
        stack.start("brainstem", "cortex")
        await stack.ready()
        async with stack.client() as robot:
            make_bundle(spark.bundles / "1", tmp_path / "spark", 1, files, base_model=MODEL)
            dock.deliver_bundles(spark_settings(tmp_path, stack))
            await status_when(robot, lambda status: status.adapters.in_use == {"language": "v1"})
            result = await robot.do("shimmy")
            assert (result.success, result.message) == (True, "Waited 0.5 s.")

            make_bundle(spark.bundles / "2", tmp_path / "spark", 2, broken, base_model=MODEL)
            dock.deliver_bundles(spark_settings(tmp_path, stack))
            status = await status_when(robot, lambda status: status.adapters.problem)
            assert "its LoRA failed to load" in status.adapters.problem
            assert (status.adapters.active, (await robot.plan("shimmy")).model) == (1, f"{MODEL}+v1")

            carried = {"base_model": MODEL, "learned": {"language": 1}}
            make_bundle(spark.bundles / "3", tmp_path / "spark", 3, files, **carried)
            dock.deliver_bundles(spark_settings(tmp_path, stack))
            await status_when(robot, lambda status: status.adapters.active == 3)
            assert (await robot.plan("shimmy")).model == f"{MODEL}+v1"

            stack.stop("cortex")
            status = await status_when(robot, lambda status: status.adapters.problem)
            assert "no cortex serves the LoRA of version 3" in status.adapters.problem
            assert status.adapters.in_use == {}
