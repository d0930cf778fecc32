import json
import math
import sys
import tracemalloc
from datetime import datetime, timezone
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
from mcap.reader import make_reader
from mcap_protobuf.decoder import DecoderFactory
from PIL import Image

from shadowhound.step_messages import struct_message
from shadowhound.trajectory import Log
from shadowhound.trajectory.trace import trace
from shadowhound.trajectory.writer import LogWriter
from shadowhound_cli.main import main
from tests.trajectory.records import DAY_NS, NOON_NS, Session, contents, flip, segment_paths, write_log


@pytest.fixture
def log(monkeypatch, capfd):
    """Runs `shadowhound log`, and returns its output; or its error, if it `fails`."""

    def run(*arguments, fails=False):
        monkeypatch.setattr(sys, "argv", ["shadowhound", "log", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        out, err = capfd.readouterr()
        assert bool(ending.value.code) == fails, (ending.value.code, err)
        return f"{out}{err}{ending.value.code}" if fails else out

    return run


@pytest.fixture
def records(tmp_path):
    first, second = Session("first"), Session("second", wall_ns=NOON_NS + DAY_NS)
    first.mission("aaaaaaaaaaa1", "find the red ball", steps=20)
    first.mission("aaaaaaaaaaa2", "lie down", steps=0, success=False, skill="body.lie", available=False)
    first.add(note={"name": "snapshot"}, image_jpeg=b"\xff\xd8jpeg")
    second.mission("bbbbbbbbbbb1", "go to the door", steps=10, fallback="the cortex timed out")
    write_log(tmp_path / "data/replay", first.records + second.records, segment_bytes=10_000)
    return first.records + second.records


def test_list_shows_missions_newest_first_and_filters_them(log, records):
    assert [line[:12] for line in log("list").splitlines()[1:]] == [
        "bbbbbbbbbbb1",
        "aaaaaaaaaaa2",
        "aaaaaaaaaaa1",
    ]
    (failed,) = json.loads(log("list", "--json", "--outcome", "failed"))
    assert (failed["text"], failed["mission_result"]["success"]) == ("lie down", False)
    assert len(json.loads(log("list", "--json", "--until", "2027-01-03T00:00Z"))) == 2
    assert "older ones" in log("list", "-n", 1)


def test_with_no_log_list_is_empty_and_the_rest_say_so(log):
    assert json.loads(log("list", "--json")) == []
    assert "no missions" in log("show", fails=True)
    assert "there is no log" in log("verify", fails=True)
    assert "there is no log" in log("export", fails=True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["list", "--since", "last tuesday"], "--since"),
        (["list", "--dir", "data/replay/segments"], "there is no log"),
        (["show", "aaa"], "give more of the id"),
        (["export", "--mission", "c"], "no mission 'c'"),
        (["export", "--format", "parquet"], "needs a file"),
        (["export", "both.json"], "several match"),
        (["export", "log.csv"], "--format"),
    ],
)
def test_a_bad_argument_is_named(log, records, arguments, cause):
    assert cause in log(*arguments, fails=True)


def test_show_tells_the_latest_missions_story_and_draws_it(log, records, tmp_path):
    story = " ".join(log("show").split())
    for part in (
        "go to the door",
        "the cortex timed out",
        "red ball at (3.0, 1.0)",
        "nav.goto x=2 succeeded",
    ):
        assert part in story
    (picture,) = (tmp_path / "data/pictures").iterdir()
    assert picture.name in story
    assert len(Image.open(picture).getcolors(100_000)) > 500
    shown = json.loads(log("show", "aaaaaaaaaaa2", "--json", "--plot", "still.png"))
    assert [event["kind"] for event in shown["events"]] == [
        "mission",
        "deliberation",
        "skill",
        "mission_result",
    ]
    assert Image.open("still.png").format == "PNG"


def test_show_ends_with_the_missions_rating(log, records, tmp_path):
    later = Session("later", wall_ns=NOON_NS + 2 * DAY_NS)
    later.add(rating={"mission_id": "aaaaaaaaaaa1", "comment": "wrong ball"}, outcome_score=0.25)
    write_log(tmp_path / "data/replay", later.records)
    assert log("show", "aaaaaaaaaaa1", "--no-plot").strip().endswith("0.25 of 1: wrong ball")
    assert json.loads(log("show", "aaaaaaaaaaa1", "--json"))["rating"]["outcome_score"] == 0.25
    assert json.loads(log("show", "aaaaaaaaaaa2", "--json"))["rating"] is None


def test_the_picture_puts_walls_where_the_scans_saw_them(records):
    log = Log("data")
    mission = log.mission("aaaaaaaaaaa1")
    course = trace(log.mission_records(mission), mission.started_ns)
    assert np.hypot(*course.walls.T) == pytest.approx(4, abs=0.03)
    assert [(thing.label, thing.position) for thing in course.objects] == [("red ball", (3, 1))]
    assert course.goals == [(2, 0)]


def test_odd_words_and_numbers_stay_harmless(log, tmp_path):
    session = Session()
    made = session.mission("m1", "[bold]$\\frac{$ \x1b[2J 犬", success=None)
    made[2].navigation.perception.detections[0].position.x = math.nan
    made[3].navigation.scan.ranges[:] = [math.nan, -1, 1e38]
    made[4].navigation.vfh_state.histogram[:] = [math.inf] * 144
    made[-1].action.args.CopyFrom(struct_message({"x": math.nan, "place": "$^$"}))
    write_log(tmp_path / "data/replay", session.records)
    for output in (log("list"), log("show")):
        assert "[bold]$\\frac{$" in output
        assert "unfinished" in output
        assert "\x1b" not in output
    lines = [json.loads(line, parse_constant=pytest.fail) for line in log("export").splitlines()]
    assert lines[-1]["action"]["args"] == {"place": "$^$", "x": None}
    log("export", "odd.parquet"), log("export", "odd.mcap")


