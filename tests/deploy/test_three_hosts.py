"""Thor, the Spark and the Tower, each running its compose file's commands, over TLS on a bad network.

The robot is the Tower's avatar, and a scripted server stands in for vLLM.
"""

import json
import math
import shutil
import sys
import time
from types import SimpleNamespace

import pytest

from shadowhound.trajectory import Log
from tests.deploy.hosts import home_network
from tests.deploy.images import ROOT, output_of
from tests.stacks import PATIENT
from tests.waiting import until

pytestmark = [pytest.mark.deploy, pytest.mark.timeout(900)]

SERVICES = {"thor": ("brainstem", "logger", "console"), "spark": ("cortex",), "tower": ("avatar",)}
TOP_SPEED = 0.6  # m/s
MODEL = """
import signal
from tests.model_servers import instant
with instant() as server:
    print(server.url, flush=True)
    signal.pause()
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory, base_image):
    folder = tmp_path_factory.mktemp("home")
    output_of(base_image / "shadowhound", "certs", cwd=folder)
    (folder / "budgets.yaml").write_text(repr(PATIENT | {"deliberation": {"deadline_s": 10}}))
    with home_network(folder, base_image) as hosts:
        model = hosts["spark"].spawn(sys.executable, "-c", MODEL, cwd=ROOT).stdout.readline().strip()
        own = {
            "thor": {"ROBOT_TYPE": "mock", "SHADOWHOUND_BODY_ADDRESS": "tower:50053"},
            "spark": {"OPENAI_BASE_URL": model, "SHADOWHOUND_MEMORY": "false"},
            "tower": {"ROBOT_TYPE": "mock", "SHADOWHOUND_SCENE": "empty"},
        }
        for name, host in hosts.items():
            host.configure(SHADOWHOUND_BUDGETS=folder / "budgets.yaml", **own.get(name, {}))
            shutil.copytree(folder / "certs" / name, host.folder / "certs" / name)
        running = [hosts[name].start(service) for name in SERVICES for service in SERVICES[name]]
        home = SimpleNamespace(**hosts, running=running, missions=[])
        try:
            all_reconnects(home)
            yield home
        finally:
            for log in folder.glob("*/*.log"):
                print(log, log.read_text()[-3000:], sep="\n")


def all_reconnects(home):
    def whole():
        assert [process.poll() for process in home.running] == [None] * len(home.running)
        status = json.loads(home.laptop.run("shadowhound", "status", "--json").stdout or "{}")
        return (
            status.get("ready")
            and status["cortexes"][0].get("up")
            and status["log"].get("connected")
            and status
        )

    return until(whole)


def under_way(home, host, *order):
    """A mission that `host` has ordered, once the robot is moving."""
    process = host.spawn("shadowhound", *order, "--json")
    for line in process.stdout:
        if "step_started" in (event := json.loads(line)):
            home.missions.append(event["mission_id"])
            time.sleep(0.7)  # into its stride
            return process
    raise AssertionError(f"it ended without moving: {event}")


def result_of(process):
    return json.loads(process.stdout.read().splitlines()[-1])


def position(status):
    return status["body"]["pose"].get("x", 0), status["body"]["pose"].get("y", 0)


def test_everything_is_healthy_and_only_the_documented_ports_are_open(home):
    for name, services in SERVICES.items():
        for service in services:
            until(lambda name=name, service=service: getattr(home, name).is_healthy(service))
    assert [getattr(home, name).open_ports() for name in SERVICES] == [{50051, 50054, 8080}, {50052}, {50053}]
    report = home.thor.ask("doctor")
    assert report["success"], report
    assert any(
        "spark:50052 (test-model) called the right tool" in found["message"] for found in report["findings"]
    )
    assert home.laptop.ask("doctor")["success"]


def test_the_spark_cannot_give_orders_but_can_stop(home):
    refused = home.spark.run("shadowhound", "do", "walk forward 1 m")
    assert "needs the operate role" in refused.stderr
    mission = under_way(home, home.laptop, "skill", "nav.walk", "forward_m=-8")
    assert home.spark.run("shadowhound", "stop").stdout == "Stopped.\n"
    assert result_of(mission)["reason"] == "stopped"


def test_without_the_spark_a_mission_finishes_and_the_grammar_plans_the_next(home):
    mission = under_way(home, home.laptop, "do", "walk forward 1 m")
    with home.spark.losing(100):
        result = result_of(mission)
        assert (result["success"], result["reasoner"]) == (True, "cortex")
        result = home.laptop.ask("do", "turn left 20 degrees")
        assert (result["success"], result["reasoner"]) == (True, "local")
    all_reconnects(home)
    result = home.laptop.ask("do", "walk forward 1 m")
    assert (result["success"], result["reasoner"]) == (True, "cortex")


def test_without_its_operator_a_bounded_mission_finishes(home):
    under_way(home, home.laptop, "skill", "nav.walk", "forward_m=2")
    with home.laptop.losing(100):
        until(lambda: not home.thor.ask("status").get("mission_id"))
    all_reconnects(home)
    assert until(lambda: Log(home.thor.folder / "data").mission(home.missions[-1]).result).success


def test_on_a_lossy_network_the_robot_finishes_or_stops(home):
    began = position(all_reconnects(home))
    mission = under_way(home, home.thor, "skill", "nav.walk", "forward_m=-1.5")
    with home.thor.losing(15):
        result = result_of(mission)
    walked = math.dist(began, position(all_reconnects(home)))
    if result["success"]:
        assert walked == pytest.approx(1.5, abs=0.3)
    else:
        assert result["reason"] in ("body_lost", "stale_odometry", "stale_scan", "command_expired")
        assert walked < 1.5 + TOP_SPEED * PATIENT["body"]["command_expiry_s"]


def test_cut_off_from_its_brainstem_the_body_stops_and_nothing_resumes(home):
    began = position(all_reconnects(home))
    mission = under_way(home, home.laptop, "skill", "nav.walk", "forward_m=10")
    with home.tower.losing(100):
        cut_at = time.monotonic()
        result = result_of(mission)
        assert "NOT STOPPED" in home.laptop.run("shadowhound", "stop").stderr
        # Long enough to walk on for metres, and for both ends to give the connection up.
        time.sleep(max(0, cut_at + 12 - time.monotonic()))
    assert not result["success"]
    found_at = position(all_reconnects(home))
    unseen = math.dist(began, found_at) - result.get("distance_traveled", 0)
    assert (
        0 < unseen < TOP_SPEED * (PATIENT["body"]["command_expiry_s"] + 1)
    )  # a second, for the gait to settle
    assert home.laptop.ask("skill", "util.wait", "seconds=2")["success"]
    assert math.dist(found_at, position(home.laptop.ask("status"))) < 0.1
    assert home.laptop.ask("skill", "nav.rotate", "degrees=20")["success"]


def test_every_record_reaches_the_spark_through_a_partition(home):
    assert home.spark.ask("sync")["success"]
    mission = under_way(home, home.laptop, "skill", "nav.walk", "forward_m=-1")
    with home.spark.losing(100):
        sync = home.spark.spawn("shadowhound", "sync")
        assert result_of(mission)["success"]
    with home.spark.losing(20):
        sync.wait()
        until(lambda: not int(home.thor.ask("status")["log"].get("pending", 0)))
        until(lambda: home.spark.ask("sync")["success"])
    on_thor, on_spark = (Log(host.folder / "data") for host in (home.thor, home.spark))
    records = [logged.record for logged in on_thor.records()]
    assert [record.seq_id for record in records] == list(range(1, len(records) + 1))
    assert on_thor.missing() == 0
    assert [logged.record for logged in on_spark.records()] == records
    assert all(on_spark.mission(mission).result for mission in home.missions)
