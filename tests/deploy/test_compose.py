import configparser
import os
import re
import shutil

import pytest

from shadowhound.security.authority import Authority
from shadowhound.security.identity import Role
from shadowhound_cli.known_settings import known_variables
from shadowhound_nightly.settings import MOST_ATTEMPTS
from tests.deploy.hosts import home_network
from tests.deploy.images import MACHINES, ROOT, UV, install, output_of, services_in, set_up
from tests.waiting import until

pytestmark = pytest.mark.timeout(1800)


def names(services):
    return " ".join(sorted(services))


@pytest.mark.deploy
def test_thors_profiles_add_their_services(tmp_path):
    thor = set_up("thor", tmp_path / "plain")
    usual = services_in(thor)
    assert names(usual) == "brainstem bridge console driver logger"
    for profile, added in (("perception", "perception"), ("cortex", "cortex"), ("vllm", "cortex vllm")):
        assert names(services_in(thor, f"--profile={profile}").keys() - usual) == added
    assert not usual["brainstem"].get("runtime")
    seeing = services_in(set_up("thor", tmp_path / "seeing", BRAINSTEM_EXTRAS="perception"))["brainstem"]
    assert (seeing["build"]["args"], seeing["runtime"]) == ({"EXTRAS": "perception"}, "nvidia")


@pytest.mark.deploy
def test_an_earlier_env_file_finds_the_robot_and_keeps_its_keys_from_the_driver(tmp_path):
    services = services_in(set_up("thor", tmp_path, GO2_IP="192.0.2.9", OPENAI_API_KEY="sk-test"))
    assert services["driver"]["environment"]["ROBOT_IP"] == "192.0.2.9"
    assert not re.search("sk-test|certs", repr(services["driver"]))


@pytest.mark.deploy
@pytest.mark.parametrize("machine", MACHINES)
def test_every_service_is_confined_watched_and_given_time_to_stop(machine, tmp_path):
    for name, service in services_in(set_up(machine, tmp_path), "--profile=*").items():
        assert service["restart"]
        assert service["stop_grace_period"] in ("20s", "30s")
        assert service["healthcheck"].get("test") or service["restart"] == "on-failure"
        if name == "vllm":
            assert [port["host_ip"] for port in service["ports"]] == ["127.0.0.1"]
            assert "network_mode" not in service
            assert {"--enable-auto-tool-choice", "--tool-call-parser"} < set(service["command"])
            assert float(service["command"][service["command"].index("--gpu-memory-utilization") + 1]) < 0.5
        else:
            assert (service["user"], service["cap_drop"]) == ("1000:1000", ["ALL"])
            assert service["read_only"]
            assert (tmp_path / service["build"]["dockerfile"]).is_file()
            ours = {variable for variable in service["environment"] if variable.startswith("SHADOWHOUND_")}
            assert ours <= known_variables()
        mounted = {volume["source"] for volume in service["volumes"] if "certs" in volume["source"]}
        assert mounted <= {f"{tmp_path}/certs/{machine}"}


@pytest.mark.deploy
def test_systemd_accepts_the_timer(tmp_path):
    units = [shutil.copy(unit, tmp_path) for unit in (ROOT / "deploy/systemd").iterdir()]
    (tmp_path / "shadowhound-nightly.service.d").mkdir()
    (tmp_path / "shadowhound-nightly.service.d/no-docker.conf").write_text(
        "[Service]\nExecStart=\nExecStart=true"
    )
    assert output_of("sh", "-c", 'systemd-analyze verify --man=no "$@" 2>&1', "-", *units) == ""


def test_systemd_retries_a_killed_night_as_often_as_the_service_does_and_never_a_failed_one():
    unit = configparser.ConfigParser(interpolation=None)
    unit.read(ROOT / "deploy/systemd/shadowhound-nightly.service")
    assert unit["Service"]["Restart"] == "on-failure"
    assert unit["Unit"].getint("StartLimitBurst") == MOST_ATTEMPTS + 1
    assert unit["Service"].getint("RestartPreventExitStatus") == 1


@pytest.mark.deploy
@pytest.mark.parametrize("platform", ["x86_64", "aarch64"])
@pytest.mark.parametrize(
    ("python", "glibc", "extras"),
    [("3.10", "2_35", ()), ("3.11", "2_36", ("cortex", "local", "mujoco", "nightly", "perception"))],
)
def test_the_images_need_no_compiler(platform, python, glibc, extras):
    """The versions are those of ros:humble and python:3.11-slim-bookworm."""
    pinned = output_of(
        *(UV, "pip", "compile", "pyproject.toml", "--constraint=constraints.txt"),
        *(f"--python-version={python}", f"--python-platform={platform}-manylinux_{glibc}"),
        *(f"--extra={extra}" for extra in extras),
        "--only-binary=:all:",
        cwd=ROOT,
    )
    assert "grpcio==" in pinned


@pytest.mark.deploy
def test_the_laptops_stack_is_simulated_and_private_whatever_its_env_says(base_image, tmp_path):
    with home_network(tmp_path, base_image, ["laptop"]) as hosts:
        laptop = hosts["laptop"]
        laptop.configure(MOCK_ROBOT="false", SHADOWHOUND_WEB_HOST="0.0.0.0")
        stack = laptop.start("stack")
        assert stack.stdout.readline() == "ready\n", (laptop.folder / "stack.log").read_text()
        assert laptop.is_healthy("stack")
        assert laptop.open_ports() == set()
        stack.terminate()
        assert stack.wait() == 0
        assert not laptop.is_healthy("stack")


@pytest.mark.long
@pytest.mark.parametrize(
    ("machine", "name", "settings"),
    [
        ("tower", "avatar", {}),
        ("spark", "cortex", {}),
        ("spark", "nightly", {}),
        ("thor", "cortex", {"AGENT_BACKEND": "local", "SHADOWHOUND_LOCAL_MODEL": "not-downloaded"}),
        ("thor", "brainstem", {"BRAINSTEM_EXTRAS": "perception", "SHADOWHOUND_DETECTORS": "owlvit"}),
    ],
)
def test_each_image_with_extras_installs_and_its_command_runs(machine, name, settings, tmp_path):
    if os.geteuid() and not os.environ.get("CI"):
        pytest.skip("network namespaces need root")
    with home_network(tmp_path, tmp_path / "venv/bin", [machine]) as hosts:
        host = hosts[machine]
        host.configure(**settings)
        install(tmp_path, host.services[name]["build"]["args"]["EXTRAS"])
        Authority(host.folder / "certs").issue(machine, [Role.SERVICE])
        service = host.start(name)
        log = host.folder / f"{name}.log"
        until(lambda: service.poll() is not None or (log.read_text() and host.is_healthy(name)))
        service.terminate()
        assert service.wait() == 0, log.read_text()
    shutil.rmtree(tmp_path / "venv")