def test_stats_give_each_days_rates(log, records):
    first, second = json.loads(log("stats", "--json"))["periods"]
    rates = ("missions", "success_rate", "mean_duration_seconds", "fallback_rate", "skill_availability")
    assert [first[name] for name in rates] == [2, 0.5, 1.0, 0, 0.5]
    assert [second[name] for name in rates] == [1, 1, 1.0, 1, 1]
    assert "body.lie was unavailable in 1 of 1 calls" in log("stats")


def test_json_lines_go_to_standard_output_or_a_file_a_session(log, records, tmp_path):
    output = log("export", "--format", "jsonl")
    lines = [json.loads(line) for line in output.splitlines()]
    assert [(x["session_id"], x["seq_id"]) for x in lines] == [(r.session_id, r.seq_id) for r in records]
    assert (lines[0]["time"], lines[0]["domain"]) == ("2027-01-02T12:00:00+00:00", "sim")
    step = lines[3]["navigation"]
    assert (step["vfh_state"]["histogram"][0], step["scan"]["ranges"][0]) == (0.1, None)

    log("export", "out/")
    files = sorted((tmp_path / "out").iterdir())
    assert [file.name for file in files] == ["session_20270102_120000.jsonl", "session_20270103_120000.jsonl"]
    assert "".join(file.read_text() for file in files) == output


def test_sessions_that_began_in_the_same_second_get_their_own_files(log, tmp_path):
    one, two = Session("one"), Session("two")
    write_log(tmp_path / "data/replay", one.records + two.records + one.notes(1))
    files = json.loads(log("export", "-o", "out/", "--json"))["files"]
    assert [len((tmp_path / file).read_text().splitlines()) for file in files] == [2, 1]


def test_each_navigation_trajectory_is_a_json_document(log, records, tmp_path):
    log("export", "--format", "json", "out/")
    found, door = (json.loads(file.read_text()) for file in sorted((tmp_path / "out").iterdir()))
    assert (found["text"], len(found["steps"]), len(door["steps"])) == ("find the red ball", 20, 10)
    assert door["steps"][5]["pose"]["x"] == 1
    assert door["mission_result"]["distance_traveled"] == 2


def test_duckdb_and_pandas_read_the_parquet(log, records):
    log("export", "log.parquet")
    columns = "max(navigation.pose.x), max(len(navigation.scan.ranges)), max(action.args->>'x')"
    assert duckdb.sql(f"select {columns} from 'log.parquet'").fetchall() == [(1.9, 72, "2.0")]
    table = pd.read_parquet("log.parquet")
    assert list(table.seq_id) == [record.seq_id for record in records]
    assert table.time[0] == datetime(2027, 1, 2, 12, tzinfo=timezone.utc)


def test_the_mcap_has_foxgloves_poses_scans_and_images(log, records):
    log("export", "log.mcap")
    topics = {}
    with Path("log.mcap").open("rb") as file:
        for _, channel, _, message in make_reader(
            file, decoder_factories=[DecoderFactory()]
        ).iter_decoded_messages():
            topics.setdefault(channel.topic, []).append(message)
    schemas = {topic: messages[0].DESCRIPTOR.full_name for topic, messages in topics.items()}
    assert [schemas[f"/go2/{x}"] for x in ("pose", "scan", "camera")] == [
        "foxglove.PoseInFrame",
        "foxglove.LaserScan",
        "foxglove.CompressedImage",
    ]
    assert topics["/go2/pose"][10].pose.position.x == 1
    assert topics["/go2/scan"][0].end_angle == pytest.approx(math.pi - math.tau / 72)
    assert topics["/go2/camera"][0].data == b"\xff\xd8jpeg"
    assert len(topics["/go2/records"]) == len(records)


def test_an_export_without_its_extra_says_what_to_install(log, records, monkeypatch):
    monkeypatch.setitem(sys.modules, "shadowhound.trajectory.parquet", None)
    assert "'.[export]'" in log("export", "log.parquet", fails=True)


def test_an_export_of_a_longer_log_needs_no_more_memory(log, tmp_path):
    peaks = []
    for count in (2, 1000, 6000):
        session = Session()
        session.notes(count, 1000)
        write_log(tmp_path / str(count), session.records, batch=100)
        tracemalloc.start()
        log("export", "--dir", count, "all.jsonl")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


def test_verify_fails_on_damage_and_recover_mends_it(log, records, tmp_path):
    assert "sound" in log("verify")
    flip(segment_paths(tmp_path / "data/replay")[0], 3000)
    damaged = contents(tmp_path)
    assert "1 record lost: go2/first seq" in log("verify", fails=True)
    assert contents(tmp_path) == damaged
    assert "records were skipped" in log("export", "rest.jsonl", fails=True)
    assert len((tmp_path / "rest.jsonl").read_text().splitlines()) == len(records) - 1

    assert json.loads(log("recover", "--json"))["logs"][0]["lost_records"] == 1
    assert json.loads(log("verify", "--json"))["sound"]
    assert "1 record missing: lost to damage" in log("show", "aaaaaaaaaaa1", "--no-plot")
    assert "Gaps stand in for 1 record" in log("list")


def test_recover_keeps_out_of_a_running_loggers_way(log, records, tmp_path):
    with LogWriter(tmp_path / "data/replay"):
        assert "another process is writing" in log("recover", fails=True)
        assert "sound" in log("verify")
