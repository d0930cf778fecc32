from dataclasses import asdict
from pathlib import Path

import pytest

from shadowhound.budgets import load_budgets
from shadowhound.environment import load_client_settings
from shadowhound.errors import UserError
from shadowhound.settings import Settings, load_settings
from shadowhound_cli.known_settings import known_variables
from tests.stacks import run

EXAMPLE = Path(__file__).parents[2] / ".env.example"


def test_a_flag_beats_the_environment_which_beats_the_file(tmp_path, monkeypatch):
    (tmp_path / ".env").write_text("SHADOWHOUND_ROBOT_ID=file\n")
    assert load_settings(Settings).robot_id == "file"
    monkeypatch.setenv("SHADOWHOUND_ROBOT_ID", "environment")
    assert load_settings(Settings).robot_id == "environment"
    assert load_settings(Settings, robot_id="flag").robot_id == "flag"


def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path):
    lines = [
        "export MOCK_ROBOT=False  # for real",
        'SHADOWHOUND_DATA_DIR = "mes données"',
        "ROBOT_TYPE=Real",
        "ROS_DOMAIN_ID=42",
    ]
    (tmp_path / ".env").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    settings = load_settings(Settings)
    assert (settings.robot_type, settings.data_dir) == ("real", tmp_path / "mes données")


@pytest.mark.parametrize(
    ("in_file", "in_environment"),
    [
        ("", {}),
        ("SHADOWHOUND_CORTEX_ADDRESSES=spark:1, thor:2,", {}),
        ("SHADOWHOUND_CORTEX_ADDRESSES=NONE", {}),
        ("\ufeffexport shadowhound_brainstem_address=' thor:1 '\r\nSHADOWHOUND_DATA_DIR=~/a b # mine", {}),
        ("SHADOWHOUND_CERTS_DIR=certs/${WHO}", {"WHO": "thor", "SHADOWHOUND_CERTS_DIR": ""}),
        ("SHADOWHOUND_CERTS_DIR=certs/thor", {"SHADOWHOUND_CERTS_DIR": "None"}),
        ("", {"SHADOWHOUND_CERTS_DIR": "certs/thor\r", "SHADOWHOUND_BUDGETS": "mine.yaml\r"}),  # sourced CRLF
        ("SHADOWHOUND_DATA_DIR=' ./~/data '", {}),
        ("SHADOWHOUND_BUDGETS=mine.yaml\nSHADOWHOUND_DATA_DIR=~nobody-here/data", {}),
        ("SHADOWHOUND_BRAINSTEM_ADDRESS=thor:1", {"SHADOWHOUND_BRAINSTEM_ADDRESS": "[::1]:2"}),
    ],
)
def test_a_client_reads_its_few_settings_as_a_service_does(tmp_path, monkeypatch, in_file, in_environment):
    (tmp_path / ".env").write_text(in_file)
    (tmp_path / "mine.yaml").touch()
    for name, value in in_environment.items():
        monkeypatch.setenv(name, value)
    few = asdict(load_client_settings())
    assert few == load_settings(Settings).model_dump(include=set(few))


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("MOCK_ROBOT=false\nROBOT_TYPE=mujoco", "conflicts"),
        ("ROBOT_TYPE=spot", "ROBOT_TYPE"),
        ("# slow\n\nSHADOWHOUND_MAX_FORWARD: 0.3", ".env, line 3"),
        ('SHADOWHOUND_MAX_FORWARD="0.3', ".env, line 1"),
        pytest.param("#" * 300_000, "256 KiB", id="large"),
        ("SHADOWHOUND_MAX_FORWARD=fast", "SHADOWHOUND_MAX_FORWARD"),
        ("SHADOWHOUND_MAX_FORWRD=0.3", "did you mean SHADOWHOUND_MAX_FORWARD"),
        ("SHADOWHOUND_BODY_ADDRESS=thor", "host:port"),
        ("SHADOWHOUND_BUDGETS=missing.yaml", "missing.yaml"),
        ("SHADOWHOUND_LISTEN=0.0.0.0:50051", "TLS"),
    ],
)
def test_a_bad_setting_is_one_line_that_names_it(tmp_path, line, named):
    (tmp_path / ".env").write_text(line)
    finished = run("serve", "brainstem")
    assert finished.returncode == 1
    assert named in finished.stderr
    assert finished.stderr.count("\n") == 1


def test_the_example_file_lists_every_setting():
    listed = {line.lstrip("# ").partition("=")[0] for line in EXAMPLE.read_text().splitlines()}
    assert known_variables() - listed == set()
    assert {name for name in listed if name.startswith("SHADOWHOUND_")} - known_variables() == set()


def test_a_budgets_file_changes_only_the_keys_that_it_names(tmp_path):
    (tmp_path / "mine.yaml").write_bytes("control:\r\n  rate_hz: 200  # quick\r\n".encode("utf-8-sig"))
    mine, shipped = load_budgets(tmp_path / "mine.yaml"), load_budgets()
    assert mine.control.rate_hz == 200
    assert (mine.control.heartbeat_s, mine.rpc) == (shipped.control.heartbeat_s, shipped.rpc)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("control: {rate_hz: 500}", "control.rate_hz: expected a number <= 200"),
        ("control:\n  rate_hz:100", "control: expected lines like 'name: value', got text"),
        ("control: {rate_hz: 100 Hz}", "control.rate_hz: expected a number, got text"),
        ("contorl: {rate_hz: 100}", "contorl: unknown name"),
        ("control: {heartbeat_timeout_s: .nan}", "heartbeat_timeout_s"),
        ("control: {rate: 100}", "control.rate: unknown name"),
        ("control: {heartbeat_timeout_s: .inf}", "heartbeat_timeout_s"),
        ("control: {heartbeat_timeout_s: yes}", "heartbeat_timeout_s"),
        ("control: {rate_hz: 60}\ncontrol: {rate_hz: 70}", "line 2: control is given twice"),
        ("control:\n\trate_hz: 60", "line 2"),
        ("- 1", "expected sections"),
        ("[" * 10_000, "nested"),
        ("#" * 2_000_000, "1 MiB"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_budgets_file_is_refused_with_the_cause(tmp_path, text, named):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(UserError, match=named):
        load_budgets(tmp_path / "mine.yaml")
